/* A step's `size`: numbers, the shape of the batch's bucket, or a schedule of epochs. */
#ifndef STOKER_TRANSFORMS_IMAGE_STEPS_SIZES_H
#define STOKER_TRANSFORMS_IMAGE_STEPS_SIZES_H

#include "transforms/image/steps/image_step.h"

#define OTHER_SIZES "`bucket` for the shape of the batch's bucket, or {by_epoch: {0: size, ...}}"
// clang-format off
#define SIZE_OPTION \
    {"size", OPTION_VALUE, UNREAD(size), .required = true, \
     .help = "the side of a square, [height, width], " OTHER_SIZES}
// clang-format on

stoker_status configure_size(image_step *step, const step_options *options, stoker_error *err);
/* For a step to which one number means the shorter side, which may have a `max_size`. */
stoker_status configure_size_or_side(image_step *step, const step_options *options,
                                     stoker_error *err);
stoker_status predict_own_size(const image_step *step, extent *size, stoker_error *err);

/* Gives a step that is `sized_by` something its size. UNSETTLED makes that unknown again. */
void step_settle_size(image_step *step, size_terms terms);
#define UNSETTLED ((size_terms){-1, STOKER_VARIABLE, STOKER_VARIABLE})

/* As pipeline_next_change. */
int64_t step_next_change(const image_step *step, int64_t epoch);

#endif
