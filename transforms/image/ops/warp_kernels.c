#include "transforms/image/ops/warp_kernels.h"

#include <string.h>

#include "base/sizes.h"

enum {
    ONE = 1 << WEIGHT_BITS,
    MAX_TAPS = 4,
    /* The sums across lose this many bits, so that they fit 16. The sums down lose the rest. */
    ACROSS_SHIFT = 8,
    DOWN_SHIFT = 2 * WEIGHT_BITS - ACROSS_SHIFT
};

static inline track next_point(track t)
{
    return (track){t.x + t.step_x, t.y + t.step_y, t.step_x, t.step_y};
}

static inline void copy_nearest(picture from, track t, int64_t count, int channels, uint8_t *out)
{
    for (int64_t i = 0; i < count; i++, t = next_point(t))
        memcpy(out + i * channels,
               from.data + (t.y >> FRACTION_BITS) * from.stride + (t.x >> FRACTION_BITS) * channels,
               (size_t)channels);
}

typedef struct axis_taps {
    int64_t offsets[MAX_TAPS];
    int32_t weights[MAX_TAPS];
} axis_taps;

/* The cubic is the one that Pillow warps with (a = -1), which is sharper than its resizing one. */
static inline axis_taps taps_at(int64_t coordinate, int taps, int64_t length, int64_t stride)
{
    coordinate -= (taps - 1) * ONE_PIXEL / 2;
    int32_t t = (int32_t)(coordinate >> (FRACTION_BITS - WEIGHT_BITS) & (ONE - 1));
    int32_t t2 = t * t >> WEIGHT_BITS, t3 = t2 * t >> WEIGHT_BITS;
    axis_taps axis = {.weights = {ONE - t, t}};
    if (taps == MAX_TAPS)
        axis = (axis_taps){.weights = {2 * t2 - t - t3, ONE - 2 * t2 + t3, t + t2 - t3, t3 - t2}};
    for (int k = 0; k < taps; k++)
        axis.offsets[k] = clamp_i64((coordinate >> FRACTION_BITS) + k, 0, length - 1) * stride;
    return axis;
}

static inline void interpolate(picture from, track t, int64_t count, int taps, uint8_t *out)
{
    for (int64_t i = 0; i < count; i++, t = next_point(t)) {
        axis_taps across = taps_at(t.x, taps, from.width, from.channels);
        axis_taps down = taps_at(t.y, taps, from.height, from.stride);
        for (int c = 0; c < from.channels; c++) {
            int32_t sum = 1 << (DOWN_SHIFT - 1);
            for (int row = 0; row < taps; row++) {
                int32_t row_sum = 0;
                for (int k = 0; k < taps; k++)
                    row_sum +=
                        from.data[down.offsets[row] + across.offsets[k] + c] * across.weights[k];
                sum += (row_sum >> ACROSS_SHIFT) * down.weights[row];
            }
            *out++ = (uint8_t)clamp_i64(sum >> DOWN_SHIFT, 0, 255);
        }
    }
}

void warp_plainly(picture from, track coordinates, int64_t count, interpolation filter,
                  uint8_t *out)
{
    if (filter == BILINEAR)
        interpolate(from, coordinates, count, 2, out);
    else if (filter == BICUBIC)
        interpolate(from, coordinates, count, MAX_TAPS, out);
    else if (from.channels == RGB)
        copy_nearest(from, coordinates, count, RGB, out);
    else
        copy_nearest(from, coordinates, count, 1, out);
}

#ifndef __x86_64__
void warp_inside_fast(picture from, track coordinates, int64_t count, interpolation filter,
                      uint8_t *out)
{
    warp_plainly(from, coordinates, count, filter, out);
}
#else

#include "transforms/image/avx2.h"

/* Two output pixels at once, one in each lane. */

/* Neighbouring weights in every 32-bit element, as _mm256_madd_epi16 wants them. */
typedef struct weight_pairs {
    __m256i near, far;
} weight_pairs;

static AVX2_INLINE __m256i paired(__m256i first, __m256i second)
{
    return _mm256_blend_epi16(first, _mm256_slli_epi32(second, 16), 0xaa);
}

/* `coordinates` holds their low 32 bits, of which only the fraction counts. */
static AVX2_INLINE weight_pairs weights_at(__m256i coordinates, int taps)
{
    const __m256i one = _mm256_set1_epi32(ONE);
    __m256i t =
        _mm256_srli_epi32(_mm256_slli_epi32(coordinates, 32 - FRACTION_BITS), 32 - WEIGHT_BITS);
    if (taps == 2)
        return (weight_pairs){paired(_mm256_sub_epi32(one, t), t), t};
    __m256i t2 = _mm256_srli_epi32(_mm256_madd_epi16(t, t), WEIGHT_BITS);
    __m256i t3 = _mm256_srli_epi32(_mm256_madd_epi16(t2, t), WEIGHT_BITS);
    __m256i last = _mm256_sub_epi32(t3, t2), bend = _mm256_sub_epi32(t2, last);
    return (weight_pairs){paired(_mm256_sub_epi32(bend, t), _mm256_sub_epi32(one, bend)),
                          paired(_mm256_sub_epi32(t, last), last)};
}

