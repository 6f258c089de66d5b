/* Each output pixel's sums are a vector of R, G, B and 0. Two rows go together, since they share
 * their weights. */
#include "transforms/image/resize/sets.h"

#ifdef __aarch64__

#include "transforms/image/resize/sums_neon.h"

enum {
    GROUP = 8, /* outputs that are stored together */
    ROWS = 2,
    ZERO = 0xff /* as a place in a table */
};

/* The first two pixels of a vector as R, G, B, 0 in 16 bits each, and then the next two. */
static const uint8_t widen[2][16] = {
    {0, ZERO, 1, ZERO, 2, ZERO, ZERO, ZERO, 3, ZERO, 4, ZERO, 5, ZERO, ZERO, ZERO},
    {6, ZERO, 7, ZERO, 8, ZERO, ZERO, ZERO, 9, ZERO, 10, ZERO, 11, ZERO, ZERO, ZERO}};

/* Where a group's values lie, when each pixel takes four bytes. */
static const uint8_t by_pixel[GROUP * RGB] = {0,  1,  2,  4,  5,  6,  8,  9,  10, 12, 13, 14,
                                              16, 17, 18, 20, 21, 22, 24, 25, 26, 28, 29, 30};
static const uint8_t by_channel[GROUP * RGB] = {0,  4,  8,  12, 16, 20, 24, 28, 1,  5,  9,  13,
                                                17, 21, 25, 29, 2,  6,  10, 14, 18, 22, 26, 30};

static NEON_INLINE int32x4_t add_two_taps(int32x4_t sum, uint8x16_t pixels, int16x4_t weights)
{
    int16x8_t near = vreinterpretq_s16_u8(vqtbl1q_u8(pixels, vld1q_u8(widen[0])));
    return vmlal_high_lane_s16(vmlal_lane_s16(sum, vget_low_s16(near), weights, 0), near, weights,
                               1);
}

static NEON_INLINE int32x4_t add_four_taps(int32x4_t sum, uint8x16_t pixels, int16x4_t weights)
{
    int16x8_t far = vreinterpretq_s16_u8(vqtbl1q_u8(pixels, vld1q_u8(widen[1])));
    sum = add_two_taps(sum, pixels, weights);
    return vmlal_high_lane_s16(vmlal_lane_s16(sum, vget_low_s16(far), weights, 2), far, weights, 3);
}

static NEON_INLINE void sum_pixel(const uint8_t *const rows[ROWS], int64_t first,
                                  const int16_t *weights, int64_t taps, int32x4_t sums[ROWS])
{
    const uint8_t *upper = rows[0] + first * RGB, *lower = rows[1] + first * RGB;
    sums[0] = sums[1] = vdupq_n_s32(0);
    int64_t k = 0;
#pragma GCC unroll 2
    for (; k + 4 <= taps; k += 4) {
        int16x4_t four = vld1_s16(weights + k);
        sums[0] = add_four_taps(sums[0], vld1q_u8(upper + k * RGB), four);
        sums[1] = add_four_taps(sums[1], vld1q_u8(lower + k * RGB), four);
    }
    if (k < taps) {
        uint32_t pair;
        memcpy(&pair, weights + k, sizeof pair);
        sums[0] = add_two_taps(sums[0], vld1q_u8(upper + k * RGB), vcreate_s16(pair));
        sums[1] = add_two_taps(sums[1], vld1q_u8(lower + k * RGB), vcreate_s16(pair));
    }
}

/* The levels R, G, B, 0 of four outputs in each row. */
static NEON_INLINE void four_pixels(const uint8_t *const rows[ROWS], const int32_t *first,
                                    const int16_t *weights, int64_t taps, uint8x16_t levels[ROWS])
{
    int32x4_t sums[4][ROWS];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        sum_pixel(rows, first[i], weights + i * taps, taps, sums[i]);
#pragma GCC unroll 2
    for (int y = 0; y < ROWS; y++)
        levels[y] = pack_levels(sums[0][y], sums[1][y], sums[2][y], sums[3][y]);
}

/* In three pieces, which are either planes or neighbours. */
static NEON_INLINE void store_group(uint8x16x2_t levels, uint8x16_t order, uint8x8_t last_order,
                                    uint8_t *out, int64_t piece_stride)
{
    uint8x16_t two = vqtbl2q_u8(levels, order);
    vst1_u8(out, vget_low_u8(two));
    vst1_u8(out + piece_stride, vget_high_u8(two));
    vst1_u8(out + 2 * piece_stride, vqtbl2_u8(levels, last_order));
}

static NEON_INLINE void resample_rows(picture rows, tap_table table, band out, int64_t taps)
{
    const uint8_t *places = out.plane_stride ? by_channel : by_pixel;
    uint8x16_t order = vld1q_u8(places);
    uint8x8_t last_order = vld1_u8(places + 2 * GROUP);
    int64_t piece_stride = out.plane_stride ? out.plane_stride : GROUP;
    int64_t pixel_size = out.plane_stride ? 1 : RGB;
    for (int64_t y = 0; y < rows.height; y += ROWS) {
        int64_t next = y + 1 < rows.height ? y + 1 : y; /* an odd last row pairs with itself */
        const uint8_t *const from[ROWS] = {picture_at(rows, 0, y), picture_at(rows, 0, next)};
        uint8_t *const to[ROWS] = {out.data + y * out.stride, out.data + next * out.stride};
        for (int64_t x = 0; x < table.outputs; x += GROUP) {
            uint8x16_t left[ROWS], right[ROWS];
            four_pixels(from, table.first + x, table.weights + x * taps, taps, left);
            four_pixels(from, table.first + x + 4, table.weights + (x + 4) * taps, taps, right);
#pragma GCC unroll 2
            for (int i = 0; i < ROWS; i++) {
                __builtin_prefetch(from[i] + (int64_t)table.first[x] * RGB +
                                   AHEAD_ROWS * rows.stride);
                store_group((uint8x16x2_t){{left[i], right[i]}}, order, last_order,
                            to[i] + x * pixel_size, piece_stride);
            }
        }
    }
}

/* For pixels that only change their layout. */
static void split_channels(picture rows, band out)
{
    for (int64_t y = 0; y < rows.height; y++, out.data += out.stride) {
        for (int64_t x = 0; x < rows.width; x += GROUP) {
            uint8x8x3_t channels = vld3_u8(picture_at(rows, x, y));
#pragma GCC unroll 3
            for (int c = 0; c < RGB; c++)
                vst1_u8(out.data + c * out.plane_stride + x, channels.val[c]);
        }
    }
}

void neon_resample_across(picture rows, const tap_table *table, band out)
{
    if (rows.channels != RGB)
        plain_resample_across(rows, table, out);
    else if (table->copies && out.plane_stride)
        split_channels(rows, out);
    else if (table->taps == 2)
        resample_rows(rows, *table, out, 2);
    else if (table->taps == 4)
        resample_rows(rows, *table, out, 4);
    else if (table->taps == 6)
        resample_rows(rows, *table, out, 6);
    else
        resample_rows(rows, *table, out, table->taps);
}

#endif
