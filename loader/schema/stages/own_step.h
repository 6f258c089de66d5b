/* One use of a stoker_transform: a user's, or a built-in step for batches. */
#ifndef STOKER_LOADER_SCHEMA_STAGES_OWN_STEP_H
#define STOKER_LOADER_SCHEMA_STAGES_OWN_STEP_H

#include "base/config/value.h"

enum { MAX_FIELDS = 4096 };

typedef struct own_step {
    stoker_transform transform; /* its name is NULL until it has opened */
    void *state;
    const stoker_field *outputs; /* as it declared them; or NULL */
    int output_count;
} own_step;

/* Adds the transforms of the libraries under `plugins`, which may be NULL, to a list of them. */
stoker_status own_steps_load(const value *plugins, buffer *transforms, stoker_error *err);

/* `item` is the step as the config has it, and `inputs` ends with a NULL. */
stoker_status own_step_open(own_step *step, const stoker_transform *transform, const value *item,
                            const stoker_field *const *inputs, stoker_error *err);
void own_step_close(own_step *step); /* a zeroed one is fine */

/* Copies and checks one of a caller's array of fields. Without a name it gets `fallback`. */
stoker_status field_read(const stoker_field *fields, int index, const char *fallback,
                         stoker_field *field, stoker_error *err);

#endif
