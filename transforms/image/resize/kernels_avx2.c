#include "transforms/image/resize/kernels.h"

#ifndef __x86_64__
const image_kernels *avx2_kernels(void)
{
    return NULL;
}
#else

#include <string.h>

#include "transforms/image/avx2.h"

enum {
    CACHE_LINE = 64,
    AHEAD_ROWS = 4,
    UNCHANGED = 1 /* in place of the number of taps, where each output is simply one input */
};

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

/* ---- Across: two rows at once, one in each lane, since they share their weights ----------------
 */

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

/* What the outputs from `x` will need some rows further down. Rows from the pixel cache are too
 * short for the processor to learn where they lead. */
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
        for (int64_t x = 0; x < outputs; x += TAP_BLOCK) {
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
        plain_kernels.resample_across(rows, table, out);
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

/* ---- Down --------------------------------------------------------------------------------------
 */

static AVX2_INLINE __m256i blend_levels(const blend *b, int64_t at, int64_t taps)
{
    const __m256i zero = _mm256_setzero_si256();
    __m256i s0 = rounding(), s1 = s0, s2 = s0, s3 = s0;
    const uint8_t *row = b->rows + at;
    if (taps == UNCHANGED)
        return _mm256_loadu_si256((const __m256i *)row);
#pragma GCC unroll 2
    for (int64_t k = 0; k < taps; k += 2, row += 2 * b->stride) {
        __m256i upper = _mm256_loadu_si256((const __m256i *)row);
        __m256i lower = _mm256_loadu_si256((const __m256i *)(row + b->stride));
        __m256i low = _mm256_unpacklo_epi8(upper, lower), high = _mm256_unpackhi_epi8(upper, lower);
        __m256i weights = weight_pair(b->weights + k);
        s0 = add_products(s0, _mm256_unpacklo_epi8(low, zero), weights);
        s1 = add_products(s1, _mm256_unpackhi_epi8(low, zero), weights);
        s2 = add_products(s2, _mm256_unpacklo_epi8(high, zero), weights);
        s3 = add_products(s3, _mm256_unpackhi_epi8(high, zero), weights);
    }
    return pack_levels(s0, s1, s2, s3);
}

/* The first eight of `levels` as values, from position `at` of the format's arrays. */
static AVX2_INLINE __m256 eight_values(__m128i levels, const value_format *format, int at)
{
    __m256 values = _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(levels));
    return _mm256_add_ps(_mm256_mul_ps(values, _mm256_loadu_ps(format->scale + at)),
                         _mm256_loadu_ps(format->bias + at));
}

static AVX2_INLINE __m128i to_16_bits(__m256 values, stoker_dtype dtype)
{
    if (dtype == STOKER_FLOAT16)
        return _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT);
    __m256i bits = _mm256_castps_si256(values);
    __m256i odd = _mm256_and_si256(_mm256_srli_epi32(bits, 16), _mm256_set1_epi32(1));
    bits = _mm256_add_epi32(bits, _mm256_add_epi32(odd, _mm256_set1_epi32(0x7fff)));
    bits = _mm256_srli_epi32(bits, 16);
    return _mm_packus_epi32(_mm256_castsi256_si128(bits), _mm256_extracti128_si256(bits, 1));
}

static AVX2_INLINE void store_vector(__m256i *out, __m256i bytes, bool stream)
{
    if (stream)
        _mm256_stream_si256(out, bytes);
    else
        _mm256_storeu_si256(out, bytes);
}

static AVX2_INLINE void store_block(void *to, __m256i levels, const value_format *format, int phase,
                                    bool stream)
{
    __m256i *out = to;
    if (format->dtype == STOKER_UINT8) {
        _mm256_storeu_si256(out, levels);
        return;
    }
#pragma GCC unroll 2
    for (int half = 0; half < 2; half++, phase += 16) {
        __m128i lane = half ? _mm256_extracti128_si256(levels, 1) : _mm256_castsi256_si128(levels);
        __m256 low = eight_values(lane, format, phase);
        __m256 high = eight_values(_mm_unpackhi_epi64(lane, lane), format, phase + 8);
        if (format->dtype == STOKER_FLOAT32) {
            store_vector(out++, _mm256_castps_si256(low), stream);
            store_vector(out++, _mm256_castps_si256(high), stream);
        } else {
            __m256i both =
                _mm256_setr_m128i(to_16_bits(low, format->dtype), to_16_bits(high, format->dtype));
            store_vector(out++, both, stream);
        }
    }
}

static AVX2_INLINE void blend_row(blend b, int64_t taps)
{
    int64_t size = b.format->dtype == STOKER_UINT8 ? 1 : b.format->dtype == STOKER_FLOAT32 ? 4 : 2;
    /* Streaming part of a cache line is slower than not streaming. */
    bool stream = b.bypass_cache && (uintptr_t)b.out % CACHE_LINE == 0;
    uint8_t *out = b.out;
    int64_t at = 0;
    int phase = 0;
    for (; at + BLEND_BLOCK <= b.count; at += BLEND_BLOCK, phase = phase ? phase - 1 : RGB - 1)
        store_block(out + at * size, blend_levels(&b, at, taps), b.format, phase, stream);
    if (at < b.count) {
        __m256i tail[sizeof(float)];
        store_block(tail, blend_levels(&b, at, taps), b.format, phase, false);
        memcpy(out + at * size, tail, (size_t)((b.count - at) * size));
    }
}

AVX2 void avx2_blend_down(const blend *b)
{
    if (b->taps == 2 && b->weights[0] == 1 << WEIGHT_BITS && b->weights[1] == 0)
        blend_row(*b, UNCHANGED);
    else if (b->taps == 2)
        blend_row(*b, 2);
    else if (b->taps == 4)
        blend_row(*b, 4);
    else
        blend_row(*b, b->taps);
}

static void finish(void)
{
    _mm_sfence();
}

const image_kernels *avx2_kernels(void)
{
    static const image_kernels kernels = {"AVX2", avx2_resample_across, avx2_blend_down, finish};
    return has_avx2() ? &kernels : NULL;
}

#endif
