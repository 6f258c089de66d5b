/* The inner loops of the colour operations. All sets give the same bytes. */
#ifndef STOKER_TRANSFORMS_IMAGE_OPS_PAINT_KERNELS_H
#define STOKER_TRANSFORMS_IMAGE_OPS_PAINT_KERNELS_H

#include "transforms/image/picture.h"

enum { FULL_TURN = 6 << 16 }; /* of the hue */

/* ITU-R BT.601 luma, in units of 2^-16. */
enum { GREY_FROM_RED = 19595, GREY_FROM_GREEN = 38470, GREY_FROM_BLUE = 7471 };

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

extern const paint_kernels plain_paint_kernels;

/* Those for the same processors as best_kernels(). */
const paint_kernels *best_paint_kernels(void);

void avx512_scale(uint8_t *levels, int64_t count, int base, float factor);
void avx512_to_grey(const uint8_t *pixels, int64_t count, uint8_t *out);
void avx512_saturate(uint8_t *pixels, int64_t count, float factor);

#endif
