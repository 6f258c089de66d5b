/* Planning stages. A chain is the run of them that makes one value out of another. */
#ifndef STOKER_LOADER_SCHEMA_STAGES_CHAINS_H
#define STOKER_LOADER_SCHEMA_STAGES_CHAINS_H

#include "loader/schema/stages/stages.h"

/* How far it has come. Begin one with its input, a `count` of 1, its seed and its name. */
typedef struct chain {
    int value, count; /* its outputs so far */
    uint64_t seed_branch;
    const char *name;
    int stage_count;
    pipeline *pipeline; /* its last */
} chain;

/* Takes over a pipeline, after a failure too. NULL is a lack of memory. */
stoker_status chain_adopt_pipeline(stages *s, chain *c, pipeline *p, bool follows,
                                   stoker_error *err);

/* Adds nothing if there is nothing to do. */
stoker_status chain_add_pipeline(stages *s, chain *c, step_list steps, pipeline_options options,
                                 stoker_error *err);

/* Each run of built-in steps is one pipeline, and only the first follows `options.follows`. An
 * empty run is one too, where it must decode. `own` is a list of stoker_transform. */
stoker_status chain_add_steps(stages *s, chain *c, step_list steps, const buffer *own,
                              pipeline_options options, stoker_error *err);

stoker_status chain_add_copy(stages *s, chain *c, stoker_error *err);

/* Stacks the values of `count` chains along a new first axis, and gives that as `whole`. */
stoker_status chains_stack(stages *s, const chain *copies, int count, chain *whole,
                           stoker_error *err);

#endif
