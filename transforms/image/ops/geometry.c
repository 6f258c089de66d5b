#include "transforms/image/ops/geometry.h"

static stoker_status record(workpiece *work, pixel_move m, stoker_error *err)
{
    return buffer_append(&work->geometry->moves, &m, sizeof m) ? STOKER_OK : FAIL_MEMORY(err);
}

stoker_status move_crop(workpiece *work, region part, padding_mode padding, const uint8_t fill[RGB],
                        stoker_error *err)
{
    if (work->geometry)
        TRY(record(work, (pixel_move){MOVE_CROP, .crop = {part, padding}}, err));
    return crop_padded(work, part, padding, fill, err);
}

stoker_status move_resize(workpiece *work, extent size, interpolation filter, stoker_error *err)
{
    if (work->geometry)
        TRY(record(work, (pixel_move){MOVE_RESIZE, .size = size}, err));
    return view_resize(&work->view, size, filter, err);
}

stoker_status move_flip(workpiece *work, bool vertical, stoker_error *err)
{
    if (work->geometry)
        TRY(record(work, (pixel_move){MOVE_FLIP, .vertical = vertical}, err));
    view_flip(&work->view, vertical);
    return STOKER_OK;
}

stoker_status move_warp(workpiece *work, affine_map map, interpolation filter,
                        const uint8_t fill[RGB], stoker_error *err)
{
    if (work->geometry)
        TRY(record(work, (pixel_move){MOVE_WARP, .map = map}, err));
    return warp(work, map, filter, fill, err);
}

stoker_status geometry_apply(const geometry *g, workpiece *work, interpolation filter,
                             const uint8_t fill[RGB], stoker_error *err)
{
    for (size_t i = 0; i < g->moves.size / sizeof(pixel_move); i++) {
        const pixel_move *m = (const pixel_move *)g->moves.data + i;
        switch (m->type) {
        case MOVE_CROP:
            TRY(move_crop(work, m->crop.part, m->crop.padding, fill, err));
            break;
        case MOVE_RESIZE:
            TRY(move_resize(work, m->size, filter, err));
            break;
        case MOVE_FLIP:
            TRY(move_flip(work, m->vertical, err));
            break;
        case MOVE_WARP:
            TRY(move_warp(work, m->map, filter, fill, err));
            break;
        }
    }
    return STOKER_OK;
}
