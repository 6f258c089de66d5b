/* A contact sheet of a batch's images, as a PNG file. */
#ifndef STOKER_CLI_PREVIEW_SHEET_H
#define STOKER_CLI_PREVIEW_SHEET_H

#include "cli/preview/overlay.h"

enum { SHEET_MAX_TILES = 64 };

/* One row's image, where it lies in the batch. */
typedef struct tile {
    const stoker_tensor *tensor;
    int64_t start; /* in elements, as are the strides */
    int64_t height, width, channels;
    int64_t y_stride, x_stride, channel_stride;
    bool holds_ids;
    int64_t row, count, next_stride; /* the row has so many images, so far apart */
    int64_t number;                  /* of this one among them */
} tile;

/* Whether its values are ids, each of which gets a colour of its own. */
bool tensor_holds_ids(const stoker_tensor *tensor);

/* Gives the row's first. False if its value has not the type or shape of an image or a mask. Three
 * axes are one image, unless the first is that of a view's `copies`. */
bool tile_find(const stoker_batch *batch, const stoker_tensor *tensor, int64_t copies, int64_t row,
               tile *out);

/* How many of `count` tiles stand side by side. */
int sheet_columns(const tile *tiles, int count);

stoker_status sheet_write(const char *path, const tile *tiles, int count, const overlay *over,
                          stoker_error *err);

#endif
