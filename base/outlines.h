/* Filling polygons as pycocotools does, into the runs of STOKER_KIND_ENCODED_MASKS. It is here
 * because datasets draw the outlines that are in pixels, and pipelines those that are in fractions
 * of an image whose size only they learn. */
#ifndef STOKER_BASE_OUTLINES_H
#define STOKER_BASE_OUTLINES_H

#include "base/buffer.h"

/* pycocotools snaps corners to a grid of fifths of a pixel, so nothing finer matters. */
typedef struct grid_point {
    int32_t x, y;
} grid_point;

/* No coordinate may lie further from 0, in pixels. */
#define MAX_OUTLINE_REACH 1e8

static inline int32_t snap_to_grid(double pixels)
{
    return (int32_t)(5 * pixels + 0.5);
}

/* A zeroed one is ready. It keeps its memory from mask to mask. */
typedef struct mask_pen {
    int64_t width, height;
    buffer corners; /* the grid_points of the polygon in hand, for the caller to append */
    buffer crossings, stretches;
} mask_pen;

/* Empties `out`, and writes the head of a value with so many masks. */
stoker_status mask_pen_begin(mask_pen *pen, int64_t count, int64_t width, int64_t height,
                             buffer *out, stoker_error *err);
/* Adds the polygon in hand to the mask in hand, and empties `corners`. */
stoker_status mask_pen_fill(mask_pen *pen, stoker_error *err);
/* Appends the mask in hand, which is the union of its polygons, and starts another. */
stoker_status mask_pen_lift(mask_pen *pen, buffer *out, stoker_error *err);
void mask_pen_free(mask_pen *pen);

/* Under a frame that is `in_fractions`, a value of masks holds a polygon for each object: a
 * uint64_t count of corners, and then their x and y as doubles. This makes the usual value of it.
 */
stoker_status mask_pen_draw_fractions(mask_pen *pen, span polygons, int64_t width, int64_t height,
                                      buffer *out, stoker_error *err);

#endif
