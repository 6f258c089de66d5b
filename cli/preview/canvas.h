/* Drawing on one cell of a sheet. Whatever falls outside the cell is cut off. */
#ifndef STOKER_CLI_PREVIEW_CANVAS_H
#define STOKER_CLI_PREVIEW_CANVAS_H

#include <stoker.h>

typedef struct colour {
    uint8_t levels[3];
} colour;

typedef struct canvas {
    uint8_t *pixels; /* RGB */
    int64_t stride;  /* in bytes */
    int64_t width, height;
    int64_t enlarge, reduce; /* from the image's pixels to these */
} canvas;

/* A bright one, far from those of the numbers next to it. */
colour colour_for(int64_t number);

/* Lays a colour over a pixel, and lets half of that show. */
void canvas_tint(const canvas *c, int64_t x, int64_t y, colour ink);
void canvas_fill(const canvas *c, int64_t x, int64_t y, int64_t width, int64_t height, colour ink);

/* Whether it has a letter for each character. They are capitals, digits and a few marks. */
bool canvas_can_write(const char *text);
/* Writes on a plate above a point, moved into the cell if need be. */
void canvas_write(const canvas *c, int64_t x, int64_t y, const char *text, colour plate);

#endif
