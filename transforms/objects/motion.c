#include "transforms/objects/motion.h"

#include <math.h>

static extent size_after(const pixel_move *m, extent size)
{
    return m->type == MOVE_CROP     ? (extent){m->crop.part.width, m->crop.part.height}
           : m->type == MOVE_RESIZE ? m->size
                                    : size;
}

static extent size_after_turn(const journey *j)
{
    return j->turn.swap ? (extent){j->drawn_on.height, j->drawn_on.width} : j->drawn_on;
}

static float ratio(int64_t to, int64_t from)
{
    return (float)((double)to / (double)from);
}

/* A map leads from the result to the input, so this goes against it. False if it is flat. */
static bool warp_point(const affine_map *map, float *x, float *y)
{
    double across = *x - map->x0, down = *y - map->y0;
    double determinant = map->xx * map->yy - map->xy * map->yx;
    if (fabs(determinant) < 1e-12)
        return false;
    *x = (float)((map->yy * across - map->xy * down) / determinant);
    *y = (float)((map->xx * down - map->yx * across) / determinant);
    return true;
}

/* ---- Boxes ----------------------------------------------------------------------------------- */

static float area_of(box b)
{
    return (b.x1 - b.x0) * (b.y1 - b.y0);
}

static float clamped(float coordinate, int64_t side)
{
    return fminf(fmaxf(coordinate, 0), (float)side);
}

static void clamp_box(moving_box *b, extent size)
{
    box was = b->at;
    if (was.x0 >= 0 && was.y0 >= 0 && was.x1 <= (float)size.width && was.y1 <= (float)size.height)
        return;
    b->at = (box){clamped(was.x0, size.width), clamped(was.y0, size.height),
                  clamped(was.x1, size.width), clamped(was.y1, size.height)};
    b->was_cut = true;
    b->is_gone |= area_of(b->at) <= 0;
    b->visible *= b->is_gone ? 0 : area_of(b->at) / area_of(was);
}

static box mirrored(box b, bool vertical, extent size)
{
    float width = (float)size.width, height = (float)size.height;
    return vertical ? (box){b.x0, height - b.y1, b.x1, height - b.y0}
                    : (box){width - b.x1, b.y0, width - b.x0, b.y1};
}

static void crop_box(moving_box *b, const pixel_move *m)
{
    region part = m->crop.part;
    float left = (float)part.left, top = (float)part.top;
    b->is_gone |= m->crop.drops_by_centre && !centre_lies_in(b->at, part);
    b->at = (box){b->at.x0 - left, b->at.y0 - top, b->at.x1 - left, b->at.y1 - top};
    clamp_box(b, (extent){part.width, part.height});
}

static box resized(box b, extent from, extent to)
{
    float across = ratio(to.width, from.width), down = ratio(to.height, from.height);
    return (box){b.x0 * across, b.y0 * down, b.x1 * across, b.y1 * down};
}

/* The upright box around its four corners. */
static void warp_box(moving_box *b, const affine_map *map, extent size)
{
    box around = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (int corner = 0; corner < 4; corner++) {
        float x = corner & 1 ? b->at.x1 : b->at.x0, y = corner & 2 ? b->at.y1 : b->at.y0;
        b->is_gone |= !warp_point(map, &x, &y);
        around = (box){fminf(around.x0, x), fminf(around.y0, y), fmaxf(around.x1, x),
                       fmaxf(around.y1, y)};
    }
    b->at = around;
    clamp_box(b, size);
}

static box turned(box b, const journey *j)
{
    b = j->turn.mirror_x ? mirrored(b, false, j->drawn_on) : b;
    b = j->turn.mirror_y ? mirrored(b, true, j->drawn_on) : b;
    return j->turn.swap ? (box){b.y0, b.x0, b.y1, b.x1} : b;
}

moving_box box_travel(box start, const journey *j)
{
    moving_box b = {turned(start, j), 1};
    extent size = size_after_turn(j);
    for (const pixel_move *m = j->moves; m != j->end; size = size_after(m++, size)) {
        switch (m->type) {
        case MOVE_CROP:
            crop_box(&b, m);
            break;
        case MOVE_RESIZE:
            b.at = resized(b.at, size, m->size);
            break;
        case MOVE_FLIP:
            b.at = mirrored(b.at, m->vertical, size);
            break;
        case MOVE_WARP:
            warp_box(&b, &m->map, size);
            break;
        }
    }
    return b;
}

/* ---- Points ---------------------------------------------------------------------------------- */

/* A point is the number of a pixel, where a box's corner is an edge. */
static void mirror_point(moving_point *p, bool vertical, extent size)
{
    if (vertical)
        p->y = (float)(size.height - 1) - p->y;
    else
        p->x = (float)(size.width - 1) - p->x;
}

/* Only an edge that cuts the picture hides a point. */
static bool is_cut_off(float coordinate, int64_t start, int64_t kept, int64_t length)
{
    return (start > 0 && coordinate < (float)start) ||
           (start + kept < length && coordinate >= (float)(start + kept));
}

static void crop_point(moving_point *p, region part, extent size)
{
    p->is_gone |= is_cut_off(p->x, part.left, part.width, size.width) ||
                  is_cut_off(p->y, part.top, part.height, size.height);
    p->x -= (float)part.left;
    p->y -= (float)part.top;
}

moving_point point_travel(float x, float y, const journey *j)
{
    moving_point p = {x, y};
    if (j->turn.mirror_x)
        mirror_point(&p, false, j->drawn_on);
    if (j->turn.mirror_y)
        mirror_point(&p, true, j->drawn_on);
    p = j->turn.swap ? (moving_point){p.y, p.x} : p;
    extent size = size_after_turn(j);
    for (const pixel_move *m = j->moves; m != j->end; size = size_after(m++, size)) {
        switch (m->type) {
        case MOVE_CROP:
            crop_point(&p, m->crop.part, size);
            break;
        case MOVE_RESIZE:
            p.x *= ratio(m->size.width, size.width);
            p.y *= ratio(m->size.height, size.height);
            break;
        case MOVE_FLIP:
            mirror_point(&p, m->vertical, size);
            break;
        case MOVE_WARP:
            p.is_gone |= !warp_point(&m->map, &p.x, &p.y) || p.x < 0 || p.y < 0 ||
                         p.x >= (float)size.width || p.y >= (float)size.height;
            break;
        }
    }
    return p;
}

bool journey_mirrors(const journey *j)
{
    bool mirrors = j->turn.mirror_x ^ j->turn.mirror_y ^ j->turn.swap;
    for (const pixel_move *m = j->moves; m != j->end; m++)
        mirrors ^= m->type == MOVE_FLIP ||
                   (m->type == MOVE_WARP && m->map.xx * m->map.yy < m->map.xy * m->map.yx);
    return mirrors;
}
