#include "python/extension/own/call.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sample.h"
#include "base/sizes.h"

/* ---- The outputs ---- */

static bool read_type(const char *name, stoker_field *field)
{
    static const char *const kinds[] = {[STOKER_KIND_TEXT] = "text",
                                        [STOKER_KIND_BYTES] = "bytes",
                                        [STOKER_KIND_ENCODED_IMAGE] = "image",
                                        [STOKER_KIND_ENCODED_AUDIO] = "audio"};
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        if (kinds[kind] && strcmp(name, kinds[kind]) == 0)
            field->kind = (stoker_kind)kind;
    field->dtype = STOKER_UINT8;
    if (field->kind != STOKER_KIND_ARRAY)
        return true;
    for (field->dtype = STOKER_BOOL; stoker_dtype_size(field->dtype); field->dtype++)
        if (strcmp(stoker_dtype_name(field->dtype), name) == 0)
            return true;
    PyErr_Format(PyExc_ValueError, "a batch cannot hold the dtype '%s'", name);
    return false;
}

static bool read_classes(PyObject *tuple, stoker_field *field)
{
    if (!(field->class_count = PyTuple_Size(tuple)))
        return true;
    const char **names = calloc(field->class_count, sizeof *names);
    if (!(field->class_names = names))
        return PyErr_NoMemory();
    for (int64_t i = 0; i < field->class_count; i++)
        if (!(names[i] = PyBytes_AsString(PyTuple_GetItem(tuple, i))))
            return false;
    return true;
}

/* From (name, dtype, shape, classes, applies EXIF, rate). */
static bool read_output(PyObject *description, stoker_field *field)
{
    const char *type;
    PyObject *shape, *classes;
    int applies_exif, rate;
    field->struct_size = sizeof *field;
    if (!PyArg_ParseTuple(description, "ssO!O!pi", &field->name, &type, &PyTuple_Type, &shape,
                          &PyTuple_Type, &classes, &applies_exif, &rate))
        return false;
    if (PyTuple_Size(shape) >= STOKER_MAX_DIMS) {
        PyErr_Format(PyExc_ValueError, "'%s' has more than %d axes", field->name,
                     STOKER_MAX_DIMS - 1);
        return false;
    }
    field->ndim = (int)PyTuple_Size(shape);
    for (int i = 0; i < field->ndim; i++) {
        PyObject *axis = PyTuple_GetItem(shape, i);
        field->shape[i] = axis == Py_None ? STOKER_VARIABLE : PyLong_AsLongLong(axis);
    }
    if (PyErr_Occurred() || !read_type(type, field))
        return false;
    if (field->kind == STOKER_KIND_ENCODED_IMAGE && applies_exif)
        field->flags = STOKER_FIELD_APPLY_EXIF;
    if (field->kind == STOKER_KIND_ENCODED_AUDIO)
        field->flags = FIELD_RESAMPLED(rate);
    return read_classes(classes, field);
}

static bool read_outputs(own_call *call, PyObject *outputs)
{
    if (!(call->outputs = calloc(PyTuple_Size(outputs), sizeof *call->outputs)))
        return PyErr_NoMemory();
    call->output_count = (int)PyTuple_Size(outputs);
    for (int i = 0; i < call->output_count; i++)
        if (!read_output(PyTuple_GetItem(outputs, i), &call->outputs[i]))
            return false;
    return true;
}

bool own_call_add(own_call *call, PyObject *object, hook_state *hooks, stoker_config *config)
{
    *call = (own_call){object, hooks};
    int is_dataset;
    PyObject *description = PyObject_CallMethod(object, "describe", NULL), *details, *outputs;
    bool ok = description &&
              PyArg_ParseTuple(description, "pO!O!", &is_dataset, &PyTuple_Type, &details,
                               &PyTuple_Type, &outputs) &&
              read_outputs(call, outputs) &&
              (is_dataset ? own_dataset_add : own_step_add)(call, details, config);
    Py_XDECREF(description);
    return ok;
}

void own_call_free(own_call *call)
{
    for (int i = 0; i < call->output_count; i++)
        free((void *)call->outputs[i].class_names);
    free(call->outputs);
}

/* ---- Results ---- */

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
static stoker_status store(const own_call *call, PyObject *values, stoker_sample *sample,
                           stoker_error *err)
{
    for (int i = 0; i < call->output_count; i++) {
        Py_buffer view;
        PyObject *array = PyList_GetItem(values, i);
        void *room = NULL;
        if (array && PyObject_GetBuffer(array, &view, PyBUF_ND) == 0) {
            if ((room = room_for(&call->outputs[i], i, &view, sample)))
                memcpy(room, view.buf, (size_t)view.len);
            PyBuffer_Release(&view);
        }
        PyErr_Clear();
        if (!room)
            return stoker_fail(err, STOKER_ERROR_MEMORY, "no room for '%s'", call->outputs[i].name);
    }
    return STOKER_OK;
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

/* `apply` gives the values, None, or the user's failure. It raises only what should end the
 * caller's wait under `workers: 0`, such as KeyboardInterrupt. */
stoker_status own_call_finish(const own_call *call, PyObject *result, stoker_sample *sample,
                              stoker_error *err)
{
    stoker_status status = STOKER_OK;
    if (!result && stoker_sample_worker(sample)->done_fd < 0) {
        exception_hold(&call->hooks->held);
        status = stoker_fail(&sample->failure, STOKER_INTERRUPTED, "interrupted");
    } else if (!result) {
        PyErr_WriteUnraisable(call->object);
        status = stoker_fail(err, STOKER_ERROR_SYSTEM, "Python failed, and has printed why");
    } else if (result == Py_None) {
        sample->is_filtered = true;
    } else if (PyTuple_Check(result)) {
        status = pass_on_failure(result, err);
    } else {
        status = store(call, result, sample, err);
    }
    Py_XDECREF(result);
    return status;
}
