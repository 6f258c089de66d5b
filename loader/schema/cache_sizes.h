/* How much memory `seek_cache` and `pixel_cache` get. */
#ifndef STOKER_LOADER_SCHEMA_CACHE_SIZES_H
#define STOKER_LOADER_SCHEMA_CACHE_SIZES_H

#include "loader/config/settings.h"
#include "transforms/image/cache/caches.h"

/* As image_caches_open, with the sizes that the options ask for and the machine allows. */
stoker_status image_caches_open_as_set(image_caches **out, const settings *s, stoker_error *err);

#endif
