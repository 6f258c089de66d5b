/* A picture that is being changed, and the kernels that change it. */
#ifndef STOKER_TRANSFORMS_IMAGE_OPS_WORKPIECE_H
#define STOKER_TRANSFORMS_IMAGE_OPS_WORKPIECE_H

#include "transforms/image/ops/paint_kernels.h"
#include "transforms/image/ops/view.h"
#include "transforms/image/ops/warp_kernels.h"

typedef struct workpiece {
    image_view view;
    const paint_kernels *paint;
    warp_kernel *warp_inside;
    struct geometry *geometry; /* where its moves are recorded; or NULL */
    buffer spare; /* for a step that needs more than the canvases; whoever runs steps frees it */
    struct sample_context *context; /* or NULL */
    /* For a mosaic: begins the view anew, on the image of one of the context's partners. */
    stoker_status (*begin_partner)(struct workpiece *work, int source, int *orientation,
                                   stoker_error *err);
} workpiece;

/* Free it with view_free. */
void workpiece_init(workpiece *work);

/* For an operation that cannot work in place. It draws all of `to`, and goes on from it. */
stoker_status pixels_and_canvas(workpiece *work, extent size, picture *from, picture *to,
                                stoker_error *err);

#endif
