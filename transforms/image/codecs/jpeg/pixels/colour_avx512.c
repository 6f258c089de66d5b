/* The colour kernel on 32 pixels. */
#include "transforms/image/codecs/jpeg/pixels/colour.h"

#ifdef __x86_64__

#include "transforms/image/avx512.h"
#include "transforms/image/picture.h"

typedef __m512i vector;
enum { PIXELS = COLOUR_BLOCK };
#define INLINE AVX512_INLINE
#define OP(name) _mm512_##name
#define factors wide_factor_pair

static AVX512_INLINE __m512i widen(const uint8_t *samples)
{
    return _mm512_cvtepu8_epi16(_mm256_loadu_si256((const __m256i *)samples));
}

/* For each pixel, its nearest sample and the next nearest, counted from the one before the first.
 */
#define NEIGHBOURS(i) ((i) / 4 + ((i) % 2 == 0 ? 1 : (i) % 4 - 1))

static AVX512_INLINE __m512i stretch(const uint8_t *samples, short weight)
{
    __m512i around = _mm512_castsi256_si512(_mm256_loadu_si256((const __m256i *)(samples - 1)));
    return _mm512_maddubs_epi16(_mm512_permutexvar_epi8(BYTES_OF(NEIGHBOURS), around),
                                _mm512_set1_epi16((short)(weight << 8 | 3 * weight)));
}

static AVX512_INLINE __m512i green_share(__m512i cb_cr_pairs)
{
    __m512i sums = _mm512_dpwssd_epi32(_mm512_set1_epi32(1 << (COLOUR_BITS - 1)), cb_cr_pairs,
                                       wide_factor_pair(GREEN_FROM_CB, GREEN_FROM_CR));
    return _mm512_srai_epi32(sums, COLOUR_BITS);
}

/* Once packed, each lane holds 8 reds and 8 greens, and that of a second vector their blues. */
#define HEAD(i) ((i) / RGB / 8 * 16 + (i) / RGB % 8 + ((i) % RGB == 2 ? 64 : (i) % RGB * 8))
#define TAIL(i) HEAD((i) % 32 + 64)

static AVX512_INLINE void store_pixels(uint8_t *out, __m512i red, __m512i green, __m512i blue)
{
    __m512i rg = _mm512_packus_epi16(red, green), b = _mm512_packus_epi16(blue, blue);
    _mm512_storeu_si512(out, _mm512_permutex2var_epi8(rg, BYTES_OF(HEAD), b));
    _mm256_storeu_si256((__m256i *)(out + sizeof rg),
                        _mm512_castsi512_si256(_mm512_permutex2var_epi8(rg, BYTES_OF(TAIL), b)));
}

#include "transforms/image/codecs/jpeg/pixels/colour_steps.h"

AVX512 void colour_convert_avx512(chroma_kind kind, const component_rows *rows, int64_t width,
                                  uint8_t *rgb)
{
    convert(kind, *rows, width, rgb);
}

#endif
