#include "transforms/image/resize/kernels.h"

#ifndef __x86_64__
const image_kernels *avx512_kernels(void)
{
    return NULL;
}
#else

#include <string.h>

#include "base/sizes.h"
#include "transforms/image/avx512.h"

enum { VECTOR = 64, GROUP = 16, MOST_PAIRS = 4 };

static AVX512_INLINE __m512i rounding(void)
{
    return _mm512_set1_epi32(1 << (WEIGHT_BITS - 1));
}

/* ---- Across: a group of outputs goes down all rows, with its weights in registers ---- */

typedef struct group {
    int64_t count;      /* of outputs */
    int64_t start, end; /* of the bytes that their first two taps read */
} group;

static group group_at(const tap_table *table, int64_t x)
{
    int64_t count = min_i64(GROUP, table->outputs - x);
    int64_t first = table->first[x], last = table->first[x + count - 1]; /* either may be less */
    return (group){count, min_i64(first, last) * RGB, (max_i64(first, last) + 2) * RGB};
}

/* For each two taps: their weights for each of the group's outputs. */
static AVX512_INLINE void load_weights(const int16_t *weights, int64_t count, int pairs,
                                       __m512i out[MOST_PAIRS])
{
    __m512i all[MOST_PAIRS];
    uint64_t present = first_of(count * pairs);
#pragma GCC unroll 4
    for (int i = 0; i < MOST_PAIRS; i++)
        all[i] = i < pairs ? _mm512_maskz_loadu_epi32((__mmask16)(present >> i * GROUP),
                                                      weights + 2 * i * GROUP)
                           : _mm512_setzero_si512();
    __m512i outputs = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    __m512i at = _mm512_mullo_epi16(outputs, _mm512_set1_epi32(pairs));
#pragma GCC unroll 4
    for (int i = 0; i < pairs; i++, at = _mm512_add_epi32(at, _mm512_set1_epi32(1)))
        out[i] = _mm512_mask_blend_epi32(_mm512_test_epi32_mask(at, _mm512_set1_epi32(2 * GROUP)),
                                         _mm512_permutex2var_epi32(all[0], at, all[1]),
                                         _mm512_permutex2var_epi32(all[2], at, all[3]));
}

/* For each channel: where each output's two neighbouring taps lie in the group's bytes. */
static AVX512_INLINE void locate_taps(const int32_t *first, group g, __m512i out[RGB])
{
    __m512i pixels = _mm512_maskz_loadu_epi32((__mmask16)first_of(g.count), first);
    __m512i at = _mm512_sub_epi32(_mm512_mullo_epi32(pixels, _mm512_set1_epi32(RGB)),
                                  _mm512_set1_epi32((int)g.start));
    at = _mm512_or_si512(at, _mm512_slli_epi32(at, 16));
#pragma GCC unroll 3
    for (int c = 0; c < RGB; c++)
        out[c] = _mm512_add_epi32(at, wide_factor_pair((short)c, (short)(c + RGB)));
}

static AVX512_INLINE void store_group(__m512i sums[RGB], int64_t count, uint8_t *out,
                                      int64_t plane_stride)
{
#pragma GCC unroll 3
    for (int c = 0; c < RGB; c++)
        sums[c] = _mm512_srai_epi32(sums[c], WEIGHT_BITS);
    if (!plane_stride) {
        _mm512_mask_storeu_epi8(out, first_of(count * RGB), to_pixels(sums, false));
        return;
    }
    __m512i packed = to_pixels(sums, true);
    _mm_storeu_si128((__m128i *)out, _mm512_castsi512_si128(packed));
    _mm_storeu_si128((__m128i *)(out + plane_stride), _mm512_extracti32x4_epi32(packed, 1));
    _mm_storeu_si128((__m128i *)(out + 2 * plane_stride), _mm512_extracti32x4_epi32(packed, 2));
}

/* The group reads one vector of each row for each two taps, or two if it `is_wide`. */
static AVX512_INLINE void resample_group(picture rows, const tap_table *table, int64_t x, band out,
                                         int pairs, bool is_wide)
{
    group g = group_at(table, x);
    __m512i weights[MOST_PAIRS], taps[RGB];
    load_weights(table->weights + x * table->taps, g.count, pairs, weights);
    locate_taps(table->first + x, g, taps);
    __mmask64 near = first_of(g.end - g.start),
              far = first_of(max_i64(g.end - g.start - VECTOR, 0));
    const uint8_t *row = rows.data + g.start;
    uint8_t *to = out.data + (out.plane_stride ? x : x * RGB);
    for (int64_t y = 0; y < rows.height; y++, row += rows.stride, to += out.stride) {
        /* Rows from the pixel cache are too short for the processor to learn where they lead. */
        __builtin_prefetch(row + rows.height * rows.stride);
        if (is_wide)
            __builtin_prefetch(row + rows.height * rows.stride + VECTOR);
        __m512i sums[RGB] = {rounding(), rounding(), rounding()};
#pragma GCC unroll 4
        for (int i = 0; i < pairs; i++) {
            const uint8_t *at = row + 2 * i * RGB;
            __m512i left = _mm512_maskz_loadu_epi8(near, at);
            __m512i right = is_wide ? _mm512_maskz_loadu_epi8(far, at + VECTOR) : left;
#pragma GCC unroll 3
            for (int c = 0; c < RGB; c++)
                sums[c] = _mm512_dpwssd_epi32(
                    sums[c], weights[i],
                    is_wide ? _mm512_maskz_permutex2var_epi8(LOW_BYTES, left, taps[c], right)
                            : _mm512_maskz_permutexvar_epi8(LOW_BYTES, taps[c], left));
        }
        store_group(sums, g.count, to, out.plane_stride);
    }
}

