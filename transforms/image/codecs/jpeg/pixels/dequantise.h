/* The first step of the AVX2 transforms. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_PIXELS_DEQUANTISE_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_PIXELS_DEQUANTISE_H

#include "transforms/image/avx2.h"
#include "transforms/image/codecs/jpeg/pixels/idct.h"

/* Empties the block. Returns a vector that is not all zeros if a product is out of range. */
static AVX2_INLINE __m256i dequantise(dct_block *block, const quantiser *q, __m256i out[4])
{
    __m256i *values = (__m256i *)block->values, excess = _mm256_setzero_si256();
    const __m256i *steps = (const __m256i *)q->steps.values;
    const __m256i *limits = (const __m256i *)q->limits.values;
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        out[i] = _mm256_mullo_epi16(values[i], steps[i]);
        excess = _mm256_or_si256(excess, _mm256_subs_epu16(_mm256_abs_epi16(values[i]), limits[i]));
        values[i] = _mm256_setzero_si256();
    }
    return excess;
}

#endif
