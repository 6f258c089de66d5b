/* Opening the image in a cell: a file, pixels, or a file that the pixel cache stands in for. */
#ifndef STOKER_TRANSFORMS_IMAGE_IMAGE_OPENER_H
#define STOKER_TRANSFORMS_IMAGE_IMAGE_OPENER_H

#include "transforms/image/codecs/image_input.h"

typedef struct image_opener {
    const stoker_field *field;
    int channels;
    decode_options decoding;
    bool wants_orientation;
} image_opener;

/* The opener must not move while the result is in use. */
cache_lookup opener_cache_lookup(image_opener *o);

stoker_status opener_open(const image_opener *o, const cell *input, image_input *opened,
                          stoker_error *err);

/* What the file's EXIF states, whether it is applied or not, since boxes may have been drawn on
 * the upright image. It is 0 unless it is wanted. */
int opener_orientation(const image_opener *o, const cell *input, const image_input *opened);

#endif