static AVX512_INLINE void resample_groups(picture rows, const tap_table *table, band out, int pairs,
                                          int64_t widest)
{
    for (int64_t x = 0; x < table->outputs; x += GROUP) {
        if (widest > VECTOR)
            resample_group(rows, table, x, out, pairs, true);
        else
            resample_group(rows, table, x, out, pairs, false);
    }
}

static AVX512 void resample_across(picture rows, const tap_table *table, band out)
{
    int64_t widest = 0;
    for (int64_t x = 0; x < table->outputs; x += GROUP) {
        group g = group_at(table, x);
        widest = max_i64(widest, g.end - g.start);
    }
    if (rows.channels != RGB || table->taps > 2 * MOST_PAIRS || widest > 2 * VECTOR)
        avx2_resample_across(rows, table, out);
    else if (table->taps == 2)
        resample_groups(rows, table, out, 1, widest);
    else if (table->taps == 4)
        resample_groups(rows, table, out, 2, widest);
    else if (table->taps == 6)
        resample_groups(rows, table, out, 3, widest);
    else
        resample_groups(rows, table, out, 4, widest);
}

/* ---- Down ---- */

/* Element i gets byte i of two rows, the second of which begins at VECTOR. */
#define ABOVE_AND_BELOW(i) ((i) / 4 + (i) % 4 / 2 * VECTOR)

static AVX512_INLINE __m512i load_block(const uint8_t *levels)
{
    return _mm512_castsi256_si512(_mm256_loadu_si256((const __m256i *)levels));
}

/* A BLEND_BLOCK of them, in 32 bits each. */
static AVX512_INLINE void blend_levels(const blend *b, int64_t at, int64_t taps, __m512i out[2])
{
    const __m512i left = BYTES_OF(ABOVE_AND_BELOW);
    const __m512i halves[2] = {left, _mm512_add_epi8(left, _mm512_set1_epi8(GROUP))};
    const uint8_t *row = b->rows + at;
    out[0] = out[1] = rounding();
#pragma GCC unroll 2
    for (int64_t k = 0; k < taps; k += 2, row += 2 * b->stride) {
        __m512i upper = load_block(row), lower = load_block(row + b->stride);
        int32_t pair;
        memcpy(&pair, b->weights + k, sizeof pair);
#pragma GCC unroll 2
        for (int i = 0; i < 2; i++)
            out[i] = _mm512_dpwssd_epi32(
                out[i], _mm512_set1_epi32(pair),
                _mm512_maskz_permutex2var_epi8(LOW_BYTES, upper, halves[i], lower));
    }
#pragma GCC unroll 2
    for (int i = 0; i < 2; i++)
        out[i] = _mm512_min_epi32(
            _mm512_max_epi32(_mm512_srai_epi32(out[i], WEIGHT_BITS), _mm512_setzero_si512()),
            _mm512_set1_epi32(UINT8_MAX));
}

static AVX512_INLINE __m512 values_of(__m512i levels, const value_format *format, int phase)
{
    return _mm512_add_ps(
        _mm512_mul_ps(_mm512_cvtepi32_ps(levels), _mm512_loadu_ps(format->scale + phase)),
        _mm512_loadu_ps(format->bias + phase));
}

static AVX512_INLINE void blend_floats(blend b, int64_t taps)
{
    bool stream = b.bypass_cache && (uintptr_t)b.out % VECTOR == 0;
    int phase = 0;
    for (int64_t at = 0; at < b.count; at += BLEND_BLOCK, phase = phase ? phase - 1 : RGB - 1) {
        __m512i levels[2];
        blend_levels(&b, at, taps, levels);
        float *out = (float *)b.out + at;
        __m512 left = values_of(levels[0], b.format, phase);
        __m512 right = values_of(levels[1], b.format, phase + GROUP);
        if (stream && at + BLEND_BLOCK <= b.count) {
            _mm512_stream_ps(out, left);
            _mm512_stream_ps(out + GROUP, right);
        } else {
            uint64_t wanted = first_of(min_i64(b.count - at, BLEND_BLOCK));
            _mm512_mask_storeu_ps(out, (__mmask16)wanted, left);
            _mm512_mask_storeu_ps(out + GROUP, (__mmask16)(wanted >> GROUP), right);
        }
    }
}

/* Narrower values gain little from wider vectors. */
static AVX512 void blend_down(const blend *b)
{
    if (b->format->dtype != STOKER_FLOAT32)
        avx2_blend_down(b);
    else if (b->taps == 2)
        blend_floats(*b, 2);
    else if (b->taps == 4)
        blend_floats(*b, 4);
    else
        blend_floats(*b, b->taps);
}

static void finish(void)
{
    _mm_sfence();
}

const image_kernels *avx512_kernels(void)
{
    static const image_kernels kernels = {"AVX-512", resample_across, blend_down, finish};
    return has_avx512() ? &kernels : NULL;
}

#endif
