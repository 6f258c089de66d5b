/* What a mask needs to know of the image that it follows. */
#ifndef STOKER_TRANSFORMS_IMAGE_IMAGE_PIPELINE_H
#define STOKER_TRANSFORMS_IMAGE_IMAGE_PIPELINE_H

#include "transforms/image/recipe.h"
#include "transforms/pipeline_type.h"

typedef struct image_pipeline {
    pipeline base;
    int channels; /* of the input */
    decode_options decoding;
    image_recipe recipe;
    workpiece work;

    /* Of the last run. Its choices follow from these two. */
    uint64_t seed;
    extent input_size;
} image_pipeline;

/* The pipeline for a field that has a leader. */
extern const pipeline_type mask_pipeline_type;

#endif
