/* The inner loops of the colour operations. Both sets give the same bytes. */
#ifndef STOKER_TRANSFORMS_IMAGE_OPS_PAINT_KERNELS_H
#define STOKER_TRANSFORMS_IMAGE_OPS_PAINT_KERNELS_H

#include "transforms/image/picture.h"

enum { FULL_TURN = 6 << 16 }; /* of the hue */

/* Zeroed, it changes nothing. */
typedef struct recoding {
    uint8_t threshold;
    uint8_t added;        /* to the levels below it, up to 255 */
    uint8_t flipped_bits; /* in the others */
    uint8_t cleared_bits; /* in all */
} recoding;

typedef struct paint_kernels {
    void (*recode)(uint8_t *levels, int64_t count, recoding how);
    /* Multiplies each level's distance from `base`. */
    void (*scale)(uint8_t *levels, int64_t count, int base, float factor);
    /* These take `count` RGB pixels. */
    void (*to_grey)(const uint8_t *pixels, int64_t count, uint8_t *out);
    void (*saturate)(uint8_t *pixels, int64_t count, float factor);
    void (*turn_hue)(uint8_t *pixels, int64_t count, int32_t turn);        /* from 0 to FULL_TURN */
    void (*permute)(uint8_t *pixels, int64_t count, const uint8_t *order); /* the old channels */
    /* Writes `count` levels from those at `in`, which have neighbours on all sides. */
    void (*sharpen)(const uint8_t *in, int64_t stride, int channels, int64_t count, float factor,
                    uint8_t *out);
} paint_kernels;

/* The fast ones need AVX2 on x86-64. */
extern const paint_kernels plain_paint_kernels, fast_paint_kernels;

#endif
