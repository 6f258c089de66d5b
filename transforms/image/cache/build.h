#ifndef STOKER_TRANSFORMS_IMAGE_CACHE_BUILD_H
#define STOKER_TRANSFORMS_IMAGE_CACHE_BUILD_H

#include <stdint.h>

/* Differs between builds whose entries may differ: it is a hash of the decoders' and the caches'
 * sources, and of the libraries' versions. Nobody therefore has to remember to raise a number. */
uint64_t image_caches_build(void);

#endif
