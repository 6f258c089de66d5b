/* The inner loops of affine warps. Both give the same bytes. */
#ifndef STOKER_TRANSFORMS_IMAGE_OPS_WARP_KERNELS_H
#define STOKER_TRANSFORMS_IMAGE_OPS_WARP_KERNELS_H

#include "transforms/image/picture.h"
#include "transforms/image/resize/taps.h"

enum { FRACTION_BITS = 24 }; /* of a coordinate's fraction */
#define ONE_PIXEL ((int64_t)1 << FRACTION_BITS)

/* Evenly spaced points in a picture. Pixel i reaches from i to i + 1, times ONE_PIXEL. */
typedef struct track {
    int64_t x, y, step_x, step_y;
} track;

/* How far from a picture's edges a point must be for all of its taps to lie inside. */
static inline int64_t filter_margin(interpolation filter)
{
    return filter == NEAREST ? 0 : filter == BILINEAR ? ONE_PIXEL / 2 : ONE_PIXEL * 3 / 2;
}

/* Writes exactly `count` pixels, for points that lie inside `from`. */
typedef void warp_kernel(picture from, track coordinates, int64_t count, interpolation filter,
                         uint8_t *out);

/* Taps outside the picture repeat its edge. */
warp_kernel warp_plainly;

/* Only for points that keep the filter's margin. It needs AVX2 on x86-64. */
warp_kernel warp_inside_fast;

#endif
