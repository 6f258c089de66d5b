/* Transforms that give fewer samples than 8 by 8, each the mean of a square of those, with the
 * factors and roundings of libjpeg's. */
#include "transforms/image/codecs/jpeg/pixels/idct.h"

#ifdef __x86_64__

#include <stdlib.h>

#include "base/sizes.h"
#include "transforms/image/codecs/jpeg/pixels/dequantise.h"
#include "transforms/image/codecs/jpeg/pixels/idct_factors.h"

/* For each sample of the first half, in the order of a dct_block: 0, 4, 2, 6 and 1, 3, 5, 7. The
 * second half mirrors it, with the odd frequencies turned. They are in units of 2^-14. */
static const short half_factors[2][8] = {{16384, 0, 15137, -6270, 20995, 7373, -4926, -4176},
                                         {16384, 0, -15137, 6270, 8697, -17799, 11893, -1730}};

/* These are in units of 2^-15, and negated, since 2^15 itself does not fit. */
static const short quarter_factors[8] = {-32768, 0, 0, 0, -29692, 10426, -6967, 5906};

static AVX2_INLINE __m256i weigh(__m256i pairs, const short *factors)
{
    return _mm256_madd_epi16(pairs, factor_pair(factors[0], factors[1]));
}

static AVX2_INLINE __m256i weigh_two(const __m256i pairs[2], const short *factors)
{
    return _mm256_add_epi32(weigh(pairs[0], factors), weigh(pairs[1], factors + 2));
}

static AVX2_INLINE __m256i rounding(int shift, int offset)
{
    return _mm256_set1_epi32((offset << shift) + (1 << (shift - 1)));
}

/* `levels` are offset by SAFE_RANGE. Adds to `excess` the bits that show one to be outside it. */
static AVX2_INLINE __m256i to_samples(__m256i levels, __m256i *excess)
{
    *excess =
        _mm256_or_si256(*excess, _mm256_and_si256(levels, _mm256_set1_epi16(-2 * SAFE_RANGE)));
    levels = _mm256_sub_epi16(levels, _mm256_set1_epi16(SAFE_RANGE - MID_GREY));
    return _mm256_packus_epi16(levels, levels);
}

/* ---- 4 by 4 ---- */

/* Gives the frequencies 0 and 4 of the four rows, and 1 and 3 in the high lane; then the others. */
static AVX2_INLINE void halve_columns(const __m256i pairs[4], __m256i out[2])
{
    enum { SHIFT = COLUMN_SHIFT + 1 };
    __m256i rows[4];
#pragma GCC unroll 2
    for (int y = 0; y < 2; y++) {
        __m256i even = _mm256_add_epi32(weigh_two(pairs, half_factors[y]), rounding(SHIFT, 0));
        __m256i odd = weigh_two(pairs + 2, half_factors[y] + 4);
        rows[y] = _mm256_srai_epi32(_mm256_add_epi32(even, odd), SHIFT);
        rows[3 - y] = _mm256_srai_epi32(_mm256_sub_epi32(even, odd), SHIFT);
    }
    __m256 upper = _mm256_castsi256_ps(_mm256_packs_epi32(rows[0], rows[1]));
    __m256 lower = _mm256_castsi256_ps(_mm256_packs_epi32(rows[2], rows[3]));
    out[0] = _mm256_castps_si256(_mm256_shuffle_ps(upper, lower, 0x88));
    out[1] = _mm256_castps_si256(_mm256_shuffle_ps(upper, lower, 0xdd));
}

static AVX2_INLINE __m256i weigh_lanes(__m256i pairs, const short *factors)
{
    return _mm256_madd_epi16(pairs, _mm256_blend_epi32(factor_pair(factors[0], factors[1]),
                                                       factor_pair(factors[4], factors[5]), 0xf0));
}

/* Gives the columns 0 and 3, and 1 and 2 in the high lane. */
static AVX2_INLINE __m256i halve_rows(const __m256i in[2])
{
    enum { SHIFT = ROW_SHIFT + 1 };
    __m256i sums[2];
#pragma GCC unroll 2
    for (int x = 0; x < 2; x++)
        sums[x] = _mm256_add_epi32(weigh_lanes(in[0], half_factors[x]),
                                   weigh_lanes(in[1], half_factors[x] + 2));
    __m256i even = _mm256_add_epi32(_mm256_permute2x128_si256(sums[0], sums[1], 0x20),
                                    rounding(SHIFT, SAFE_RANGE));
    __m256i odd = _mm256_permute2x128_si256(sums[0], sums[1], 0x31);
    return _mm256_packs_epi32(_mm256_srai_epi32(_mm256_add_epi32(even, odd), SHIFT),
                              _mm256_srai_epi32(_mm256_sub_epi32(even, odd), SHIFT));
}

