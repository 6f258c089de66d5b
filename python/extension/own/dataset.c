/* A Python object as a dataset. */
#include <string.h>

#include "loader/config/config.h"
#include "python/extension/own/call.h"

static stoker_status fill(void *user, int64_t index, stoker_sample *sample, stoker_error *err)
{
    const own_call *call = user;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallMethod(call->object, "apply", "LK", (long long)index,
                                           (unsigned long long)stoker_sample_seed(sample));
    stoker_status status = own_call_finish(call, result, sample, err);
    PyGILState_Release(gil);
    return status;
}

/* `labels` gives bytes with an int64 for each sample, or None. */
static bool read_labels(void *user, int field, int64_t *labels)
{
    const own_call *call = user;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallMethod(call->object, "labels", "s", call->outputs[field].name);
    bool are_known = result && PyBytes_Check(result);
    if (are_known)
        memcpy(labels, PyBytes_AsString(result), (size_t)PyBytes_Size(result));
    if (!result)
        exception_hold(&call->hooks->held);
    Py_XDECREF(result);
    PyGILState_Release(gil);
    return are_known;
}

/* From (number, length, fingerprint). */
bool own_dataset_add(own_call *call, PyObject *details, stoker_config *config)
{
    long long number, length;
    unsigned long long fingerprint;
    if (!PyArg_ParseTuple(details, "LLK", &number, &length, &fingerprint))
        return false;
    given_dataset given = {number,
                           {sizeof given.dataset, call, call->outputs, call->output_count, length,
                            fill, .fingerprint = fingerprint},
                           read_labels};
    return buffer_append(&config->given, &given, sizeof given) || PyErr_NoMemory();
}
