#include "python/extension/map_step.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "python/extension/objects.h"

static bool read_type(const char *name, stoker_field *field)
{
    field->kind = strcmp(name, "text") == 0    ? STOKER_KIND_TEXT
                  : strcmp(name, "bytes") == 0 ? STOKER_KIND_BYTES
                                               : STOKER_KIND_ARRAY;
    field->dtype = STOKER_UINT8;
    if (field->kind != STOKER_KIND_ARRAY)
        return true;
    for (field->dtype = STOKER_BOOL; stoker_dtype_size(field->dtype); field->dtype++)
        if (strcmp(stoker_dtype_name(field->dtype), name) == 0)
            return true;
    PyErr_Format(PyExc_ValueError, "map: a batch cannot hold the dtype '%s'", name);
    return false;
}

/* From (name, dtype, shape). */
static bool read_output(PyObject *description, stoker_field *field)
{
    const char *type;
    PyObject *shape;
    field->struct_size = sizeof *field;
    if (!PyArg_ParseTuple(description, "ssO!", &field->name, &type, &PyTuple_Type, &shape))
        return false;
    if (PyTuple_Size(shape) >= STOKER_MAX_DIMS) {
        PyErr_Format(PyExc_ValueError, "map: '%s' has more than %d axes", field->name,
                     STOKER_MAX_DIMS - 1);
        return false;
    }
    field->ndim = (int)PyTuple_Size(shape);
    for (int i = 0; i < field->ndim; i++) {
        PyObject *axis = PyTuple_GetItem(shape, i);
        field->shape[i] = axis == Py_None ? STOKER_VARIABLE : PyLong_AsLongLong(axis);
    }
    return !PyErr_Occurred() && read_type(type, field);
}

static stoker_status open_step(void *user, stoker_step *use, stoker_error *Py_UNUSED(err))
{
    const map_step *step = user;
    use->outputs = step->outputs;
    use->output_count = step->output_count;
    return STOKER_OK;
}

static void *room_for(const stoker_field *field, int index, const Py_buffer *view,
                      stoker_sample *sample)
{
    int64_t shape[STOKER_MAX_DIMS];
    bool varies = false;
    size_t bytes = stoker_dtype_size(field->dtype);
    for (int i = 0; i < field->ndim && i < view->ndim; i++) {
        varies = varies || field->shape[i] == STOKER_VARIABLE;
        shape[i] = field->shape[i] == STOKER_VARIABLE ? view->shape[i] : field->shape[i];
        bytes *= (size_t)shape[i];
    }
    if (view->ndim != field->ndim || (size_t)view->len != bytes)
        return NULL;
    return varies ? stoker_sample_reserve_shape(sample, index, shape)
                  : stoker_sample_data(sample, index);
}

/* `values` has an array for each output, which the Python half has made to fit. */
static stoker_status store(const map_step *step, PyObject *values, stoker_sample *sample,
                           stoker_error *err)
{
    for (int i = 0; i < step->output_count; i++) {
        Py_buffer view;
        PyObject *array = PyList_GetItem(values, i);
        void *room = NULL;
        if (array && PyObject_GetBuffer(array, &view, PyBUF_ND) == 0) {
            if ((room = room_for(&step->outputs[i], i, &view, sample)))
                memcpy(room, view.buf, (size_t)view.len);
            PyBuffer_Release(&view);
        }
        PyErr_Clear();
        if (!room)
            return stoker_fail(err, STOKER_ERROR_MEMORY, "no room for '%s'", step->outputs[i].name);
    }
    return STOKER_OK;
}

static PyObject *call(const map_step *step, const stoker_tensor *input, stoker_sample *output)
{
    const char *type =
        input->kind == STOKER_KIND_BYTES ? "bytes" : type_name(input->dtype, input->kind);
    return PyObject_CallMethod(step->object, "apply", "NsNK",
                               PyByteArray_FromStringAndSize(input->data, (Py_ssize_t)input->bytes),
                               type, shape_to_tuple(input->shape, input->ndim),
                               (unsigned long long)stoker_sample_seed(output));
}

/* From (errno, message). A lack of resources is no bad sample. */
static stoker_status pass_on_failure(PyObject *failure, stoker_error *err)
{
    int number = (int)PyLong_AsLong(PyTuple_GetItem(failure, 0));
    stoker_status status =
        number == EAGAIN ? STOKER_ERROR_SYSTEM : status_for_errno(number, STOKER_ERROR_DATA);
    stoker_fail(err, status, "%s", PyBytes_AsString(PyTuple_GetItem(failure, 1)));
    err->system_errno = number;
    return status;
}

/* `apply` gives the values, or the function's failure. It raises only what should end
 * the caller's wait under `workers: 0`, such as KeyboardInterrupt. */
static stoker_status apply(void *state, const stoker_tensor *input, stoker_sample *output,
                           stoker_error *err)
{
    const map_step *step = state;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = call(step, input, output);
    stoker_status status = STOKER_INTERRUPTED;
    if (!result && stoker_sample_worker(output)->done_fd < 0) {
        exception_hold(&step->hooks->held);
    } else if (!result) {
        PyErr_WriteUnraisable(step->object);
        status = stoker_fail(err, STOKER_ERROR_SYSTEM, "map failed, and has printed why");
    } else if (PyTuple_Check(result)) {
        status = pass_on_failure(result, err);
    } else {
        status = store(step, result, output, err);
    }
    Py_XDECREF(result);
    PyGILState_Release(gil);
    return status;
}

static bool read_outputs(map_step *step, PyObject *outputs)
{
    step->output_count = (int)PyTuple_Size(outputs);
    if (!(step->outputs = calloc(step->output_count, sizeof *step->outputs)))
        return PyErr_NoMemory();
    for (int i = 0; i < step->output_count; i++)
        if (!read_output(PyTuple_GetItem(outputs, i), &step->outputs[i]))
            return false;
    return true;
}

bool map_step_add(map_step *step, PyObject *object, hook_state *hooks, stoker_config *config)
{
    stoker_transform transform = {sizeof transform, step, .open = open_step,
                                  .apply_to_sample = apply};
    step->object = object;
    step->hooks = hooks;
    PyObject *description = PyObject_GetAttrString(object, "description"), *outputs;
    bool ok = description &&
              PyArg_ParseTuple(description, "sO!", &transform.name, &PyTuple_Type, &outputs) &&
              read_outputs(step, outputs);
    Py_XDECREF(description);
    stoker_error err;
    return ok && (stoker_config_add_transform(config, &transform, &err) == STOKER_OK ||
                  raise_error(&err));
}

void map_step_free(map_step *step)
{
    free(step->outputs);
}
