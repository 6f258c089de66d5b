/* Where a PNG's unfiltered rows go. The canvas colours what lies in the wanted part, and passes
 * that on. Each pass of an interlaced file touches rows all over the part, so then it holds the
 * part. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_PNG_CANVAS_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_PNG_CANVAS_H

#include "transforms/image/codecs/png/colours.h"
#include "transforms/image/codecs/png/layout.h"

typedef struct png_canvas {
    png_layout layout;
    png_colours colours;
    region part;
    row_sink *sink;
    /* The rest is set by png_canvas_open. */
    picture held;
    uint8_t *row_room;
    int64_t rows_sent;
} png_canvas;

/* Some of a pass's rows, with at least their pixels up to the right of the part, and ROW_SLACK. */
typedef struct png_rows {
    const png_pass *pass;
    int64_t first, count;
    uint8_t *data;
    int64_t stride;
} png_rows;

/* Lays the canvas over `scratch`, and leaves `extra` bytes of that at `*room` for the caller. */
stoker_status png_canvas_open(png_canvas *canvas, buffer *scratch, size_t extra, uint8_t **room,
                              stoker_error *err);

/* Rows must come in the file's order. Those outside the part are passed over. */
void png_canvas_put(png_canvas *canvas, png_rows rows);

/* Pixels that never came are black. */
void png_canvas_finish(png_canvas *canvas);

#endif
