/* Which input pixels make each output pixel along one axis, and with what weights. */
#ifndef STOKER_TRANSFORMS_IMAGE_RESIZE_TAPS_H
#define STOKER_TRANSFORMS_IMAGE_RESIZE_TAPS_H

#include "base/buffer.h"

enum {
    WEIGHT_BITS = 14, /* one output's weights add up to exactly 1 << WEIGHT_BITS */
    TAP_BLOCK = 16    /* tables repeat their last output up to a multiple of this many */
};

/* Pillow's filters. All but the nearest are antialiased: they widen when the image shrinks. Warps
 * do not take Lanczos. */
typedef enum interpolation { BILINEAR, BICUBIC, NEAREST, LANCZOS } interpolation;

/* A crop, a resize, another crop and a flip, in that order. The two crops differ: the filter reads
 * across the edge of the second, and not of the first. */
typedef struct axis_map {
    int64_t offset, length; /* the part of the input */
    int64_t scaled;         /* its length after resizing */
    int64_t start, size;    /* the part of that which comes out */
    bool flipped;
    interpolation filter;
    /* The input's pixels are 1 << halvings of those that `offset` and `length` count. Unless it is
     * 0, the filter is not the nearest, and the output's pixels are no smaller than the input's. */
    int halvings;
} axis_map;

typedef struct tap_table {
    int64_t input_start, input_size; /* the only input pixels that count */
    int64_t outputs;
    bool copies; /* the outputs are just those pixels, in their order */
    /* Even, and the same for all outputs. They stay inside `input_size`, except for one tap of
     * weight 0 where all of an odd number of pixels count. */
    int64_t taps;
    int32_t *first;   /* for each output: its first tap's pixel, from `input_start` */
    int16_t *weights; /* for each output: `taps` of them */
    buffer memory;
    buffer plan; /* the same in the form that some kernels want; see `plan_across` */
} tap_table;

/* Fills in `first` and `weights`. See weights.h. */
typedef void weigh_fn(tap_table *table, axis_map map);

/* False when memory runs out. Bicubic and Lanczos weights can be negative. */
bool tap_table_build(tap_table *table, axis_map map, weigh_fn *weigh);

#endif
