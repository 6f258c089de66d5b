/* The steps of idct.c on two neighbouring blocks, one in each half of a vector. */
#include "transforms/image/codecs/jpeg/pixels/idct.h"

#ifdef __x86_64__

#include "transforms/image/avx512.h"
#include "transforms/image/codecs/jpeg/pixels/idct_factors.h"

enum { A_OR_B_OR_C = 0xfe }; /* for _mm512_ternarylogic_epi32 */

static AVX512_INLINE __m512i weigh(__m512i pairs, const short *factors)
{
    return _mm512_madd_epi16(pairs, wide_factor_pair(factors[0], factors[1]));
}

static AVX512_INLINE __m512i add_weighed(__m512i sum, __m512i pairs, const short *factors)
{
    return _mm512_dpwssd_epi32(sum, pairs, wide_factor_pair(factors[0], factors[1]));
}

static AVX512_INLINE void transform(const __m512i in[4], int shift, int offset, __m512i out[8])
{
    __m512i bias = _mm512_set1_epi32((offset << shift) + (1 << (shift - 1))), even[4];
#pragma GCC unroll 2
    for (int x = 0; x < 2; x++) {
        __m512i middle = add_weighed(bias, in[0], even_factors[x]);
        __m512i swing = weigh(in[1], even_factors[x] + 2);
        even[x] = _mm512_add_epi32(middle, swing);
        even[3 - x] = _mm512_sub_epi32(middle, swing);
    }
#pragma GCC unroll 4
    for (int x = 0; x < 4; x++) {
        __m512i odd = add_weighed(weigh(in[2], odd_factors[x]), in[3], odd_factors[x] + 2);
        out[x] = _mm512_srai_epi32(_mm512_add_epi32(even[x], odd), shift);
        out[7 - x] = _mm512_srai_epi32(_mm512_sub_epi32(even[x], odd), shift);
    }
}

static AVX512_INLINE __m512i quarter_twice(const dct_block *block, int quarter)
{
    return _mm512_broadcast_i64x4(((const __m256i *)block->values)[quarter]);
}

static AVX512_INLINE void dequantise(dct_block *left, dct_block *right, const quantiser *q,
                                     __m512i out[4], __m512i *excess)
{
    __m512i over[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        __m512i values = _mm512_inserti64x4(_mm512_castsi256_si512(((__m256i *)left->values)[i]),
                                            ((__m256i *)right->values)[i], 1);
        out[i] = _mm512_mullo_epi16(values, quarter_twice(&q->steps, i));
        over[i] = _mm512_subs_epu16(_mm512_abs_epi16(values), quarter_twice(&q->limits, i));
    }
    *excess = _mm512_ternarylogic_epi32(*excess, over[0], over[1], A_OR_B_OR_C);
    *excess = _mm512_ternarylogic_epi32(*excess, over[2], over[3], A_OR_B_OR_C);
#pragma GCC unroll 2
    for (int half = 0; half < 2; half++) {
        _mm512_storeu_si512((__m512i *)left->values + half, _mm512_setzero_si512());
        _mm512_storeu_si512((__m512i *)right->values + half, _mm512_setzero_si512());
    }
}

static AVX512_INLINE void pair_columns(const __m512i rows[8], __m512i out[4])
{
    const __m512i low_lanes = _mm512_setr_epi64(0, 1, 8, 9, 4, 5, 12, 13);
    const __m512i high_lanes = _mm512_setr_epi64(2, 3, 10, 11, 6, 7, 14, 15);
    __m512i halves[2][2];
#pragma GCC unroll 2
    for (int half = 0; half < 2; half++, rows += 4) {
        __m512 upper = _mm512_castsi512_ps(_mm512_packs_epi32(rows[0], rows[1]));
        __m512 lower = _mm512_castsi512_ps(_mm512_packs_epi32(rows[2], rows[3]));
        halves[half][0] = _mm512_castps_si512(_mm512_shuffle_ps(upper, lower, 0x88));
        halves[half][1] = _mm512_castps_si512(_mm512_shuffle_ps(upper, lower, 0xdd));
    }
#pragma GCC unroll 2
    for (int i = 0; i < 2; i++) {
        out[i] = _mm512_permutex2var_epi64(halves[0][i], low_lanes, halves[1][i]);
        out[i + 2] = _mm512_permutex2var_epi64(halves[0][i], high_lanes, halves[1][i]);
    }
}

/* Each lane gets four rows of one block, for each of the four columns. */
static AVX512_INLINE __m512i to_samples(const __m512i columns[4], __m512i *seen)
{
    const __m512i black = _mm512_set1_epi16(SAFE_RANGE - MID_GREY);
    __m512i left = _mm512_packs_epi32(columns[0], columns[1]);
    __m512i right = _mm512_packs_epi32(columns[2], columns[3]);
    *seen = _mm512_ternarylogic_epi32(*seen, left, right, A_OR_B_OR_C);
    return _mm512_packus_epi16(_mm512_sub_epi16(left, black), _mm512_sub_epi16(right, black));
}

/* Where to_samples puts byte i of four rows of 16, with columns 4 to 7 in a second vector. */
#define UPPER_ROWS(i) ((i) % 8 / 4 * 64 + (i) % 16 / 8 * 32 + (i) % 4 * 4 + (i) / 16)
#define LOWER_ROWS(i) (UPPER_ROWS(i) + 16)

static AVX512_INLINE void store_four_rows(uint8_t *out, int64_t stride, __m512i rows)
{
    _mm_storeu_si128((__m128i *)out, _mm512_castsi512_si128(rows));
    _mm_storeu_si128((__m128i *)(out + stride), _mm512_extracti32x4_epi32(rows, 1));
    _mm_storeu_si128((__m128i *)(out + 2 * stride), _mm512_extracti32x4_epi32(rows, 2));
    _mm_storeu_si128((__m128i *)(out + 3 * stride), _mm512_extracti32x4_epi32(rows, 3));
}

AVX512 bool idct_avx512(const block_run *run, const quantiser *q)
{
    block_run r = *run;
    __m512i excess = _mm512_setzero_si512(), seen = excess;
    int64_t i = 0;
    for (; i + 1 < r.count; i += 2) {
        __m512i pairs[4], lines[8];
        dequantise(block_in(&r, i), block_in(&r, i + 1), q, pairs, &excess);
        transform(pairs, COLUMN_SHIFT, 0, lines);
        pair_columns(lines, pairs);
        transform(pairs, ROW_SHIFT, SAFE_RANGE, lines);
        __m512i left = to_samples(lines, &seen), right = to_samples(lines + 4, &seen);
        uint8_t *out = r.out + i * BLOCK_SIDE;
        store_four_rows(out, r.stride, _mm512_permutex2var_epi8(left, BYTES_OF(UPPER_ROWS), right));
        store_four_rows(out + 4 * r.stride, r.stride,
                        _mm512_permutex2var_epi8(left, BYTES_OF(LOWER_ROWS), right));
    }
    bool in_range = !_mm512_test_epi16_mask(excess, excess) &&
                    !_mm512_test_epi16_mask(seen, _mm512_set1_epi16(-2 * SAFE_RANGE));
    if (i < r.count)
        in_range &= idct_avx2(
            &(block_run){block_in(&r, i), 1, .out = r.out + i * BLOCK_SIDE, .stride = r.stride}, q);
    return in_range;
}

#endif
