#include "transforms/image/codecs/jpeg/pixels/idct.h"

#ifdef __x86_64__

#include "transforms/image/codecs/jpeg/pixels/dequantise.h"
#include "transforms/image/codecs/jpeg/pixels/idct_factors.h"

const uint8_t zigzag_indices[256] = {
    0,  8,  32, 16, 40, 4,  10, 36, 24, 33, 1,  41, 20, 42, 2,  12, 34, 26, 37, 9,  48, 17,
    56, 5,  43, 18, 44, 6,  14, 38, 28, 35, 11, 52, 25, 49, 57, 21, 58, 3,  45, 22, 46, 30,
    39, 13, 50, 27, 53, 59, 19, 60, 7,  47, 15, 54, 29, 51, 61, 23, 62, 31, 55, 63};

void quantiser_init(quantiser *q, const uint8_t *zigzag_steps, int largest_product)
{
    for (int k = 0; k < BLOCK_VALUES; k++) {
        int step = zigzag_steps[k];
        q->steps.values[zigzag_indices[k]] = (int16_t)step;
        q->limits.values[zigzag_indices[k]] = (int16_t)(largest_product / (step ? step : 1));
    }
}

static AVX2_INLINE __m256i weigh(__m256i pairs, const short *factors)
{
    return _mm256_madd_epi16(pairs, factor_pair(factors[0], factors[1]));
}

/* Eight one-dimensional transforms. `in` holds the frequencies 0 and 4, 2 and 6, 1 and 3, 5 and 7.
 */
static AVX2_INLINE void transform(const __m256i in[4], int shift, int offset, __m256i out[8])
{
    __m256i bias = _mm256_set1_epi32((offset << shift) + (1 << (shift - 1))), even[4];
#pragma GCC unroll 2
    for (int x = 0; x < 2; x++) {
        __m256i middle = _mm256_add_epi32(weigh(in[0], even_factors[x]), bias);
        __m256i swing = weigh(in[1], even_factors[x] + 2);
        even[x] = _mm256_add_epi32(middle, swing);
        even[3 - x] = _mm256_sub_epi32(middle, swing);
    }
#pragma GCC unroll 4
    for (int x = 0; x < 4; x++) {
        const short *f = odd_factors[x];
        __m256i odd = _mm256_add_epi32(weigh(in[2], f), weigh(in[3], f + 2));
        out[x] = _mm256_srai_epi32(_mm256_add_epi32(even[x], odd), shift);
        out[7 - x] = _mm256_srai_epi32(_mm256_sub_epi32(even[x], odd), shift);
    }
}

/* From a vector for each row to a vector for each pair of columns. */
static AVX2_INLINE void pair_columns(const __m256i rows[8], __m256i out[4])
{
    __m256i halves[2][2];
#pragma GCC unroll 2
    for (int half = 0; half < 2; half++, rows += 4) {
        __m256 upper = _mm256_castsi256_ps(_mm256_packs_epi32(rows[0], rows[1]));
        __m256 lower = _mm256_castsi256_ps(_mm256_packs_epi32(rows[2], rows[3]));
        halves[half][0] = _mm256_castps_si256(_mm256_shuffle_ps(upper, lower, 0x88));
        halves[half][1] = _mm256_castps_si256(_mm256_shuffle_ps(upper, lower, 0xdd));
    }
#pragma GCC unroll 2
    for (int i = 0; i < 2; i++) {
        out[i] = _mm256_permute2x128_si256(halves[0][i], halves[1][i], 0x20);
        out[i + 2] = _mm256_permute2x128_si256(halves[0][i], halves[1][i], 0x31);
    }
}

/* Four columns, offset by SAFE_RANGE, become four samples of each row. Adds to `excess` the bits
 * that show one to be outside that range. */
static AVX2_INLINE __m256i to_samples(const __m256i columns[4], __m256i *excess)
{
    const __m256i by_row = BOTH_LANES(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    const __m256i black = _mm256_set1_epi16(SAFE_RANGE - MID_GREY);
    __m256i left = _mm256_packs_epi32(columns[0], columns[1]);
    __m256i right = _mm256_packs_epi32(columns[2], columns[3]);
    __m256i outside =
        _mm256_and_si256(_mm256_or_si256(left, right), _mm256_set1_epi16(-2 * SAFE_RANGE));
    *excess = _mm256_or_si256(*excess, outside);
    return _mm256_shuffle_epi8(
        _mm256_packus_epi16(_mm256_sub_epi16(left, black), _mm256_sub_epi16(right, black)), by_row);
}

static AVX2_INLINE void store_two_rows(uint8_t *out, int64_t stride, __m128i rows)
{
    _mm_storeu_si64(out, rows);
    _mm_storeu_si64(out + stride, _mm_unpackhi_epi64(rows, rows));
}

/* Returns a vector that is not all zeros if the block is out of range. */
static AVX2_INLINE __m256i transform_block(dct_block *block, const quantiser *q, uint8_t *out,
                                           int64_t stride)
{
    __m256i pairs[4], lines[8];
    __m256i excess = dequantise(block, q, pairs);
    transform(pairs, COLUMN_SHIFT, 0, lines);
    pair_columns(lines, pairs);
    transform(pairs, ROW_SHIFT, SAFE_RANGE, lines);

    __m256i left = to_samples(lines, &excess), right = to_samples(lines + 4, &excess);
    __m256i rows_0145 = _mm256_unpacklo_epi32(left, right);
    __m256i rows_2367 = _mm256_unpackhi_epi32(left, right);
    store_two_rows(out, stride, _mm256_castsi256_si128(rows_0145));
    store_two_rows(out + 2 * stride, stride, _mm256_castsi256_si128(rows_2367));
    store_two_rows(out + 4 * stride, stride, _mm256_extracti128_si256(rows_0145, 1));
    store_two_rows(out + 6 * stride, stride, _mm256_extracti128_si256(rows_2367, 1));
    return excess;
}

AVX2 bool idct_avx2(const block_run *run, const quantiser *q)
{
    block_run r = *run;
    __m256i excess = _mm256_setzero_si256();
    for (int64_t i = 0; i < r.count; i++)
        excess = _mm256_or_si256(
            excess, transform_block(block_in(&r, i), q, r.out + i * BLOCK_SIDE, r.stride));
    return _mm256_testz_si256(excess, excess);
}

#endif
