/* An image field's list of steps, read and checked. */
#ifndef STOKER_TRANSFORMS_IMAGE_RECIPE_H
#define STOKER_TRANSFORMS_IMAGE_RECIPE_H

#include "transforms/image/steps/image_step.h"

typedef struct image_recipe {
    image_step *steps; /* all but normalize and output, which make `format` */
    size_t step_count;
    int channels; /* of the result */
    pixel_format format;
    bool channels_first;
    unsigned sized_by; /* of all its steps */
} image_recipe;

/* `size` goes in as the input's and comes out as the result's, with
 * STOKER_VARIABLE for what is not known. Free the recipe after a failure too. */
stoker_status recipe_read(image_recipe *recipe, step_list steps, int channels, extent *size,
                          stoker_error *err);
void recipe_free(image_recipe *recipe);

/* Gives the steps their sizes under these terms. `size` is as for recipe_read. */
stoker_status recipe_settle(image_recipe *recipe, size_terms terms, extent *size,
                            stoker_error *err);

/* Turns an image's size into the result's, which is never random; fails if a step cannot take it,
 * or it is too large. */
stoker_status recipe_predict(const image_recipe *recipe, extent *size, stoker_error *err);

/* Applies the steps that work on 8-bit pixels. Each draws from a stream of its own, so its choices
 * do not depend on other steps' draws. */
stoker_status recipe_apply(const image_recipe *recipe, workpiece *work, uint64_t seed,
                           stoker_error *err);

/* Then writes the result to `out`, and applies the other steps there. */
stoker_status recipe_finish(const image_recipe *recipe, workpiece *work, uint64_t seed, void *out,
                            stoker_error *err);

/* The steps that work on pixels, and then normalize and output. */
step_table image_steps;

#endif
