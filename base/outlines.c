/* An edge is a line of grid points. Wherever it passes the middle of a column of pixels, the mask
 * switches on or off below that place. Only those places are worked out, so an edge costs as much
 * as the columns of the image that it spans. */
#include "base/outlines.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"

/* The middle of pixel c lies between the grid's lines GRID * c + MIDDLE and the next. */
enum { GRID = 5, MIDDLE = 2, MAX_CROSSINGS = 1 << 24 };

/* Pixels that are on, counted down each column in turn. */
typedef struct stretch {
    uint32_t start, end;
} stretch;

/* It is followed along its longer axis, from the lower end of that. */
typedef struct edge {
    bool is_steep;
    int64_t along, across; /* of its start */
    int64_t length;
    double slope;
} edge;

static edge edge_between(grid_point a, grid_point b)
{
    int64_t dx = (int64_t)b.x - a.x, dy = (int64_t)b.y - a.y;
    bool is_steep = llabs(dx) < llabs(dy);
    int64_t run = is_steep ? dy : dx, rise = is_steep ? dx : dy;
    grid_point start = run < 0 ? b : a;
    return (edge){is_steep, is_steep ? start.y : start.x, is_steep ? start.x : start.y, llabs(run),
                  run ? (double)rise / (double)run : 0};
}

static int64_t across_at(const edge *e, int64_t step)
{
    return (int64_t)((double)e->across + e->slope * (double)step + 0.5);
}

/* The upper of the two grid points between which the edge goes from line `x` to the next. */
static int64_t crossing_of(const edge *e, int64_t x)
{
    if (!e->is_steep)
        return min_i64(across_at(e, x - e->along), across_at(e, x + 1 - e->along));
    int64_t before = 0, after = e->length;
    while (after - before > 1) {
        int64_t step = (before + after) / 2;
        *((across_at(e, step) > x) == (e->slope > 0) ? &after : &before) = step;
    }
    return e->along + before;
}

/* How many pixels have their middle before a line of the grid. */
static int64_t pixels_before(int64_t line, int64_t side)
{
    return min_i64(divide_up(max_i64(line - MIDDLE, 0), GRID), side);
}

static stoker_status add_crossings(mask_pen *pen, grid_point a, grid_point b, stoker_error *err)
{
    int64_t first = pixels_before(min_i64(a.x, b.x), pen->width);
    int64_t end = pixels_before(max_i64(a.x, b.x), pen->width);
    if ((pen->crossings.size + pen->stretches.size) / sizeof(uint32_t) + (size_t)(end - first) >
        MAX_CROSSINGS)
        return FAIL(err, STOKER_ERROR_DATA, "an outline is longer than the limit of %d pixels",
                    MAX_CROSSINGS);
    uint32_t *place = buffer_extend(&pen->crossings, (size_t)(end - first) * sizeof *place);
    if (!place)
        return FAIL_MEMORY(err);
    edge e = edge_between(a, b);
    for (int64_t column = first; column < end; column++)
        *place++ = (uint32_t)(column * pen->height +
                              pixels_before(crossing_of(&e, GRID * column + MIDDLE), pen->height));
    return STOKER_OK;
}

/* Also sorts stretches, by their start. */
static int compare_places(const void *a, const void *b)
{
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

stoker_status mask_pen_begin(mask_pen *pen, int64_t count, int64_t width, int64_t height,
                             buffer *out, stoker_error *err)
{
    uint32_t pixels, head[] = {(uint32_t)count, (uint32_t)height, (uint32_t)width};
    if (width < 1 || height < 1 || !checked_mul(width, height, &pixels))
        return FAIL(err, STOKER_ERROR_DATA, "masks cannot be drawn at %" PRId64 "x%" PRId64, width,
                    height);
    pen->width = width;
    pen->height = height;
    pen->corners.size = pen->stretches.size = out->size = 0;
    return buffer_append(out, head, sizeof head) ? STOKER_OK : FAIL_MEMORY(err);
}

stoker_status mask_pen_fill(mask_pen *pen, stoker_error *err)
{
    const grid_point *corners = (const grid_point *)pen->corners.data;
    size_t count = pen->corners.size / sizeof *corners;
    pen->corners.size = pen->crossings.size = 0;
    for (size_t i = 0; i < count; i++)
        TRY(add_crossings(pen, corners[i], corners[(i + 1) % count], err));
    if (pen->crossings.size == 0)
        return STOKER_OK;
    /* A closed outline passes each column an even number of times, so they pair up. */
    qsort(pen->crossings.data, pen->crossings.size / sizeof(uint32_t), sizeof(uint32_t),
          compare_places);
    return buffer_append(&pen->stretches, pen->crossings.data, pen->crossings.size)
               ? STOKER_OK
               : FAIL_MEMORY(err);
}

stoker_status mask_pen_lift(mask_pen *pen, buffer *out, stoker_error *err)
{
    const stretch *on = (const stretch *)pen->stretches.data;
    size_t count = pen->stretches.size / sizeof *on;
    pen->stretches.size = 0;
    if (!buffer_reserve(out, out->size + (2 * count + 2) * sizeof(uint32_t)))
        return FAIL_MEMORY(err);
    if (count > 0)
        qsort(pen->stretches.data, count, sizeof *on, compare_places);
    uint32_t *head = (uint32_t *)(out->data + out->size), *run = head + 1, done = 0;
    for (size_t i = 0; i < count;) {
        stretch joined = on[i];
        for (; i < count && on[i].start <= joined.end; i++)
            joined.end = on[i].end > joined.end ? on[i].end : joined.end;
        if (joined.end == joined.start)
            continue;
        *run++ = joined.start - done;
        *run++ = joined.end - joined.start;
        done = joined.end;
    }
    *run++ = (uint32_t)(pen->width * pen->height) - done;
    *head = (uint32_t)(run - head - 1);
    out->size += (size_t)(run - head) * sizeof *run;
    return STOKER_OK;
}

void mask_pen_free(mask_pen *pen)
{
    buffer_free(&pen->corners);
    buffer_free(&pen->crossings);
    buffer_free(&pen->stretches);
}

static stoker_status take_corner(mask_pen *pen, span *polygons, stoker_error *err)
{
    double at[2];
    if (!span_read(polygons, at, sizeof at) ||
        !(fabs(at[0] *= (double)pen->width) <= MAX_OUTLINE_REACH) ||
        !(fabs(at[1] *= (double)pen->height) <= MAX_OUTLINE_REACH))
        return FAIL(err, STOKER_ERROR_DATA, "an outline is cut short, or far outside its image");
    grid_point corner = {snap_to_grid(at[0]), snap_to_grid(at[1])};
    return buffer_append(&pen->corners, &corner, sizeof corner) ? STOKER_OK : FAIL_MEMORY(err);
}

stoker_status mask_pen_draw_fractions(mask_pen *pen, span polygons, int64_t width, int64_t height,
                                      buffer *out, stoker_error *err)
{
    TRY(mask_pen_begin(pen, 0, width, height, out, err));
    for (uint64_t corners; span_read(&polygons, &corners, sizeof corners);) {
        while (corners-- > 0)
            TRY(take_corner(pen, &polygons, err));
        TRY(mask_pen_fill(pen, err));
        TRY(mask_pen_lift(pen, out, err));
        ++*(uint32_t *)out->data;
    }
    return STOKER_OK;
}
