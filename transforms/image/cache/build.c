#include "transforms/image/cache/build.h"

#include <xxhash.h>

/* From transforms/rules.mk. */
#ifndef DECODERS_PRINT
#error "DECODERS_PRINT must tell this build's decoders from others"
#endif

uint64_t image_caches_build(void)
{
    return XXH3_64bits(DECODERS_PRINT, sizeof DECODERS_PRINT);
}
