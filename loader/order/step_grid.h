/* Where each numbered step begins in the order that all ranks share.
 *
 * A run that never changes its batches takes the same amount in every step. After resuming with
 * other ranks or another batch size, the steps count on from where the state stood: the anchor. */
#ifndef STOKER_LOADER_ORDER_STEP_GRID_H
#define STOKER_LOADER_ORDER_STEP_GRID_H

#include <jansson.h>

#include "loader/config/settings.h"

enum { MAX_EPOCH = INT32_MAX };

#define MAX_POSITION (INT64_MAX / 4)

/* The start of a step. Amounts are samples, or the groups of `bucket` and `pack`, of all ranks. */
typedef struct step_start {
    int64_t epoch, step;
    int64_t taken;  /* by the epoch's earlier steps */
    int64_t origin; /* under epoch_steps: what earlier epochs took */
} step_start;

typedef struct step_grid {
    int64_t step_size;
    int64_t epoch_steps; /* or 0 */
    bool drops_tail;
    step_start anchor;
    bool was_resized; /* so that step numbers no longer follow from the amounts */
} step_grid;

stoker_status step_grid_open(step_grid *g, const settings *s, int64_t step_size, stoker_error *err);

/* From `at` on, steps have another size. A failure changes nothing. */
stoker_status step_grid_resize(step_grid *g, const settings *s, int64_t step_size, step_start at,
                               stoker_error *err);

/* Adds to a state's place what step_grid_resume needs besides the `step`. */
bool step_grid_save(const step_grid *g, json_t *place);

/* The steps of an epoch that holds `amount`. */
int64_t step_grid_count(const step_grid *g, int64_t epoch, int64_t amount);

step_start step_grid_next_epoch(const step_grid *g, step_start end);

/* Finds a step, which may lie past the epoch's end. Going back before the anchor moves that to the
 * start of the epoch or of the run, so work on a copy until the seek is sure to succeed. */
stoker_status step_grid_seek(step_grid *g, int64_t epoch, int64_t step, step_start *out,
                             stoker_error *err);

/* Sets the step of a saved state's `at`, and makes it the anchor. Without epoch_steps, an epoch
 * that has ended must have taken its dropped tail too. */
void step_grid_resume(step_grid *g, const json_t *saved, bool ended, const stoker_hooks *hooks,
                      step_start *at);

#endif
