/* Each loop is written once, without branches, and compiled for any processor and for AVX2. */
#include "transforms/image/ops/paint_kernels.h"

#include <string.h>

#include "transforms/image/resize/kernels.h"

#define LOOP static inline __attribute__((always_inline)) void

/* `base` at a factor of 0 and `level` at 1, rounded down as in Pillow. */
static inline uint8_t blend_level(int base, int level, float factor)
{
    int blended = (int)((float)base + factor * (float)(level - base));
    blended = blended < 0 ? 0 : blended;
    return (uint8_t)(blended > 255 ? 255 : blended);
}

LOOP recode(uint8_t *levels, int64_t count, recoding how)
{
    for (int64_t i = 0; i < count; i++) {
        uint8_t level = levels[i], room = (uint8_t)~level;
        uint8_t raised = (uint8_t)(level + (how.added < room ? how.added : room));
        uint8_t flipped = level ^ how.flipped_bits;
        levels[i] = (uint8_t)((level < how.threshold ? raised : flipped) & ~how.cleared_bits);
    }
}

LOOP scale(uint8_t *levels, int64_t count, int base, float factor)
{
    for (int64_t i = 0; i < count; i++)
        levels[i] = blend_level(base, levels[i], factor);
}

static inline int grey_of(const uint8_t *pixel)
{
    return (pixel[0] * GREY_FROM_RED + pixel[1] * GREY_FROM_GREEN + pixel[2] * GREY_FROM_BLUE +
            0x8000) >>
           16;
}

LOOP to_grey(const uint8_t *restrict pixels, int64_t count, uint8_t *restrict out)
{
    for (int64_t i = 0; i < count; i++)
        out[i] = (uint8_t)grey_of(pixels + i * RGB);
}

LOOP saturate(uint8_t *pixels, int64_t count, float factor)
{
    for (int64_t i = 0; i < count; i++, pixels += RGB) {
        int grey = grey_of(pixels);
        for (int c = 0; c < RGB; c++)
            pixels[c] = blend_level(grey, pixels[c], factor);
    }
}

static inline int16_t least(int16_t a, int16_t b)
{
    return (int16_t)(a < b ? a : b);
}

static inline int16_t most(int16_t a, int16_t b)
{
    return (int16_t)(a > b ? a : b);
}

static inline int16_t wrapped(int16_t coordinate, int16_t around)
{
    return (int16_t)(coordinate >= around ? coordinate - around : coordinate);
}

/* A turn keeps a pixel's highest and lowest levels, and moves it along a hexagon whose sides are
 * their difference long. So it needs no division. */
LOOP turn_hue(uint8_t *pixels, int64_t count, int32_t turn)
{
    for (int64_t i = 0; i < count; i++, pixels += RGB) {
        int16_t r = pixels[0], g = pixels[1], b = pixels[2];
        int16_t high = most(r, most(g, b)), side = (int16_t)(high - least(r, least(g, b)));
        int16_t around = (int16_t)(6 * side);
        int16_t coordinate = (int16_t)(high == g ? 2 * side + b - r : 4 * side + r - g);
        coordinate = (int16_t)(high == r ? g - b : coordinate);
        coordinate = wrapped((int16_t)(coordinate + ((side * turn + 0x8000) >> 16)), around);
        for (int c = 0; c < RGB; c++) {
            int16_t own = wrapped((int16_t)(coordinate + (5 - 2 * c) * side), around);
            int16_t drop = least(least(own, (int16_t)(4 * side - own)), side);
            pixels[c] = (uint8_t)(high - most(drop, 0));
        }
    }
}

static void permute(uint8_t *pixels, int64_t count, const uint8_t *order)
{
    for (int64_t i = 0; i < count; i++, pixels += RGB) {
        const uint8_t moved[RGB] = {pixels[order[0]], pixels[order[1]], pixels[order[2]]};
        memcpy(pixels, moved, RGB);
    }
}

/* Moves each level away from a smoothed one, in which it counts five times and each of its eight
 * neighbours once. */
LOOP sharpen(const uint8_t *restrict in, int64_t stride, int channels, int64_t count, float factor,
             uint8_t *restrict out)
{
    for (int64_t i = 0; i < count; i++) {
        uint16_t sum = (uint16_t)(4 * in[i] + 6);
        for (int dy = -1; dy <= 1; dy++)
            for (int dx = -1; dx <= 1; dx++)
                sum += in[i + dy * stride + dx * channels];
        out[i] = blend_level((uint16_t)(sum / 13), in[i], factor);
    }
}

const paint_kernels plain_paint_kernels = {recode,   scale,   to_grey, saturate,
                                           turn_hue, permute, sharpen};

#ifdef __x86_64__
#include "transforms/image/avx2.h"
#else
#define AVX2
#endif

static AVX2 void fast_recode(uint8_t *levels, int64_t count, recoding how)
{
    recode(levels, count, how);
}

static AVX2 void fast_scale(uint8_t *levels, int64_t count, int base, float factor)
{
    scale(levels, count, base, factor);
}

static AVX2 void fast_to_grey(const uint8_t *pixels, int64_t count, uint8_t *out)
{
    to_grey(pixels, count, out);
}

static AVX2 void fast_saturate(uint8_t *pixels, int64_t count, float factor)
{
    saturate(pixels, count, factor);
}

static AVX2 void fast_turn_hue(uint8_t *pixels, int64_t count, int32_t turn)
{
    turn_hue(pixels, count, turn);
}

static AVX2 void fast_sharpen(const uint8_t *in, int64_t stride, int channels, int64_t count,
                              float factor, uint8_t *out)
{
    sharpen(in, stride, channels, count, factor, out);
}

const paint_kernels *best_paint_kernels(void)
{
    static const paint_kernels fast = {fast_recode,   fast_scale, fast_to_grey, fast_saturate,
                                       fast_turn_hue, permute,    fast_sharpen};
    const image_kernels *best = best_kernels();
#ifdef __x86_64__
    static const paint_kernels wide = {fast_recode,   avx512_scale, avx512_to_grey, avx512_saturate,
                                       fast_turn_hue, permute,      fast_sharpen};
    if (best == avx512_kernels())
        return &wide;
#endif
    return best == &plain_kernels ? &plain_paint_kernels : &fast;
}
