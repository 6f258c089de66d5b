#include "transforms/image/ops/view.h"

#include "base/sizes.h"

#define KEPT_SCRATCH_BYTES (16 * MIB)

void view_init(image_view *view)
{
    *view = (image_view){
        .resampler = {.kernels = best_kernels()},
        .canvas_format = pixel_format_make(STOKER_UINT8, false, RGB, NULL, NULL),
    };
}

static void free_scratch_over(image_view *view, size_t limit)
{
    resampler *r = &view->resampler;
    buffer *all[] = {&r->across.memory,   &r->down.memory,      &r->band,
                     &r->scratch.decoded, &r->scratch.unturned, &view->canvases[0],
                     &view->canvases[1]};
    size_t total = 0;
    for (size_t i = 0; i < COUNT_OF(all); i++)
        total += all[i]->capacity;
    for (size_t i = 0; total > limit && i < COUNT_OF(all); i++)
        buffer_free(all[i]);
}

void view_free(image_view *view)
{
    free_scratch_over(view, 0);
}

static axis_map whole_axis(int64_t length)
{
    return (axis_map){.length = length, .scaled = length, .size = length};
}

void view_begin(image_view *view, const image_input *input)
{
    view->input = *input;
    view->on_canvas = false;
    view->x = whole_axis(input->size.width);
    view->y = whole_axis(input->size.height);
}

void view_end(image_view *view)
{
    view->next_canvas = 0;
    free_scratch_over(view, KEPT_SCRATCH_BYTES);
}

stoker_status view_new_canvas(image_view *view, extent size, int channels, picture *canvas,
                              stoker_error *err)
{
    TRY(extent_check(size, err));
    return picture_in(&view->canvases[view->next_canvas], size, channels, canvas, err);
}

static stoker_status draw_at(image_view *view, picture canvas, int64_t left, int64_t top,
                             stoker_error *err)
{
    resample_target target = {picture_at(canvas, left, top), canvas.stride, 0,
                              &view->canvas_format};
    return resample(&view->resampler, &view->input, view->x, view->y, target, err);
}

void view_go_on_from(image_view *view, picture canvas)
{
    image_input input = image_input_from_picture(canvas);
    view_begin(view, &input);
    view->on_canvas = true;
    view->next_canvas = !view->next_canvas;
}

/* Makes the pixels that the steps so far give, and takes them as the input. */
static stoker_status materialise(image_view *view, stoker_error *err)
{
    picture canvas;
    TRY(view_new_canvas(view, view_size(view), view->input.channels, &canvas, err));
    TRY(draw_at(view, canvas, 0, 0, err));
    view_go_on_from(view, canvas);
    return STOKER_OK;
}

static bool is_whole(const axis_map *axis, int64_t length)
{
    return axis->length == length && axis->scaled == length && axis->size == length &&
           !axis->flipped;
}

stoker_status view_pixels(image_view *view, picture *pixels, stoker_error *err)
{
    extent size = view->input.size;
    if (!view->on_canvas || !is_whole(&view->x, size.width) || !is_whole(&view->y, size.height))
        TRY(materialise(view, err));
    *pixels = view->input.pixels;
    return STOKER_OK;
}

static void crop_axis(axis_map *axis, int64_t start, int64_t size)
{
    axis->start += axis->flipped ? axis->size - start - size : start;
    axis->size = size;
}

static void crop_inside(image_view *view, region part)
{
    crop_axis(&view->x, part.left, part.width);
    crop_axis(&view->y, part.top, part.height);
}

static region overlap(region part, extent size)
{
    int64_t left = max_i64(part.left, 0), top = max_i64(part.top, 0);
    return (region){left, top, min_i64(part.left + part.width, size.width) - left,
                    min_i64(part.top + part.height, size.height) - top};
}

stoker_status view_crop(image_view *view, region part, const uint8_t fill[RGB], stoker_error *err)
{
    region inside = overlap(part, view_size(view));
    if (inside.width == part.width && inside.height == part.height) {
        crop_inside(view, part);
        return STOKER_OK;
    }
    picture canvas;
    TRY(view_new_canvas(view, (extent){part.width, part.height}, view->input.channels, &canvas,
                        err));
    if (inside.width > 0 && inside.height > 0) {
        picture_fill(canvas, fill);
        crop_inside(view, inside);
        TRY(draw_at(view, canvas, inside.left - part.left, inside.top - part.top, err));
    } else {
        /* Nothing of the image shows, but a bad file must fail whatever the crop. */
        crop_inside(view, (region){0, 0, 1, 1});
        TRY(draw_at(view, canvas, 0, 0, err));
        picture_fill(canvas, fill);
    }
    view_go_on_from(view, canvas);
    return STOKER_OK;
}

/* The noted flip comes after the resize, and ties make the nearest pixel depend on that order. */
static bool can_resize(const axis_map *axis, int64_t size, interpolation filter)
{
    return size == axis->size ||
           (axis->scaled == axis->length && !(axis->flipped && filter == NEAREST));
}

static void resize_axis(axis_map *axis, int64_t size, interpolation filter)
{
    if (size != axis->size)
        *axis = (axis_map){.offset = axis->offset + axis->start,
                           .length = axis->size,
                           .scaled = size,
                           .size = size,
                           .flipped = axis->flipped,
                           .filter = filter};
}

stoker_status view_resize(image_view *view, extent size, interpolation filter, stoker_error *err)
{
    if (!can_resize(&view->x, size.width, filter) || !can_resize(&view->y, size.height, filter))
        TRY(materialise(view, err));
    resize_axis(&view->x, size.width, filter);
    resize_axis(&view->y, size.height, filter);
    return STOKER_OK;
}

void view_flip(image_view *view, bool vertical)
{
    axis_map *axis = vertical ? &view->y : &view->x;
    axis->flipped = !axis->flipped;
}

stoker_status view_render(image_view *view, const pixel_format *format, void *out,
                          stoker_error *err)
{
    int64_t values = view->x.size * (format->planar ? 1 : view->input.channels);
    int64_t row_stride = values * (int64_t)stoker_dtype_size(format->planes[0].dtype);
    resample_target target = {out, row_stride, row_stride * view->y.size, format};
    return resample(&view->resampler, &view->input, view->x, view->y, target, err);
}
