/* Weighted sums of levels, for both passes. */
#ifndef STOKER_TRANSFORMS_IMAGE_RESIZE_SUMS_AVX2_H
#define STOKER_TRANSFORMS_IMAGE_RESIZE_SUMS_AVX2_H

#include <string.h>

#include "transforms/image/avx2.h"
#include "transforms/image/resize/taps.h"

enum { UNCHANGED = 1 }; /* in place of the number of taps, where each output is simply one input */

/* Two neighbouring weights in every 32-bit element, as _mm256_madd_epi16 wants them. */
static AVX2_INLINE __m256i weight_pair(const int16_t *weights)
{
    int32_t pair;
    memcpy(&pair, weights, sizeof pair);
    return _mm256_set1_epi32(pair);
}

static AVX2_INLINE __m256i add_products(__m256i sum, __m256i pairs, __m256i weights)
{
    return _mm256_add_epi32(sum, _mm256_madd_epi16(pairs, weights));
}

static AVX2_INLINE __m256i rounding(void)
{
    return _mm256_set1_epi32(1 << (WEIGHT_BITS - 1));
}

/* Each lane gets the 8-bit levels of the same lane of the four sums, in order. */
static AVX2_INLINE __m256i pack_levels(__m256i a, __m256i b, __m256i c, __m256i d)
{
    return _mm256_packus_epi16(
        _mm256_packs_epi32(_mm256_srai_epi32(a, WEIGHT_BITS), _mm256_srai_epi32(b, WEIGHT_BITS)),
        _mm256_packs_epi32(_mm256_srai_epi32(c, WEIGHT_BITS), _mm256_srai_epi32(d, WEIGHT_BITS)));
}

#endif
