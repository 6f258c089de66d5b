/* A user's Python in the workers: a step, or a dataset. stoker/_own/ is the other half. */
#ifndef PYTHON_OWN_CALL_H
#define PYTHON_OWN_CALL_H

#include "python/extension/hooks.h"

typedef struct own_call {
    PyObject *object; /* a stoker._own.call.Call, which owns all the names; borrowed */
    hook_state *hooks;
    stoker_field *outputs;
    int output_count;
} own_call;

/* Adds the object's step or dataset to the config; false with an exception. `call` must be zeroed,
 * and outlive the loader, as must `object`. */
bool own_call_add(own_call *call, PyObject *object, hook_state *hooks, stoker_config *config);
void own_call_free(own_call *call);

/* With the GIL. Takes what the object's `apply` gave, which is NULL if it raised, and fills the
 * sample from it. */
stoker_status own_call_finish(const own_call *call, PyObject *result, stoker_sample *sample,
                              stoker_error *err);

/* For own_call_add, in step.c and dataset.c. `details` is a tuple. */
bool own_step_add(own_call *call, PyObject *details, stoker_config *config);
bool own_dataset_add(own_call *call, PyObject *details, stoker_config *config);

#endif
