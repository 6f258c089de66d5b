/* The sample that the dataset's callbacks fill. Its cells go on past the dataset's fields, through
 * all the values of the stages, and each has scratch memory behind it. */
#ifndef STOKER_LOADER_SCHEMA_INPUTS_H
#define STOKER_LOADER_SCHEMA_INPUTS_H

#include "base/sample.h"
#include "loader/schema/stages/stages.h"

typedef struct inputs {
    stoker_sample sample;
    int count;       /* of all cells */
    buffer *scratch; /* one for each */
} inputs;

/* Ragged cells start on scratch memory, and fixed ones nowhere. Close it after a failure too. */
stoker_status inputs_open(inputs *in, const stages *s, const stoker_worker_info *worker,
                          stoker_error *err);
void inputs_close(inputs *in);

/* Points one fixed cell, or all, at scratch memory. */
stoker_status inputs_use_scratch_for(inputs *in, int field, stoker_error *err);
stoker_status inputs_use_scratch(inputs *in, stoker_error *err);

/* Empties the ragged cells for the next sample. */
void inputs_begin(inputs *in, int64_t epoch, uint64_t seed);

/* Turns what a callback returned into STOKER_OK or a complete error. */
stoker_status inputs_check(inputs *in, stoker_status returned, const char *callback,
                           stoker_error *err);

#endif
