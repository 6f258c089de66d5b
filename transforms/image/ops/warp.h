/* Affine warps that keep an image's size, as torchvision does them on Pillow images. */
#ifndef STOKER_TRANSFORMS_IMAGE_OPS_WARP_H
#define STOKER_TRANSFORMS_IMAGE_OPS_WARP_H

#include "transforms/image/ops/workpiece.h"

/* The result's point (x, y) shows the input's point (xx x + xy y + x0, yx x + yy y + y0), both
 * from the top left corner. The factors must stay below 10,000, so that points fit 64 bits. */
typedef struct affine_map {
    double xx, xy, x0, yx, yy, y0;
} affine_map;

/* Shear, a clockwise turn and scaling about the middle, and then a shift. Angles are in degrees. */
typedef struct affine_move {
    double angle, scale, shear_x, shear_y, shift_x, shift_y;
} affine_move;

affine_map map_of_move(affine_move move, extent size);
affine_map map_of_rotation(double anticlockwise_degrees, extent size);

/* Row y moves left by `x` times y, and column x up by `y` times x. */
static inline affine_map map_of_shear(double x, double y)
{
    return (affine_map){1, x, 0, y, 1, 0};
}

static inline affine_map map_of_shift(double right, double down)
{
    return (affine_map){1, 0, -right, 0, 1, -down};
}

/* A pixel whose centre falls outside the input gets the colour `fill`. */
stoker_status warp(workpiece *work, affine_map map, interpolation filter, const uint8_t fill[RGB],
                   stoker_error *err);

#endif
