#include "transforms/image/ops/view.h"

#include <math.h>
#include <string.h>

#include "base/sizes.h"
#include "transforms/image/ops/reducing.h"

#define KEPT_SCRATCH_BYTES (16 * MIB)

enum { WIDEST_FILTER = 3 }; /* pixels to either side */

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
    buffer *all[] = {&r->across.memory,  &r->across.plan,     &r->down.memory,
                     &r->band,           &r->scratch.decoded, &r->scratch.unturned,
                     &view->canvases[0], &view->canvases[1],  &view->collage};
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
    view->border = (border){0};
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

static bool has_border(const image_view *view)
{
    border b = view->border;
    return b.left || b.top || b.right || b.bottom;
}

static stoker_status write_to(image_view *view, resample_target target, stoker_error *err)
{
    border b = view->border;
    extent all = view_size(view);
    int64_t height = view->y.size;
    int channels = view->input.channels;
    const region sides[] = {{0, 0, all.width, b.top},
                            {0, b.top, b.left, height},
                            {all.width - b.right, b.top, b.right, height},
                            {0, b.top + height, all.width, b.bottom}};
    for (const region *side = sides; side < sides + COUNT_OF(sides); side++)
        if (side->width > 0 && side->height > 0)
            TRY(resample_colour(&view->resampler, b.fill, channels,
                                (extent){side->width, side->height},
                                target_from(target, channels, side->left, side->top), err));
    return resample_reducing(&view->resampler, &view->input, view->x, view->y,
                             target_from(target, channels, b.left, b.top), err);
}

stoker_status view_draw(image_view *view, picture to, stoker_error *err)
{
    return write_to(view, (resample_target){to.data, to.stride, 0, &view->canvas_format}, err);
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
    TRY(view_draw(view, canvas, err));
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
    if (!view->on_canvas || has_border(view) || !is_whole(&view->x, size.width) ||
        !is_whole(&view->y, size.height))
        TRY(materialise(view, err));
    *pixels = view->input.pixels;
    return STOKER_OK;
}

static void crop_axis(axis_map *axis, int64_t start, int64_t size)
{
    axis->start += axis->flipped ? axis->size - start - size : start;
    axis->size = size;
}

/* The part of the view's own pixels that `part` covers, counted from their corner. */
static region overlap(const image_view *view, region part)
{
    int64_t x = part.left - view->border.left, y = part.top - view->border.top;
    int64_t left = max_i64(x, 0), top = max_i64(y, 0);
    return (region){left, top, min_i64(x + part.width, view->x.size) - left,
                    min_i64(y + part.height, view->y.size) - top};
}

/* Nothing of the image shows, but a bad file must fail whatever the crop. */
static stoker_status become_blank(image_view *view, extent size, stoker_error *err)
{
    border b = view->border;
    picture dot;
    crop_axis(&view->x, 0, 1);
    crop_axis(&view->y, 0, 1);
    view->border = (border){0};
    TRY(view_pixels(view, &dot, err));
    picture_fill(dot, b.fill);
    view->border = (border){.right = size.width - 1, .bottom = size.height - 1};
    memcpy(view->border.fill, b.fill, RGB);
    return STOKER_OK;
}

/* Any new border has the colour of the present one. */
static stoker_status crop_in_one_colour(image_view *view, region part, stoker_error *err)
{
    region inside = overlap(view, part);
    if (inside.width <= 0 || inside.height <= 0)
        return become_blank(view, (extent){part.width, part.height}, err);
    crop_axis(&view->x, inside.left, inside.width);
    crop_axis(&view->y, inside.top, inside.height);
    border *b = &view->border;
    b->left += inside.left - part.left;
    b->top += inside.top - part.top;
    b->right = part.width - inside.width - b->left;
    b->bottom = part.height - inside.height - b->top;
    return STOKER_OK;
}

stoker_status view_crop(image_view *view, region part, const uint8_t fill[RGB], stoker_error *err)
{
    extent size = view_size(view);
    if (part.left < 0 || part.top < 0 || part.left + part.width > size.width ||
        part.top + part.height > size.height) {
        TRY(extent_check((extent){part.width, part.height}, err));
        if (has_border(view) && memcmp(view->border.fill, fill, RGB) != 0)
            TRY(materialise(view, err));
        memcpy(view->border.fill, fill, RGB);
    }
    return crop_in_one_colour(view, part, err);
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

/* How to resize an axis that has a border: the outputs that the pixels themselves can reach, and as
 * `offset` where the axis begins, counted from the first of the `*needed` inputs for those. */
static axis_map near_pixels(int64_t before, int64_t pixels, int64_t length, int64_t scaled,
                            interpolation filter, int64_t *needed)
{
    double step = (double)length / (double)scaled, reach = WIDEST_FILTER * fmax(step, 1) + 1;
    int64_t first = max_i64((int64_t)(((double)before - reach) / step), 0);
    int64_t end = min_i64((int64_t)(((double)(before + pixels) + reach) / step) + 1, scaled);
    int64_t from = max_i64((int64_t)((double)first * step - reach), 0);
    *needed = min_i64((int64_t)((double)end * step + reach) + 1, length) - from;
    return (axis_map){.offset = -from,
                      .length = length,
                      .scaled = scaled,
                      .start = first,
                      .size = end - first,
                      .filter = filter};
}

/* One colour stays as it is under any filter, so only the border's inner edge is ever drawn. */
static stoker_status resize_with_border(image_view *view, extent size, interpolation filter,
                                        stoker_error *err)
{
    border b = view->border;
    extent all = view_size(view), needed;
    axis_map x = near_pixels(b.left, view->x.size, all.width, size.width, filter, &needed.width);
    axis_map y = near_pixels(b.top, view->y.size, all.height, size.height, filter, &needed.height);
    TRY(crop_in_one_colour(view, (region){-x.offset, -y.offset, needed.width, needed.height}, err));
    TRY(materialise(view, err));
    view->x = x;
    view->y = y;
    view->border =
        (border){x.start, y.start, size.width - x.start - x.size, size.height - y.start - y.size};
    memcpy(view->border.fill, b.fill, RGB);
    return STOKER_OK;
}

stoker_status view_resize(image_view *view, extent size, interpolation filter, stoker_error *err)
{
    if (size.width == view_size(view).width && size.height == view_size(view).height)
        return STOKER_OK;
    if (has_border(view))
        return resize_with_border(view, size, filter, err);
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
    border *b = &view->border;
    int64_t *before = vertical ? &b->top : &b->left, *after = vertical ? &b->bottom : &b->right;
    int64_t was_before = *before;
    *before = *after;
    *after = was_before;
}

stoker_status view_render(image_view *view, const pixel_format *format, void *out,
                          stoker_error *err)
{
    extent size = view_size(view);
    int64_t values = size.width * (format->planar ? 1 : view->input.channels);
    int64_t row_stride = values * (int64_t)stoker_dtype_size(format->planes[0].dtype);
    return write_to(view, (resample_target){out, row_stride, row_stride * size.height, format},
                    err);
}
