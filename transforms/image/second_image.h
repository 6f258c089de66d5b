/* An image that follows another, such as the target of a pair. Its own steps come afterwards. */
#ifndef STOKER_TRANSFORMS_IMAGE_SECOND_IMAGE_H
#define STOKER_TRANSFORMS_IMAGE_SECOND_IMAGE_H

#include "transforms/image/ops/geometry.h"
#include "transforms/pipeline.h"

/* Its size once it has followed an image that came out in this size, which may be unknown. */
extent second_image_size(const pipeline_options *options, extent first);

/* Moves a picture that has just begun as `options->follows` was moved. */
stoker_status second_image_follow(const pipeline_options *options, workpiece *work,
                                  stoker_error *err);

#endif
