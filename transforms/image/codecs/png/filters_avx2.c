/* Each byte of a vector belongs to another row of the band, and masks give each its own filter. */
#include "transforms/image/codecs/png/filters.h"

#ifndef __x86_64__
band_unfilterer *avx2_band_unfilterer(void)
{
    return NULL;
}
#else

#include "transforms/image/avx2.h"

enum { BLOCK = 16 }; /* columns that are turned into vectors at once; also the rows in a lane */

/* Which rows use each neighbour. With the others zeroed, Paeth's rule gives None, Sub and Up. */
typedef struct row_masks {
    __m256i left, above, corner, average;
} row_masks;

static AVX2_INLINE row_masks masks_for(const uint8_t filters[BAND_ROWS])
{
    __m256i all = _mm256_loadu_si256((const __m256i *)filters);
    __m256i sub = _mm256_cmpeq_epi8(all, _mm256_set1_epi8(FILTER_SUB));
    __m256i up = _mm256_cmpeq_epi8(all, _mm256_set1_epi8(FILTER_UP));
    __m256i paeth = _mm256_cmpeq_epi8(all, _mm256_set1_epi8(FILTER_PAETH));
    return (row_masks){sub | paeth, up | paeth, paeth,
                       _mm256_cmpeq_epi8(all, _mm256_set1_epi8(FILTER_AVERAGE))};
}

/* Whether 2x <= y, for distances whose sum fits a byte. */
static AVX2_INLINE __m256i is_at_most_half(__m256i x, __m256i y)
{
    return _mm256_cmpeq_epi8(_mm256_min_epu8(_mm256_adds_epu8(x, x), y), _mm256_adds_epu8(x, x));
}

/* The estimate mirrors the corner between the other two. It is nearest to the low one if the corner
 * lies in the top third or beyond, and to the high one if it lies in the bottom third or beyond. */
static AVX2_INLINE __m256i paeth(__m256i left, __m256i above, __m256i corner)
{
    __m256i low = _mm256_min_epu8(left, above), high = _mm256_max_epu8(left, above);
    __m256i over_low = _mm256_subs_epu8(corner, low), under_high = _mm256_subs_epu8(high, corner);
    __m256i chosen = _mm256_blendv_epi8(corner, low, is_at_most_half(under_high, over_low));
    return _mm256_blendv_epi8(chosen, high, is_at_most_half(over_low, under_high));
}

static AVX2_INLINE __m256i average_rounded_down(__m256i a, __m256i b)
{
    return _mm256_sub_epi8(_mm256_avg_epu8(a, b), (a ^ b) & _mm256_set1_epi8(1));
}

/* Moves each row's byte to the row below, and `top` to the first. */
static AVX2_INLINE __m256i from_above(__m256i column, const uint8_t *top)
{
    __m256i carried = _mm256_permute2x128_si256(_mm256_set1_epi8((char)*top), column, 0x20);
    return _mm256_alignr_epi8(column, carried, BLOCK - 1);
}

/* Of 16 by 16 bytes in each lane. */
static AVX2_INLINE void transpose(__m256i v[BLOCK])
{
#pragma GCC unroll 4
    for (int round = 0; round < 4; round++) {
        __m256i mixed[BLOCK];
#pragma GCC unroll 16
        for (int i = 0; i < BLOCK; i++)
            mixed[i] = i % 2 ? _mm256_unpackhi_epi8(v[i / 2], v[i / 2 + BLOCK / 2])
                             : _mm256_unpacklo_epi8(v[i / 2], v[i / 2 + BLOCK / 2]);
#pragma GCC unroll 16
        for (int i = 0; i < BLOCK; i++)
            v[i] = mixed[i];
    }
}

static AVX2_INLINE void load_columns(const uint8_t *at, int64_t pitch, __m256i v[BLOCK])
{
#pragma GCC unroll 16
    for (int i = 0; i < BLOCK; i++, at += pitch)
        v[i] = _mm256_loadu2_m128i((const __m128i *)(at + BLOCK * pitch), (const __m128i *)at);
    transpose(v);
}

static AVX2_INLINE void store_columns(uint8_t *at, int64_t pitch, const __m256i columns[BLOCK])
{
    __m256i v[BLOCK];
#pragma GCC unroll 16
    for (int i = 0; i < BLOCK; i++)
        v[i] = columns[i];
    transpose(v);
#pragma GCC unroll 16
    for (int i = 0; i < BLOCK; i++, at += pitch)
        _mm256_storeu2_m128i((__m128i *)(at + BLOCK * pitch), (__m128i *)at, v[i]);
}

static AVX2 void unfilter_band(png_band *band)
{
    uint8_t *rows = band->rows;
    const uint8_t *top = rows - band->stride;
    int back = band->pixel_size;
    int64_t pitch = band->stride - back, columns = band->size + (int64_t)(band->count - 1) * back;
    row_masks uses = masks_for(band->filters);
    /* Rings of the last columns, and of what lay above each. */
    __m256i done[BLOCK] = {0}, aboves[BLOCK] = {0};
    for (int64_t at = 0; at < columns; at += BLOCK) {
        __m256i filtered[BLOCK];
        load_columns(rows + at, pitch, filtered);
        for (int i = 0; i < BLOCK; i++) {
            int before = (i - back) & (BLOCK - 1);
            __m256i left = done[before], corner = aboves[before];
            __m256i above = aboves[i] = from_above(left, top + at + i);
            __m256i guess = paeth(left & uses.left, above & uses.above, corner & uses.corner) |
                            (average_rounded_down(left, above) & uses.average);
            done[i] = _mm256_add_epi8(filtered[i], guess);
        }
        store_columns(rows + at, pitch, done);
    }
}

band_unfilterer *avx2_band_unfilterer(void)
{
    return has_avx2() ? unfilter_band : NULL;
}

#endif
