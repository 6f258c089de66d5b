/* Turning the entries of `transforms` into stages, and into the batch's fields. */
#ifndef STOKER_LOADER_SCHEMA_STAGES_ENTRY_PLANS_H
#define STOKER_LOADER_SCHEMA_STAGES_ENTRY_PLANS_H

#include "loader/schema/stages/stages.h"

/* The entries start from the stages' values from number `base` on. */
stoker_status entries_plan(stages *s, int base, const value *transforms, const buffer *own,
                           pipeline_options options, stoker_error *err);

#endif
