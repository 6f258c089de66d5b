/* Opening and closing the caches: a loader's own, or those of the machine. */
#ifndef STOKER_TRANSFORMS_IMAGE_CACHE_MEMORY_H
#define STOKER_TRANSFORMS_IMAGE_CACHE_MEMORY_H

#include "transforms/image/cache/caches.h"
#include "transforms/image/cache/shared_store.h"

typedef struct cache_size {
    int64_t budget;    /* for all that share the cache; 0 turns it off */
    int64_t allowance; /* the most that this loader adds */
} cache_size;

typedef struct cache_wishes {
    cache_size seek_tables, pixels;
    /* Loaders that name the same one share their caches. NULL keeps them to this loader. */
    const char *cache_dir;
    bool uses_disk;     /* else that is only a name, and nothing is read or made there */
    int64_t disk_bytes; /* for seek tables */
    /* A loader that would refuse some of the files that others take must not follow their
     * shortcuts, and so names a number of its own. */
    uint64_t outlook;
} cache_wishes;

/* Call it before forking. With both caches off, `*out` is NULL. Memory is committed only as it is
 * used. What cannot be shared or kept on disk is no error, and cache_outcome tells of it. */
stoker_status image_caches_open(image_caches **out, const cache_wishes *wishes, stoker_error *err);

/* The most that a loader which opened now could add to the pixel cache. */
int64_t image_caches_pixel_room(const cache_wishes *wishes);

typedef struct cache_outcome {
    bool is_shared;
    bool falls_short; /* of the wishes */
    bool found_pixels_full;
    char reason[320];
} cache_outcome;

const cache_outcome *image_caches_outcome(const image_caches *caches);

/* What this loader has put into one of its two stores, which may be NULL. */
int64_t image_caches_added(const store *s);

/* What a process that was not forked needs to work for the same loader. */
typedef struct cache_invitation {
    int files[2]; /* the descriptors for seek tables and pixels; -1 for a cache that is off */
    store_account accounts[2];
    uint64_t outlook;
    bool has_disk;
    table_file disk;
} cache_invitation;

void image_caches_invite(const image_caches *caches, cache_invitation *out);

/* Takes the descriptors in any case. */
stoker_status image_caches_join(image_caches **out, const cache_invitation *invitation,
                                stoker_error *err);

/* Closes the descriptors that only an invitation would need. NULL is fine. */
void image_caches_close_files(image_caches *caches);

/* In the process that opened them, this empties them unless another loader has them too. So no
 * worker's output may be wanted any more. NULL is fine. */
void image_caches_close(image_caches *caches);

#endif
