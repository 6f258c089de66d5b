/* What both passes share on aarch64, where every processor has NEON. */
#ifndef STOKER_TRANSFORMS_IMAGE_RESIZE_SUMS_NEON_H
#define STOKER_TRANSFORMS_IMAGE_RESIZE_SUMS_NEON_H

#include <arm_neon.h>

#include "transforms/image/resize/taps.h"

/* So that a constant argument, such as the number of taps, shapes the caller's loop. */
#define NEON_INLINE __attribute__((always_inline)) inline

/* Rounded, and not below 0. */
static NEON_INLINE uint16x8_t narrow_sums(int32x4_t low, int32x4_t high)
{
    return vqrshrun_high_n_s32(vqrshrun_n_s32(low, WEIGHT_BITS), high, WEIGHT_BITS);
}

static NEON_INLINE uint8x16_t pack_levels(int32x4_t a, int32x4_t b, int32x4_t c, int32x4_t d)
{
    return vqmovn_high_u16(vqmovn_u16(narrow_sums(a, b)), narrow_sums(c, d));
}

#endif
