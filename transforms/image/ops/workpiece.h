/* An image or a mask on its way through the steps. */
#ifndef STOKER_TRANSFORMS_IMAGE_OPS_WORKPIECE_H
#define STOKER_TRANSFORMS_IMAGE_OPS_WORKPIECE_H

#include "transforms/image/ops/paint_kernels.h"
#include "transforms/image/ops/view.h"
#include "transforms/image/ops/warp_kernels.h"

typedef struct workpiece {
    image_view view;
    const paint_kernels *paint;
    warp_kernel *warp_inside;
    /* A mask's pixels are class ids. They move as an image's do, but are never mixed or changed. */
    bool is_mask;
    uint8_t mask_fill[RGB];
} workpiece;

/* Free it with view_free. */
void workpiece_init(workpiece *work);

static inline interpolation filter_on(const workpiece *work, interpolation of_image)
{
    return work->is_mask ? NEAREST : of_image;
}

static inline const uint8_t *fill_on(const workpiece *work, const uint8_t *of_image)
{
    return work->is_mask ? work->mask_fill : of_image;
}

/* For an operation that cannot work in place. It draws all of `to`, and goes on from it. */
stoker_status pixels_and_canvas(workpiece *work, extent size, picture *from, picture *to,
                                stoker_error *err);

#endif
