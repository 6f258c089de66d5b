#include "transforms/batch/blend.h"

#include "base/half.h"
#include "transforms/image/resize/kernels.h"

static inline uint8_t uint8_from(float x)
{
    return (uint8_t)lrintf(x);
}

#define PLAIN_BLEND(name, type, widen, narrow)                                                     \
    static void name(void *values, const void *others, size_t count, float weight)                 \
    {                                                                                              \
        for (size_t i = 0; i < count; i++)                                                         \
            ((type *)values)[i] = narrow(widen(((type *)values)[i]) * weight +                     \
                                         widen(((const type *)others)[i]) * (1 - weight));         \
    }

PLAIN_BLEND(blend_uint8, uint8_t, (float), uint8_from)
PLAIN_BLEND(blend_float16, uint16_t, float16_to_float, float16_from)
PLAIN_BLEND(blend_bfloat16, uint16_t, bfloat16_to_float, bfloat16_from)
PLAIN_BLEND(blend_float32, float, (float), (float))

blend_fn plain_blend(stoker_dtype dtype)
{
    return dtype == STOKER_UINT8      ? blend_uint8
           : dtype == STOKER_FLOAT16  ? blend_float16
           : dtype == STOKER_BFLOAT16 ? blend_bfloat16
           : dtype == STOKER_FLOAT32  ? blend_float32
                                      : NULL;
}

#ifdef __x86_64__
#include "transforms/image/avx2.h"

enum { LANES = 8 };

static AVX2_INLINE __m256 load_lanes(const void *from, stoker_dtype dtype)
{
    if (dtype == STOKER_FLOAT32)
        return _mm256_loadu_ps(from);
    if (dtype == STOKER_UINT8)
        return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64(from)));
    __m128i halves = _mm_loadu_si128(from);
    return dtype == STOKER_FLOAT16
               ? _mm256_cvtph_ps(halves)
               : _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(halves), 16));
}

static AVX2_INLINE __m128i pack_lanes(__m256i lanes)
{
    return _mm_packus_epi32(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1));
}

static AVX2_INLINE __m128i to_bfloat16(__m256 x)
{
    __m256i bits = _mm256_castps_si256(x);
    __m256i odd = _mm256_and_si256(_mm256_srli_epi32(bits, 16), _mm256_set1_epi32(1));
    bits = _mm256_add_epi32(bits, _mm256_add_epi32(odd, _mm256_set1_epi32(0x7fff)));
    return pack_lanes(_mm256_srli_epi32(bits, 16));
}

static AVX2_INLINE void store_lanes(void *to, __m256 x, stoker_dtype dtype)
{
    if (dtype == STOKER_FLOAT32) {
        _mm256_storeu_ps(to, x);
    } else if (dtype == STOKER_UINT8) {
        __m128i words = pack_lanes(_mm256_cvtps_epi32(x));
        _mm_storel_epi64(to, _mm_packus_epi16(words, words));
    } else {
        _mm_storeu_si128(to, dtype == STOKER_FLOAT16 ? _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT)
                                                     : to_bfloat16(x));
    }
}

static AVX2_INLINE void blend_lanes(uint8_t *values, const uint8_t *others, size_t count,
                                    float weight, stoker_dtype dtype, size_t size)
{
    __m256 own = _mm256_set1_ps(weight), other = _mm256_set1_ps(1 - weight);
    for (; count >= LANES; count -= LANES, values += LANES * size, others += LANES * size)
        store_lanes(values,
                    _mm256_add_ps(_mm256_mul_ps(load_lanes(values, dtype), own),
                                  _mm256_mul_ps(load_lanes(others, dtype), other)),
                    dtype);
    plain_blend(dtype)(values, others, count, weight);
}

#define AVX2_BLEND(name, dtype, size)                                                              \
    static AVX2 void name(void *values, const void *others, size_t count, float weight)            \
    {                                                                                              \
        blend_lanes(values, others, count, weight, dtype, size);                                   \
    }

AVX2_BLEND(blend_uint8_avx2, STOKER_UINT8, 1)
AVX2_BLEND(blend_float16_avx2, STOKER_FLOAT16, 2)
AVX2_BLEND(blend_bfloat16_avx2, STOKER_BFLOAT16, 2)
AVX2_BLEND(blend_float32_avx2, STOKER_FLOAT32, 4)
#endif

blend_fn best_blend(stoker_dtype dtype)
{
#ifdef __x86_64__
    if (best_kernels() != &plain_kernels)
        return dtype == STOKER_UINT8      ? blend_uint8_avx2
               : dtype == STOKER_FLOAT16  ? blend_float16_avx2
               : dtype == STOKER_BFLOAT16 ? blend_bfloat16_avx2
               : dtype == STOKER_FLOAT32  ? blend_float32_avx2
                                          : NULL;
#endif
    return plain_blend(dtype);
}
