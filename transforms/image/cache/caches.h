/* The seek tables and decoded pixels that workers share.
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

/* memory.h opens them. */
typedef struct image_caches {
    const store *seek_tables, *pixels; /* NULL if off */
    struct table_file *disk;           /* where seek tables last; or NULL */
    uint64_t outlook; /* Shortcuts serve only loaders that agree in this; see cache_wishes. */
} image_caches;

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
    struct cached_table *table;
    store_key table_key;
} cache_visit;

/* Each is NULL if its cache is off, or was full at the file's first visit. It starts empty, except
 * that a seek table starts as an earlier run left it. */
cached_pixels *cache_pixels(cache_visit *visit);
seek_point *cache_seek_table(cache_visit *visit);

/* After decoding: writes the table to disk if it has grown. */
void cache_keep_seek_table(const cache_visit *visit);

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
