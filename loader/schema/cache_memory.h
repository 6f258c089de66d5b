/* The shared memory behind `seek_cache` and `pixel_cache`. */
#ifndef STOKER_LOADER_SCHEMA_CACHE_MEMORY_H
#define STOKER_LOADER_SCHEMA_CACHE_MEMORY_H

#include "loader/config/settings.h"
#include "transforms/image/cache/caches.h"

/* Call it before forking. A size of 0 turns that cache off, and with both off `*out` is NULL.
 * Memory is committed only as it is used. */
stoker_status image_caches_open(image_caches **out, int64_t seek_bytes, int64_t pixel_bytes,
                                stoker_error *err);

/* The same, with the sizes that the options ask for. */
stoker_status image_caches_open_as_set(image_caches **out, const settings *s, stoker_error *err);

/* In the process that opened them, this empties them for all, so no worker's output may be wanted
 * any more. NULL is fine. */
void image_caches_close(image_caches *caches);

#endif
