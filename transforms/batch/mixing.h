/* mixup and cutmix, on the interface that users' batch steps get. */
#ifndef STOKER_TRANSFORMS_BATCH_MIXING_H
#define STOKER_TRANSFORMS_BATCH_MIXING_H

#include "transforms/step_list.h"

step_table mixing_steps;

/* Whether one of a step's inputs has one shape in all rows of a batch, although that varies. */
typedef bool shape_test(const stoker_field *input);

/* As a transform's `open`, but reads the step from the config's `item`, and also fills `transform`.
 * Fails for a step of any other name. */
stoker_status mixing_open(const value *item, stoker_step *step, shape_test *goes_by_batch,
                          stoker_transform *transform, stoker_error *err);

bool mixing_describe_steps(buffer *out);

#endif
