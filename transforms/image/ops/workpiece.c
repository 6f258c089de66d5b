#include "transforms/image/ops/workpiece.h"

void workpiece_init(workpiece *work)
{
    bool plain = best_kernels() == &plain_kernels;
    *work = (workpiece){.paint = best_paint_kernels(),
                        .warp_inside = plain ? warp_plainly : warp_inside_fast};
    view_init(&work->view);
}

stoker_status pixels_and_canvas(workpiece *work, extent size, picture *from, picture *to,
                                stoker_error *err)
{
    TRY(view_pixels(&work->view, from, err));
    return view_new_canvas(&work->view, size, from->channels, to, err);
}
