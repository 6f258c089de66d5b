/* How much memory `seek_cache` and `pixel_cache` get, and who shares it. */
#ifndef STOKER_LOADER_SCHEMA_CACHE_SIZES_H
#define STOKER_LOADER_SCHEMA_CACHE_SIZES_H

#include "loader/config/settings.h"
#include "transforms/image/cache/memory.h"

/* As image_caches_open, with what the options ask for and the machine allows. `outlook` is 0 for a
 * stoker_loader; see cache_wishes. */
stoker_status image_caches_open_as_set(image_caches **out, const settings *s, uint64_t outlook,
                                       stoker_error *err);

#endif
