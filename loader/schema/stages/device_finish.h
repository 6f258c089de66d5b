/* `finish: device`: which fields the workers leave as 8-bit levels, for the GPU to finish.
 *
 * Such a field keeps its final shape, while its rows hold interleaved levels. That is why nothing
 * but the GPU may read it after its ending. */
#ifndef STOKER_LOADER_SCHEMA_STAGES_DEVICE_FINISH_H
#define STOKER_LOADER_SCHEMA_STAGES_DEVICE_FINISH_H

#include "loader/schema/stages/stages.h"

/* Once all steps and shapes are planned: gives each field that can be left its `ending`, and makes
 * it uint8. `why_not` gets the reason for the first that cannot, or else stays as it is. */
void device_finish_begin(stages *s, bool has_batch_steps, stoker_error *why_not);

/* Has the workers finish all fields again. */
void device_finish_undo(stages *s);

#endif
