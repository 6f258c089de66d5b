/* The parts of a mosaic. */
#ifndef STOKER_TRANSFORMS_IMAGE_OPS_TILES_H
#define STOKER_TRANSFORMS_IMAGE_OPS_TILES_H

#include "transforms/image/ops/view.h"

/* An image of the size `from` is resized to `scaled`, and `part` of that lies at `left` and `top`.
 */
typedef struct tile {
    extent from, scaled;
    region part;
    int64_t left, top;
    int orientation; /* as in a geometry */
} tile;

/* The view must have just begun, and have the size `t->from`. */
stoker_status tile_draw(const tile *t, image_view *view, interpolation filter, picture canvas,
                        stoker_error *err);

/* Appends the pixel_moves that take the image to its place on a canvas. False when memory runs
 * out. */
bool tile_list_moves(const tile *t, extent canvas, buffer *moves);

#endif
