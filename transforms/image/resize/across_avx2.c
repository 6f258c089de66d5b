/* Two rows at once, one in each lane, since they share their weights. */
#include "transforms/image/resize/sets.h"

#ifdef __x86_64__

#include "transforms/image/resize/sums_avx2.h"

enum { GROUP = 8 }; /* outputs that are stored together */

typedef struct row_pair {
    const uint8_t *upper, *lower;
    const int32_t *first;
    const int16_t *weights;
} row_pair;

static AVX2_INLINE __m256i load_both(row_pair rows, int64_t x)
{
    return _mm256_loadu2_m128i((const __m128i *)(rows.lower + x * RGB),
                               (const __m128i *)(rows.upper + x * RGB));
}

/* Adds `count` taps, 2 or 4, to the sums R, G, B, 0 of each of four output pixels. */
static AVX2_INLINE void add_taps(__m256i sums[4], row_pair rows, int64_t x, int64_t taps,
                                 int64_t first_tap, int count)
{
    const __m256i near = BOTH_LANES(0, -1, 3, -1, 1, -1, 4, -1, 2, -1, 5, -1, -1, -1, -1, -1);
    const __m256i far = BOTH_LANES(6, -1, 9, -1, 7, -1, 10, -1, 8, -1, 11, -1, -1, -1, -1, -1);
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        const int16_t *weights = rows.weights + (x + i) * taps + first_tap;
        __m256i pixels = load_both(rows, rows.first[x + i] + first_tap);
        sums[i] = add_products(sums[i], _mm256_shuffle_epi8(pixels, near), weight_pair(weights));
        if (count == 4)
            sums[i] =
                add_products(sums[i], _mm256_shuffle_epi8(pixels, far), weight_pair(weights + 2));
    }
}

/* The levels R, G, B, 0 of each. */
static AVX2_INLINE __m256i four_pixels(row_pair rows, int64_t x, int64_t taps)
{
    const __m256i spread = BOTH_LANES(0, 1, 2, -1, 3, 4, 5, -1, 6, 7, 8, -1, 9, 10, 11, -1);
    if (taps == UNCHANGED)
        return _mm256_shuffle_epi8(load_both(rows, x), spread);
    __m256i sums[4] = {rounding(), rounding(), rounding(), rounding()};
    int64_t done = 0;
    for (; done + 4 <= taps; done += 4)
        add_taps(sums, rows, x, taps, done, 4);
    if (done < taps)
        add_taps(sums, rows, x, taps, done, 2);
    return pack_levels(sums[0], sums[1], sums[2], sums[3]);
}

/* What the outputs from `x` will need some rows further down. */
static AVX2_INLINE void fetch_ahead(row_pair rows, int64_t stride, int64_t x, int64_t taps)
{
    const uint8_t *at = rows.upper + (int64_t)rows.first[x] * RGB + AHEAD_ROWS * stride;
    for (int64_t k = 0; k < taps; k += 4, at += CACHE_LINE) {
        __builtin_prefetch(at);
        __builtin_prefetch(at + stride);
    }
}

static AVX2_INLINE void store_planes(uint8_t *out, int64_t plane_stride, __m128i red_green,
                                     __m128i blue)
{
    _mm_storel_epi64((__m128i *)out, red_green);
    _mm_storel_epi64((__m128i *)(out + plane_stride), _mm_unpackhi_epi64(red_green, red_green));
    _mm_storel_epi64((__m128i *)(out + 2 * plane_stride), blue);
}

static AVX2_INLINE void store_planar(uint8_t *upper, uint8_t *lower, int64_t plane_stride,
                                     __m256i left, __m256i right)
{
    const __m256i by_channel = BOTH_LANES(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, -1, -1, -1, -1);
    left = _mm256_shuffle_epi8(left, by_channel);
    right = _mm256_shuffle_epi8(right, by_channel);
    __m256i red_green = _mm256_unpacklo_epi32(left, right),
            blue = _mm256_unpackhi_epi32(left, right);
    store_planes(upper, plane_stride, _mm256_castsi256_si128(red_green),
                 _mm256_castsi256_si128(blue));
    store_planes(lower, plane_stride, _mm256_extracti128_si256(red_green, 1),
                 _mm256_extracti128_si256(blue, 1));
}

static AVX2_INLINE void store_interleaved(uint8_t *upper, uint8_t *lower, __m256i pixels)
{
    const __m256i close_up = BOTH_LANES(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, -1, -1, -1, -1);
    _mm256_storeu2_m128i((__m128i *)lower, (__m128i *)upper, _mm256_shuffle_epi8(pixels, close_up));
}

static AVX2_INLINE void resample_rows(picture rows, const tap_table *table, band out, int64_t taps)
{
    int64_t outputs = table->outputs;
    for (int64_t y = 0; y < rows.height; y += 2) {
        int64_t next = y + 1 < rows.height ? y + 1 : y; /* an odd last row pairs with itself */
        row_pair pair = {picture_at(rows, 0, y), picture_at(rows, 0, next), table->first,
                         table->weights};
        uint8_t *upper = out.data + y * out.stride, *lower = out.data + next * out.stride;
        for (int64_t x = 0; x < outputs; x += GROUP) {
            fetch_ahead(pair, rows.stride, x, taps);
            __m256i left = four_pixels(pair, x, taps), right = four_pixels(pair, x + 4, taps);
            if (out.plane_stride) {
                store_planar(upper + x, lower + x, out.plane_stride, left, right);
            } else {
                store_interleaved(upper + x * RGB, lower + x * RGB, left);
                store_interleaved(upper + (x + 4) * RGB, lower + (x + 4) * RGB, right);
            }
        }
    }
}

AVX2 void avx2_resample_across(picture rows, const tap_table *table, band out)
{
    if (rows.channels != RGB)
        plain_resample_across(rows, table, out);
    else if (table->copies)
        resample_rows(rows, table, out, UNCHANGED);
    else if (table->taps == 2)
        resample_rows(rows, table, out, 2);
    else if (table->taps == 4)
        resample_rows(rows, table, out, 4);
    else if (table->taps == 6)
        resample_rows(rows, table, out, 6);
    else if (table->taps == 8)
        resample_rows(rows, table, out, 8);
    else
        resample_rows(rows, table, out, table->taps);
}

#endif
