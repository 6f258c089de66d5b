/* The loops of color_jitter, which compilers vectorise poorly. Each leaves its last few levels to
 * the plain one. */
#include "transforms/image/ops/paint_kernels.h"

#ifdef __x86_64__

#include "transforms/image/avx512.h"

enum { LEVELS = 256, VECTOR = 64, GROUP = 16 };

AVX512 void avx512_scale(uint8_t *levels, int64_t count, int base, float factor)
{
    uint8_t table[LEVELS];
    for (int level = 0; level < LEVELS; level++)
        table[level] = (uint8_t)level;
    plain_paint_kernels.scale(table, LEVELS, base, factor);
    __m512i quarters[4];
    for (int i = 0; i < 4; i++)
        quarters[i] = _mm512_loadu_si512(table + i * VECTOR);
    for (; count >= VECTOR; count -= VECTOR, levels += VECTOR) {
        __m512i old = _mm512_loadu_si512(levels);
        __m512i dark = _mm512_permutex2var_epi8(quarters[0], old, quarters[1]);
        __m512i light = _mm512_permutex2var_epi8(quarters[2], old, quarters[3]);
        _mm512_storeu_si512(levels, _mm512_mask_blend_epi8(_mm512_movepi8_mask(old), dark, light));
    }
    plain_paint_kernels.scale(levels, count, base, factor);
}

/* Not under a mask, which would make it wait for the store of the group before. */
static AVX512_INLINE __m512i load_group(const uint8_t *pixels)
{
    return _mm512_inserti32x4(_mm512_castsi256_si512(_mm256_loadu_si256((const __m256i *)pixels)),
                              _mm_loadu_si128((const __m128i *)pixels + 2), 2);
}

#define RED_OF(i) ((i) / 4 * RGB)

/* For each pixel, the level of one channel in 32 bits; or those of two, in 16 bits each. */
static AVX512_INLINE __m512i pick(__m512i group, int low, int high, __mmask64 kept)
{
    __m512i at = _mm512_add_epi8(BYTES_OF(RED_OF), wide_factor_pair((short)low, (short)high));
    return _mm512_maskz_permutexvar_epi8(kept, at, group);
}

/* Green's factor does not fit 16 bits, so it counts twice with half of it. */
static AVX512_INLINE __m512i greys_of(__m512i group)
{
    __m512i sums = _mm512_dpwssd_epi32(_mm512_set1_epi32(0x8000), pick(group, 0, 1, LOW_BYTES),
                                       wide_factor_pair(GREY_FROM_RED, GREY_FROM_GREEN / 2));
    sums = _mm512_dpwssd_epi32(sums, pick(group, 2, 1, LOW_BYTES),
                               wide_factor_pair(GREY_FROM_BLUE, GREY_FROM_GREEN / 2));
    return _mm512_srli_epi32(sums, 16);
}

AVX512 void avx512_to_grey(const uint8_t *pixels, int64_t count, uint8_t *out)
{
    for (; count >= GROUP; count -= GROUP, pixels += GROUP * RGB, out += GROUP)
        _mm_storeu_si128((__m128i *)out, _mm512_cvtepi32_epi8(greys_of(load_group(pixels))));
    plain_paint_kernels.to_grey(pixels, count, out);
}

AVX512 void avx512_saturate(uint8_t *pixels, int64_t count, float factor)
{
    for (; count >= GROUP; count -= GROUP, pixels += GROUP * RGB) {
        __m512i group = load_group(pixels), greys = greys_of(group), levels[RGB];
#pragma GCC unroll 3
        for (int c = 0; c < RGB; c++) {
            __m512i old = pick(group, c, 0, 0x1111111111111111);
            __m512 away = _mm512_mul_ps(_mm512_set1_ps(factor),
                                        _mm512_cvtepi32_ps(_mm512_sub_epi32(old, greys)));
            levels[c] = _mm512_cvttps_epi32(_mm512_add_ps(_mm512_cvtepi32_ps(greys), away));
        }
        group = to_pixels(levels);
        _mm256_storeu_si256((__m256i *)pixels, _mm512_castsi512_si256(group));
        _mm_storeu_si128((__m128i *)pixels + 2, _mm512_extracti32x4_epi32(group, 2));
    }
    plain_paint_kernels.saturate(pixels, count, factor);
}

#endif