AVX2 bool idct_4x4(const block_run *run, const quantiser *q)
{
    const __m128i by_row = _mm_setr_epi8(0, 8, 12, 4, 1, 9, 13, 5, 2, 10, 14, 6, 3, 11, 15, 7);
    block_run r = *run;
    __m256i excess = _mm256_setzero_si256();
    for (int64_t i = 0; i < r.count; i++) {
        __m256i pairs[4], rows[2];
        excess = _mm256_or_si256(excess, dequantise(block_in(&r, i), q, pairs));
        halve_columns(pairs, rows);
        __m256i columns = _mm256_permute4x64_epi64(to_samples(halve_rows(rows), &excess), 0x08);
        __m128i samples = _mm_shuffle_epi8(_mm256_castsi256_si128(columns), by_row);
#pragma GCC unroll 4
        for (int y = 0; y < 4; y++, samples = _mm_srli_si128(samples, 4))
            _mm_storeu_si32(r.out + y * r.stride + i * 4, samples);
    }
    return _mm256_testz_si256(excess, excess);
}

/* ---- 2 by 2 ---- */

/* Gives the even frequencies of both rows, and the odd ones in the high lane. */
static AVX2_INLINE __m256i quarter_columns(const __m256i pairs[4])
{
    enum { SHIFT = COLUMN_SHIFT + 2 };
    __m256i even = _mm256_sub_epi32(rounding(SHIFT, 0), weigh(pairs[0], quarter_factors));
    __m256i odd = weigh_two(pairs + 2, quarter_factors + 4);
    return _mm256_packs_epi32(_mm256_srai_epi32(_mm256_sub_epi32(even, odd), SHIFT),
                              _mm256_srai_epi32(_mm256_add_epi32(even, odd), SHIFT));
}

/* Gives the four levels, row by row, in each lane. */
static AVX2_INLINE __m256i quarter_rows(__m256i in)
{
    enum { SHIFT = ROW_SHIFT + 2 };
    __m256i factors = _mm256_permute4x64_epi64(
        _mm256_castsi128_si256(_mm_loadu_si128((const __m128i *)quarter_factors)), 0x50);
    __m256i parts = _mm256_madd_epi16(in, factors);
    __m256i sums = _mm256_add_epi32(parts, _mm256_shuffle_epi32(parts, 0xb1));
    sums = _mm256_sign_epi32(sums, _mm256_setr_epi32(1, 1, 1, 1, 1, -1, 1, -1));
    sums = _mm256_add_epi32(sums, _mm256_permute2x128_si256(sums, sums, 1));
    __m256i levels = _mm256_srai_epi32(_mm256_sub_epi32(rounding(SHIFT, SAFE_RANGE), sums), SHIFT);
    return _mm256_packs_epi32(levels, levels);
}

AVX2 bool idct_2x2(const block_run *run, const quantiser *q)
{
    block_run r = *run;
    __m256i excess = _mm256_setzero_si256();
    for (int64_t i = 0; i < r.count; i++) {
        __m256i pairs[4];
        excess = _mm256_or_si256(excess, dequantise(block_in(&r, i), q, pairs));
        __m128i samples =
            _mm256_castsi256_si128(to_samples(quarter_rows(quarter_columns(pairs)), &excess));
        _mm_storeu_si16(r.out + i * 2, samples);
        _mm_storeu_si16(r.out + r.stride + i * 2, _mm_srli_si128(samples, 2));
    }
    return _mm256_testz_si256(excess, excess);
}

/* ---- The DC alone ---- */

static AVX2_INLINE bool write_means(const block_run *run, const quantiser *q, int copies)
{
    block_run r = *run;
    int step = q->steps.values[0];
    bool in_range = true;
    for (int64_t i = 0; i < r.count; i++) {
        dct_block *block = block_in(&r, i);
        int product = block->values[0] * step;
        in_range &= abs(product) <= REDUCED_RANGE;
        for (int x = 0; x < copies; x++)
            r.out[i * copies + x] = (uint8_t)clamp_i64(((product + 4) >> 3) + MID_GREY, 0, 255);
#pragma GCC unroll 4
        for (int quarter = 0; quarter < 4; quarter++)
            ((__m256i *)block->values)[quarter] = _mm256_setzero_si256();
    }
    return in_range;
}

AVX2 bool idct_2x1(const block_run *run, const quantiser *q)
{
    return write_means(run, q, 2);
}

AVX2 bool idct_1x1(const block_run *run, const quantiser *q)
{
    return write_means(run, q, 1);
}

#endif
