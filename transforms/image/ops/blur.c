#include "transforms/image/ops/blur.h"

#include <math.h>

#include "transforms/image/ops/padding.h"

typedef struct bell {
    int64_t radius;
    /* 2 * radius + 1 of them, and a 0, since the kernels take taps in pairs. */
    int16_t weights[MAX_BLUR_KERNEL + 1];
} bell;

static double height_at(int64_t distance, double sigma)
{
    return exp(-(double)(distance * distance) / (2 * sigma * sigma));
}

/* Leaves out the taps that round to 0, which are most of a usual kernel. */
static bell bell_of(int64_t side, double sigma)
{
    double total = 1;
    for (int64_t distance = 1; distance <= side / 2; distance++)
        total += 2 * height_at(distance, sigma);
    bell b = {0};
    double tail = 0;
    int given = 0;
    for (int64_t distance = side / 2; distance > 0; distance--) {
        tail += height_at(distance, sigma);
        int due = (int)lround(tail / total * (1 << WEIGHT_BITS));
        if (due == 0)
            continue;
        if (given == 0)
            b.radius = distance;
        b.weights[b.radius - distance] = b.weights[b.radius + distance] = (int16_t)(due - given);
        given = due;
    }
    b.weights[b.radius] = (int16_t)((1 << WEIGHT_BITS) - 2 * given);
    return b;
}

/* Blending rows down is blending across as well, when the "rows" are a pixel apart. */
static stoker_status blur_along(workpiece *work, const bell *b, bool down, stoker_error *err)
{
    if (b->radius == 0)
        return STOKER_OK;
    extent size = view_size(&work->view);
    int64_t taps = 2 * b->radius + 2;
    region padded = down ? (region){0, -b->radius, size.width, size.height + taps - 1}
                         : (region){-b->radius, 0, size.width + taps - 1, size.height};
    TRY(crop_padded(work, padded, PAD_REFLECT, NULL, err));
    picture from, to;
    TRY(pixels_and_canvas(work, size, &from, &to, err));
    for (int64_t y = 0; y < size.height; y++)
        work->view.resampler.kernels->blend_down(&(blend){
            .rows = picture_at(from, 0, y),
            .stride = down ? from.stride : from.channels,
            .weights = b->weights,
            .taps = taps,
            .count = to.stride,
            .planes = 1,
            .format = &work->view.canvas_format.planes[0],
            .out = picture_at(to, 0, y),
        });
    view_go_on_from(&work->view, to);
    return STOKER_OK;
}

stoker_status gaussian_blur(workpiece *work, extent kernel, double sigma, stoker_error *err)
{
    bell across = bell_of(kernel.width, sigma), down = bell_of(kernel.height, sigma);
    TRY(blur_along(work, &across, false, err));
    return blur_along(work, &down, true, err);
}
