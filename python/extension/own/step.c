/* A Python function as a step of one field, or of the whole sample. */
#include "base/sample.h"
#include "loader/config/config.h"
#include "python/extension/objects.h"
#include "python/extension/own/call.h"

static stoker_status open_step(void *user, stoker_step *use, stoker_error *Py_UNUSED(err))
{
    const own_call *call = user;
    use->outputs = call->outputs;
    use->output_count = call->output_count;
    return STOKER_OK;
}

/* As (name, data, dtype, shape). */
static PyObject *input_to_tuple(const stoker_tensor *input)
{
    bool is_bytes =
        input->kind != STOKER_KIND_TEXT && kind_of(&(stoker_field){.kind = input->kind})->is_bytes;
    return Py_BuildValue("sNsN", input->name,
                         PyByteArray_FromStringAndSize(input->data, (Py_ssize_t)input->bytes),
                         is_bytes ? "bytes" : type_name(input->dtype, input->kind),
                         shape_to_tuple(input->shape, input->ndim));
}

static stoker_status apply(const own_call *call, const stoker_tensor *inputs, int count,
                           stoker_sample *output, stoker_error *err)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *given = PyTuple_New(count);
    for (int i = 0; given && i < count; i++)
        tuple_fill(&given, i, input_to_tuple(&inputs[i]));
    PyObject *result = PyObject_CallMethod(call->object, "apply", "NK", given,
                                           (unsigned long long)stoker_sample_seed(output));
    stoker_status status = own_call_finish(call, result, output, err);
    PyGILState_Release(gil);
    return status;
}

static stoker_status apply_to_field(void *call, const stoker_tensor *input, stoker_sample *output,
                                    stoker_error *err)
{
    return apply(call, input, 1, output, err);
}

static stoker_status apply_to_all(void *call, const stoker_tensor *inputs, stoker_sample *output,
                                  stoker_error *err)
{
    int count = 0;
    while (inputs[count].name)
        count++;
    return apply(call, inputs, count, output, err);
}

/* From (name, takes the whole sample, comes first, keeps places). */
bool own_step_add(own_call *call, PyObject *details, stoker_config *config)
{
    const char *name;
    int is_whole, is_first, keeps_places;
    if (!PyArg_ParseTuple(details, "sppp", &name, &is_whole, &is_first, &keeps_places))
        return false;
    stoker_transform transform = {sizeof transform,
                                  call,
                                  name,
                                  open_step,
                                  is_whole ? apply_to_all : apply_to_field,
                                  .keeps_places = keeps_places};
    if (is_whole)
        config->sample_step = (sample_step_choice){name, is_first};
    stoker_error err;
    return stoker_config_add_transform(config, &transform, &err) == STOKER_OK || raise_error(&err);
}
