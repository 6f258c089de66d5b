#include "transforms/image/ops/tiles.h"

#include "transforms/image/ops/geometry.h"

stoker_status tile_draw(const tile *t, image_view *view, interpolation filter, picture canvas,
                        stoker_error *err)
{
    static const uint8_t no_fill[RGB];
    TRY(view_resize(view, t->scaled, filter, err));
    TRY(view_crop(view, t->part, no_fill, err));
    region place = {t->left, t->top, t->part.width, t->part.height};
    return view_draw(view, picture_part(canvas, place), err);
}

bool tile_list_moves(const tile *t, extent canvas, buffer *moves)
{
    const pixel_move all[] = {
        {.type = MOVE_RESIZE, .size = t->scaled},
        {.type = MOVE_CROP, .crop = {t->part}},
        {.type = MOVE_CROP, .crop = {{-t->left, -t->top, canvas.width, canvas.height}}}};
    return buffer_append(moves, all, sizeof all);
}
