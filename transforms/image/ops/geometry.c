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

stoker_status move_crop_by_centres(workpiece *work, region inner_part, stoker_error *err)
{
    if (work->geometry)
        TRY(record(work, (pixel_move){MOVE_CROP, .crop = {inner_part, PAD_CONSTANT, true}}, err));
    return view_crop(&work->view, inner_part, (uint8_t[RGB]){0}, err);
}

stoker_status move_resize(workpiece *work, extent size, interpolation filter, stoker_error *err)
{
    if (work->geometry)
        TRY(record(work, (pixel_move){MOVE_RESIZE, .size = size, .filter = filter}, err));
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
        TRY(record(work, (pixel_move){MOVE_WARP, .map = map, .filter = filter}, err));
    return warp(work, map, filter, fill, err);
}

static stoker_status repeat_move(pixel_move m, int64_t scale, workpiece *work,
                                 const uint8_t fill[RGB], stoker_error *err)
{
    switch (m.type) {
    case MOVE_CROP: {
        region r = m.crop.part;
        r = (region){r.left * scale, r.top * scale, r.width * scale, r.height * scale};
        return move_crop(work, r, m.crop.padding, fill, err);
    }
    case MOVE_RESIZE: {
        extent size = {m.size.width * scale, m.size.height * scale};
        if (scale > 1)
            TRY(extent_check(size, err));
        return move_resize(work, size, m.filter, err);
    }
    case MOVE_FLIP:
        return move_flip(work, m.vertical, err);
    case MOVE_WARP:
        m.map.x0 *= (double)scale;
        m.map.y0 *= (double)scale;
        return move_warp(work, m.map, m.filter == LANCZOS ? BICUBIC : m.filter, fill, err);
    }
    return STOKER_OK;
}

stoker_status geometry_apply_scaled(const geometry *g, int64_t scale, workpiece *work, int filter,
                                    const uint8_t fill[RGB], stoker_error *err)
{
    for (size_t i = 0; i < g->moves.size / sizeof(pixel_move); i++) {
        pixel_move m = ((const pixel_move *)g->moves.data)[i];
        m.filter = filter == SAME_FILTER ? m.filter : (interpolation)filter;
        TRY(repeat_move(m, scale, work, fill, err));
    }
    return STOKER_OK;
}

stoker_status geometry_apply(const geometry *g, workpiece *work, interpolation filter,
                             const uint8_t fill[RGB], stoker_error *err)
{
    return geometry_apply_scaled(g, 1, work, (int)filter, fill, err);
}
