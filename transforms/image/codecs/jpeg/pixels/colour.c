#include "transforms/image/codecs/jpeg/pixels/colour.h"

#ifdef __x86_64__

#include "transforms/image/avx2.h"
#include "transforms/image/picture.h"

typedef __m256i vector;
enum { PIXELS = 16 };
#define INLINE AVX2_INLINE
#define OP(name) _mm256_##name
#define factors factor_pair

static AVX2_INLINE __m256i widen(const uint8_t *samples)
{
    return _mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *)samples));
}

/* For 16 pixels: 3 times the nearest of 8 samples plus the next nearest, all times `weight`. */
static AVX2_INLINE __m256i stretch(const uint8_t *samples, short weight)
{
    const __m256i neighbours = _mm256_setr_epi8(1, 0, 1, 2, 2, 1, 2, 3, 3, 2, 3, 4, 4, 3, 4, 5, //
                                                5, 4, 5, 6, 6, 5, 6, 7, 7, 6, 7, 8, 8, 7, 8, 9);
    __m256i around = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)(samples - 1)));
    return _mm256_maddubs_epi16(_mm256_shuffle_epi8(around, neighbours),
                                _mm256_set1_epi16((short)(weight << 8 | 3 * weight)));
}

static AVX2_INLINE __m256i green_share(__m256i cb_cr_pairs)
{
    __m256i sums = _mm256_madd_epi16(cb_cr_pairs, factor_pair(GREEN_FROM_CB, GREEN_FROM_CR));
    return _mm256_srai_epi32(_mm256_add_epi32(sums, _mm256_set1_epi32(1 << (COLOUR_BITS - 1))),
                             COLOUR_BITS);
}

/* Each lane's 8 pixels make 24 bytes, which are written as two overlapping runs of 16. */
static AVX2_INLINE void store_pixels(uint8_t *out, __m256i red, __m256i green, __m256i blue)
{
    const __m256i head_rg = BOTH_LANES(0, 8, -1, 1, 9, -1, 2, 10, -1, 3, 11, -1, 4, 12, -1, 5);
    const __m256i head_b = BOTH_LANES(-1, -1, 0, -1, -1, 1, -1, -1, 2, -1, -1, 3, -1, -1, 4, -1);
    const __m256i tail_rg = BOTH_LANES(-1, 3, 11, -1, 4, 12, -1, 5, 13, -1, 6, 14, -1, 7, 15, -1);
    const __m256i tail_b = BOTH_LANES(2, -1, -1, 3, -1, -1, 4, -1, -1, 5, -1, -1, 6, -1, -1, 7);
    __m256i rg = _mm256_packus_epi16(red, green), b = _mm256_packus_epi16(blue, blue);
    _mm256_storeu2_m128i(
        (__m128i *)(out + 24), (__m128i *)out,
        _mm256_or_si256(_mm256_shuffle_epi8(rg, head_rg), _mm256_shuffle_epi8(b, head_b)));
    _mm256_storeu2_m128i(
        (__m128i *)(out + 32), (__m128i *)(out + 8),
        _mm256_or_si256(_mm256_shuffle_epi8(rg, tail_rg), _mm256_shuffle_epi8(b, tail_b)));
}

#include "transforms/image/codecs/jpeg/pixels/colour_steps.h"

AVX2 void colour_convert_avx2(chroma_kind kind, const component_rows *rows, int64_t width,
                              uint8_t *rgb)
{
    convert(kind, *rows, width, rgb);
}

#endif
