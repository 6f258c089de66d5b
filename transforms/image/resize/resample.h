/* Crop, resize, flip, normalisation and layout in one pass, fed by the decoder a strip at a time so
 * that the pixels stay in the cache. Like Pillow it resizes across first, and rounds to 8 bits
 * before resizing down. */
#ifndef STOKER_TRANSFORMS_IMAGE_RESIZE_RESAMPLE_H
#define STOKER_TRANSFORMS_IMAGE_RESIZE_RESAMPLE_H

#include "transforms/image/codecs/image_input.h"
#include "transforms/image/resize/kernels.h"

typedef struct pixel_format {
    bool planar;              /* chw */
    bool may_bypass_cache;    /* nothing reads the output soon; false at first */
    value_format planes[RGB]; /* only the first, unless planar */
} pixel_format;

/* Channel c's level becomes level * scale[c] + bias[c]; both may be NULL for uint8. */
pixel_format pixel_format_make(stoker_dtype dtype, bool planar, int channels, const float *scale,
                               const float *bias);

typedef struct resample_target {
    uint8_t *data;
    int64_t row_stride, plane_stride; /* in bytes */
    const pixel_format *format;
} resample_target;

/* The part of a target that lies right of and below a pixel. */
resample_target target_from(resample_target whole, int channels, int64_t x, int64_t y);

/* Memory that is kept between images. Zero it and set `kernels`. */
typedef struct resampler {
    const image_kernels *kernels;
    tap_table across, down;
    buffer band;
    input_scratch scratch;
} resampler;

/* Writes x.size by y.size pixels, and reads only the part of the input that they depend on. */
stoker_status resample(resampler *r, const image_input *input, axis_map x, axis_map y,
                       resample_target target, stoker_error *err);

/* Writes what `resample` would of an image that is all one colour. */
stoker_status resample_colour(resampler *r, const uint8_t *colour, int channels, extent size,
                              resample_target target, stoker_error *err);

#endif
