#include "transforms/image/ops/warp.h"

#include <math.h>

#include "base/sizes.h"

static double radians(double degrees)
{
    return degrees * (M_PI / 180);
}

affine_map map_of_move(affine_move move, extent size)
{
    /* Undoes the turn, then the shear along x, then the one along y. */
    double cosine = cos(radians(move.angle)) / move.scale,
           sine = sin(radians(move.angle)) / move.scale;
    double slant_x = tan(radians(move.shear_x)), slant_y = tan(radians(move.shear_y));
    affine_map map = {.yx = slant_y * cosine - sine, .yy = slant_y * sine + cosine};
    map.xx = cosine + slant_x * map.yx;
    map.xy = sine + slant_x * map.yy;

    double middle_x = (double)size.width / 2, middle_y = (double)size.height / 2;
    double moved_x = middle_x + move.shift_x, moved_y = middle_y + move.shift_y;
    map.x0 = middle_x - map.xx * moved_x - map.xy * moved_y;
    map.y0 = middle_y - map.yx * moved_x - map.yy * moved_y;
    return map;
}

affine_map map_of_rotation(double anticlockwise_degrees, extent size)
{
    return map_of_move((affine_move){.angle = -anticlockwise_degrees, .scale = 1}, size);
}

/* The pixels of a row from `begin` up to `end`. */
typedef struct run {
    int64_t begin, end;
} run;

/* The part of `r` in which start + i * step lies from `low` up to `high`. */
static run narrow(run r, int64_t start, int64_t step, int64_t low, int64_t high)
{
    if (step < 0)
        return narrow(r, -start, -step, 1 - high, 1 - low);
    if (step == 0)
        return start >= low && start < high ? r : (run){r.begin, r.begin};
    int64_t begin = clamp_i64(divide_up(max_i64(low - start, 0), step), r.begin, r.end);
    return (run){begin, clamp_i64(divide_up(max_i64(high - start, 0), step), begin, r.end)};
}

static run run_within(run r, track t, picture from, int64_t margin)
{
    r = narrow(r, t.x, t.step_x, margin, from.width * ONE_PIXEL - margin);
    return narrow(r, t.y, t.step_y, margin, from.height * ONE_PIXEL - margin);
}

static void draw_run(warp_kernel *kernel, picture from, track t, run r, interpolation filter,
                     uint8_t *row)
{
    t.x += r.begin * t.step_x;
    t.y += r.begin * t.step_y;
    if (r.begin < r.end)
        kernel(from, t, r.end - r.begin, filter, row + r.begin * from.channels);
}

static void draw_row(const workpiece *work, picture from, track t, interpolation filter,
                     uint8_t *row)
{
    run shown = run_within((run){0, from.width}, t, from, 0);
    run inner = run_within(shown, t, from, filter_margin(filter));
    draw_run(warp_plainly, from, t, (run){shown.begin, inner.begin}, filter, row);
    draw_run(work->warp_inside, from, t, inner, filter, row);
    draw_run(warp_plainly, from, t, (run){inner.end, shown.end}, filter, row);
}

static int64_t fixed(double pixels, int bits)
{
    return (int64_t)floor(ldexp(pixels, bits) + 0.5) * (ONE_PIXEL >> bits);
}

static bool is_whole_shift(affine_map map)
{
    return map.xx == 1 && map.xy == 0 && map.yx == 0 && map.yy == 1 && map.x0 == floor(map.x0) &&
           map.y0 == floor(map.y0);
}

stoker_status warp(workpiece *work, affine_map map, interpolation filter, const uint8_t fill[RGB],
                   stoker_error *err)
{
    extent size = view_size(&work->view);
    if (is_whole_shift(map)) {
        region part = {(int64_t)map.x0, (int64_t)map.y0, size.width, size.height};
        return view_crop(&work->view, part, fill, err);
    }
    picture from, to;
    TRY(pixels_and_canvas(work, size, &from, &to, err));
    picture_fill(to, fill);

    /* With Pillow's 16 bits the nearest pixel is Pillow's. They would drift on a huge image. */
    int bits = filter == NEAREST && max_i64(size.width, size.height) < 1 << 15 ? 16 : FRACTION_BITS;
    track t = {fixed(map.x0 + map.xx / 2 + map.xy / 2, bits),
               fixed(map.y0 + map.yx / 2 + map.yy / 2, bits), fixed(map.xx, bits),
               fixed(map.yx, bits)};
    int64_t down_x = fixed(map.xy, bits), down_y = fixed(map.yy, bits);
    for (int64_t y = 0; y < size.height; y++, t.x += down_x, t.y += down_y)
        draw_row(work, from, t, filter, picture_at(to, 0, y));
    view_go_on_from(&work->view, to);
    return STOKER_OK;
}
