/* Where a PNG's pixels lie in its inflated stream. An interlaced image is seven smaller ones,
 * called passes, one after the other. Any other image is a single pass. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_PNG_LAYOUT_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_PNG_LAYOUT_H

#include "base/sizes.h"
#include "transforms/image/picture.h"

enum { ADAM7_PASSES = 7 };

typedef struct png_pass {
    int left, top, step_x, step_y; /* which of the image's pixels it has */
    extent size;                   /* no rows if it has no columns */
    int64_t start;                 /* in the stream */
    int64_t stride;                /* a row and the byte before it, which names its filter */
} png_pass;

typedef struct png_layout {
    int pixel_bits;
    int pass_count;
    png_pass passes[ADAM7_PASSES];
    int64_t stream_size;
    int64_t row_size; /* of the whole image's rows, which no pass exceeds */
} png_layout;

png_layout png_layout_of(extent size, int pixel_bits, bool is_interlaced);

/* The pass's own pixels that fall in a part of the image. There may be none. */
region png_pass_share(const png_pass *pass, region part);

#endif