static AVX2_INLINE __m256i sum_across(const uint8_t *left, const uint8_t *right, weight_pairs w,
                                      int taps)
{
    const __m256i near = BOTH_LANES(0, -1, 3, -1, 1, -1, 4, -1, 2, -1, 5, -1, -1, -1, -1, -1);
    const __m256i far = BOTH_LANES(6, -1, 9, -1, 7, -1, 10, -1, 8, -1, 11, -1, -1, -1, -1, -1);
    __m256i pixels = _mm256_loadu2_m128i((const __m128i *)right, (const __m128i *)left);
    __m256i sum = _mm256_madd_epi16(_mm256_shuffle_epi8(pixels, near), w.near);
    if (taps == MAX_TAPS)
        sum = _mm256_add_epi32(sum, _mm256_madd_epi16(_mm256_shuffle_epi8(pixels, far), w.far));
    return _mm256_srai_epi32(sum, ACROSS_SHIFT);
}

static AVX2_INLINE __m256i sum_down(const uint8_t *left, const uint8_t *right, int64_t stride,
                                    weight_pairs across, weight_pairs down, int taps)
{
    __m256i sum = _mm256_set1_epi32(1 << (DOWN_SHIFT - 1));
#pragma GCC unroll 2
    for (int row = 0; row < taps; row += 2, left += 2 * stride, right += 2 * stride) {
        __m256i rows = paired(sum_across(left, right, across, taps),
                              sum_across(left + stride, right + stride, across, taps));
        sum = _mm256_add_epi32(sum, _mm256_madd_epi16(rows, row ? down.far : down.near));
    }
    return _mm256_srai_epi32(sum, DOWN_SHIFT);
}

static AVX2_INLINE __m256i in_lanes(int64_t left, int64_t right)
{
    return _mm256_setr_m128i(_mm_set1_epi32((int)left), _mm_set1_epi32((int)right));
}

static inline const uint8_t *pixel_at(picture from, track t)
{
    return from.data + (t.y >> FRACTION_BITS) * from.stride + (t.x >> FRACTION_BITS) * RGB;
}

static AVX2_INLINE void interpolate_inside(picture from, track coordinates, int64_t count,
                                           interpolation filter, uint8_t *out)
{
    int taps = filter == BICUBIC ? MAX_TAPS : 2;
    int64_t margin = filter_margin(filter);
    track t = {coordinates.x - margin, coordinates.y - margin, coordinates.step_x,
               coordinates.step_y};
    __m256i x = in_lanes(t.x, t.x + t.step_x), y = in_lanes(t.y, t.y + t.step_y);
    int64_t done = 0;
    /* A pixel is stored as four bytes, so the last one is left to the plain loop. */
    for (; done + 2 < count; done += 2, t = next_point(next_point(t))) {
        __m256i levels = sum_down(pixel_at(from, t), pixel_at(from, next_point(t)), from.stride,
                                  weights_at(x, taps), weights_at(y, taps), taps);
        levels = _mm256_packs_epi32(levels, levels);
        levels = _mm256_packus_epi16(levels, levels);
        int32_t left = _mm256_cvtsi256_si32(levels), right = _mm256_extract_epi32(levels, 4);
        memcpy(out + done * RGB, &left, sizeof left);
        memcpy(out + (done + 1) * RGB, &right, sizeof right);
        x = _mm256_add_epi32(x, _mm256_set1_epi32((int)(2 * t.step_x)));
        y = _mm256_add_epi32(y, _mm256_set1_epi32((int)(2 * t.step_y)));
    }
    track rest = {t.x + margin, t.y + margin, t.step_x, t.step_y};
    warp_plainly(from, rest, count - done, filter, out + done * RGB);
}

AVX2 void warp_inside_fast(picture from, track coordinates, int64_t count, interpolation filter,
                           uint8_t *out)
{
    if (from.channels != RGB || filter == NEAREST)
        warp_plainly(from, coordinates, count, filter, out);
    else if (filter == BILINEAR)
        interpolate_inside(from, coordinates, count, BILINEAR, out);
    else
        interpolate_inside(from, coordinates, count, BICUBIC, out);
}

#endif
