/* mixup and cutmix, on the interface that users' batch steps get. */
#ifndef STOKER_TRANSFORMS_BATCH_MIXING_H
#define STOKER_TRANSFORMS_BATCH_MIXING_H

#include "transforms/step_list.h"

step_table mixing_steps;

/* As a transform's `open`, but reads the step from the config's `item`, and also fills `transform`.
 * Fails for a step of any other name. */
stoker_status mixing_open(const value *item, stoker_step *step, stoker_transform *transform,
                          stoker_error *err);

bool mixing_describe_steps(buffer *out);

#endif
