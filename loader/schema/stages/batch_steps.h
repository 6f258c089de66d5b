/* The steps under `batch_transforms`: opening them, and running them on a filled slot. */
#ifndef STOKER_LOADER_SCHEMA_STAGES_BATCH_STEPS_H
#define STOKER_LOADER_SCHEMA_STAGES_BATCH_STEPS_H

#include "loader/schema/layout.h"
#include "loader/schema/stages/stages.h"
#include "workers/task.h"

/* Appends an own_step to `steps` for each item of `list`, which may be NULL, and their outputs to
 * the stages' fields. `own` is a list of stoker_transform, and `rows` the most in a batch. Close
 * them after a failure too. */
stoker_status batch_steps_open(buffer *steps, const value *list, const buffer *own, stages *s,
                               int64_t rows, stoker_error *err);
void batch_steps_close(buffer *steps);

/* One process's memory for running them. A zeroed one is empty. */
typedef struct drafter {
    buffer tensors, pointers, outputs;
} drafter;

typedef struct filled_batch {
    const stages *stages;
    const layout *layout;
    const task *task;      /* with the locations of ragged tensors in its reply */
    uint8_t *const *bases; /* for each fixed-shape field of the stages: its first row */
    int64_t rows, epoch;
    uint64_t seed;
    const stoker_field *values; /* of the stages, with their shapes in this batch */
} filled_batch;

stoker_status batch_steps_run(const buffer *steps, drafter *d, const filled_batch *batch,
                              stoker_error *err);
void drafter_free(drafter *d);

#endif
