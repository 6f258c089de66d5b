/* The seek tables and decoded pixels that all workers share.
 *
 * A file is known by a hash of its bytes, wherever they came from, so one that has changed is
 * simply another. What is kept for it follows from those bytes alone. Any number of workers may
 * therefore write the same entry at once, or finish what a dead one began.
 *
 * A shortcut leads from a file's path and time of change to its pixels, so that it need not be read
 * to be known. */
#ifndef STOKER_TRANSFORMS_IMAGE_CACHE_CACHES_H
#define STOKER_TRANSFORMS_IMAGE_CACHE_CACHES_H

#include <stdatomic.h>

#include "base/sample.h"
#include "base/tally.h"
#include "transforms/image/cache/store.h"
#include "transforms/image/codecs/decoder.h"

typedef struct image_caches {
    const store *seek_tables, *pixels; /* NULL if off */
    uint64_t seed; /* of the hash. Unless it is known, no one can prepare files that collide */
} image_caches;

/* Call it before forking. A size of 0 turns that cache off, and with both off `*out` is NULL.
 * Memory is committed only as it is used. */
stoker_status image_caches_open(image_caches **out, int64_t seek_bytes, int64_t pixel_bytes,
                                stoker_error *err);

/* The descriptors by which a process that was not forked can join; -1 for a cache that is off. */
typedef struct cache_files {
    int seek_tables, pixels;
} cache_files;

cache_files image_caches_files(const image_caches *caches);

/* For an opener whose workers are all forked, and so need none. NULL is fine. */
void image_caches_close_files(image_caches *caches);

/* Maps the caches of another process, which had this `seed`. Takes the descriptors in any case. */
stoker_status image_caches_join(image_caches **out, cache_files files, uint64_t seed,
                                stoker_error *err);

/* In the process that opened them, this empties them for all, so no worker's output may be wanted
 * any more. NULL is fine. */
void image_caches_close(image_caches *caches);

typedef enum pixels_state {
    PIXELS_MISSING,
    PIXELS_READY,
    PIXELS_UNDECODABLE /* as a whole; a part may still be fine */
} pixels_state;

typedef struct cached_pixels {
    _Atomic pixels_state state; /* set after the last of `rows` is written */
    uint8_t rows[];             /* upright RGB with no gaps, and then ROW_SLACK */
} cached_pixels;

/* One file's dealings with the caches. Set the first three members; `caches` and `tally` may be
 * NULL. */
typedef struct cache_visit {
    image_caches *caches;
    tally *tally;
    const image_file *file;
    bool has_key;
    store_key key;
} cache_visit;

/* Each is empty at a file's first visit, and NULL if its cache is off or was full by then. */
cached_pixels *cache_pixels(cache_visit *visit);
seek_point *cache_seek_table(cache_visit *visit);

typedef struct pixel_shortcut {
    _Atomic int64_t width, height;
    _Atomic int orientation; /* for a reader that has asked with a flag of its own */
    _Atomic uint64_t offset; /* of ready pixels in the store, or 0; set last */
} pixel_shortcut;

/* NULL if the pixel cache, which must be on, was full at this version's first visit. `flags` are
 * the field's. */
pixel_shortcut *cache_shortcut(image_caches *caches, tally *t, const file_version *version,
                               unsigned flags);
void shortcut_set(pixel_shortcut *shortcut, const image_caches *caches, picture pixels);
picture shortcut_follow(const pixel_shortcut *shortcut, const image_caches *caches);

#endif
