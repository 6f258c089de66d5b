/* An image field's list of steps, read and checked. */
#ifndef STOKER_TRANSFORMS_IMAGE_RECIPE_H
#define STOKER_TRANSFORMS_IMAGE_RECIPE_H

#include "transforms/image/steps/image_step.h"

typedef struct image_recipe {
    image_step *steps; /* all but normalize and output, which make `ending` */
    size_t step_count;
    int channels;        /* of the result */
    pixel_ending ending; /* its dtype may be uint8 */
    pixel_format format; /* what is written */
    bool has_random_size;
    double weight; /* of a choice of one_of */

    /* Of all its steps, and those of their choices. */
    unsigned sized_by;
    const char *lost_by; /* these two as in `geometry` */
    bool reflects;
} image_recipe;

/* `size` goes in as the input's and comes out as the result's, with
 * STOKER_VARIABLE for what is not known. Free the recipe after a failure too. */
stoker_status recipe_read(image_recipe *recipe, step_list steps, int channels, extent *size,
                          stoker_error *err);
void recipe_free(image_recipe *recipe);

/* As pipeline_ending and pipeline_leave_ending. */
ending_use recipe_ending_use(const image_recipe *recipe);
void recipe_leave_ending(image_recipe *recipe, bool leaves);

/* For steps that stand inside another: they have no ending. */
stoker_status recipe_read_part(image_recipe *recipe, step_list steps, int channels,
                               stoker_error *err);
stoker_status recipe_predict_part(const image_recipe *recipe, extent *size, stoker_error *err);

/* Give the steps their sizes under these terms. `size` is as for recipe_read. */
void recipe_set_terms(image_recipe *recipe, size_terms terms);
stoker_status recipe_settle(image_recipe *recipe, size_terms terms, extent *size,
                            stoker_error *err);

/* As pipeline_next_change. */
int64_t recipe_next_change(const image_recipe *recipe, int64_t epoch);

/* Turns an image's size into the result's, unless that is random; fails if a step cannot take it,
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
