/* The numbers that say how an image was framed, on which models such as SDXL are conditioned: its
 * original height and width, the top and left of the crop, and the result's height and width. */
#ifndef STOKER_TRANSFORMS_IMAGE_FRAMING_H
#define STOKER_TRANSFORMS_IMAGE_FRAMING_H

#include "transforms/image/ops/geometry.h"
#include "transforms/pipeline.h"

/* A pipeline that gives them as int64 [6], and ignores its input. `geometries` points to those of
 * the image's pipelines, in order, which have always just run. NULL when memory runs out. */
pipeline *framing_pipeline_new(const char *name, const geometry *const *geometries, size_t count);

#endif
