#include "python/extension/config.h"

#include <string.h>

#include "loader/config/config.h"
#include "loader/config/part.h"
#include "python/extension/errors.h"
#include "python/extension/hooks.h"
#include "python/extension/objects.h"

typedef struct config_object {
    PyObject ob_base;
    stoker_config *config;
} config_object;

static PyTypeObject *config_type;

static stoker_config *config_of(PyObject *self)
{
    return ((config_object *)self)->config;
}

int config_from_object(PyObject *object, void *config)
{
    if (!Py_IS_TYPE(object, config_type)) {
        PyErr_SetString(PyExc_TypeError, "expected a Config");
        return 0;
    }
    *(stoker_config **)config = config_of(object);
    return 1;
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    const char *path = NULL;
    config_object *self;
    if (!PyArg_ParseTuple(args, "|y", &path) ||
        !(self = (config_object *)PyType_GenericAlloc(type, 0)))
        return NULL;
    stoker_error err;
    if ((path ? stoker_config_load(&self->config, path, &err)
              : stoker_config_new(&self->config, &err)) == STOKER_OK)
        return (PyObject *)self;
    Py_DECREF((PyObject *)self);
    return raise_error(&err);
}

static void dealloc(PyObject *self)
{
    stoker_config_free(config_of(self));
    object_free(self);
}

static PyObject *set(PyObject *self, PyObject *args)
{
    const char *key, *text;
    stoker_error err;
    if (!PyArg_ParseTuple(args, "sy", &key, &text))
        return NULL;
    return none_or_raise(stoker_config_set(config_of(self), key, text, &err), &err);
}

static PyObject *set_array(PyObject *self, PyObject *array, bool weights)
{
    Py_buffer view;
    stoker_error err;
    if (PyObject_GetBuffer(array, &view, PyBUF_SIMPLE) < 0)
        return NULL;
    int64_t count = view.len / (Py_ssize_t)sizeof(int64_t);
    stoker_status status = weights
                               ? stoker_config_set_weights(config_of(self), view.buf, count, &err)
                               : stoker_config_set_indices(config_of(self), view.buf, count, &err);
    PyBuffer_Release(&view);
    return none_or_raise(status, &err);
}

static PyObject *set_indices(PyObject *self, PyObject *array)
{
    return set_array(self, array, false);
}

static PyObject *set_weights(PyObject *self, PyObject *array)
{
    return set_array(self, array, true);
}

static PyObject *forget_arrays(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    buffer_free(&config_of(self)->indices);
    buffer_free(&config_of(self)->weights);
    Py_RETURN_NONE;
}

/* Keeps so many of a field's steps. Setting the list anew would lose where its paths start. */
static PyObject *cut_steps(PyObject *self, PyObject *args)
{
    const char *field;
    Py_ssize_t count;
    if (!PyArg_ParseTuple(args, "sn", &field, &count))
        return NULL;
    const value *entry = value_get(value_get(config_of(self)->root, "transforms"), field);
    value *steps = (value *)(value_get(entry, "steps") ? value_get(entry, "steps") : entry);
    while (steps && steps->type == VALUE_LIST && steps->count > (size_t)count)
        value_free(steps->items[--steps->count]);
    Py_RETURN_NONE;
}

/* Leaves one copy of a field, and of the other views and followers only those that it needs. */
static PyObject *single_out(PyObject *self, PyObject *args)
{
    const char *field;
    if (!PyArg_ParseTuple(args, "s", &field))
        return NULL;
    const value *transforms = value_get(config_of(self)->root, "transforms");
    for (size_t i = 0; transforms && transforms->type == VALUE_MAP && i < transforms->count; i++) {
        value *entry = transforms->items[i];
        const char *keep = strcmp(entry->key, field) == 0 ? "true" : "false";
        if ((value_get(entry, "from") || value_get(entry, "follow") || value_get(entry, "steps")) &&
            !(value_put(entry, "keep", value_new_beside(entry, VALUE_TEXT, keep)) &&
              value_put(entry, "count", value_new_beside(entry, VALUE_TEXT, "off"))))
            return PyErr_NoMemory();
    }
    Py_RETURN_NONE;
}

static PyObject *mark_as_whole(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    config_of(self)->is_whole = true;
    Py_RETURN_NONE;
}

static PyObject *apply_part(PyObject *self, PyObject *listener)
{
    hook_state state = {.listener = listener};
    stoker_config *config = config_of(self);
    stoker_error err;
    config->hooks = hooks_for(&state, false);
    stoker_status status = config_apply_part(config, &err);
    config->hooks = (stoker_hooks){0};
    return exception_resume(&state.held) ? NULL : none_or_raise(status, &err);
}

static PyObject *value_to_object(const value *v)
{
    if (v->type == VALUE_NULL || v->type == VALUE_TEXT)
        return v->type == VALUE_NULL ? Py_NewRef(Py_None) : message_to_str(v->text);
    bool is_map = v->type == VALUE_MAP;
    PyObject *result = is_map ? PyDict_New() : PyList_New(0);
    for (size_t i = 0; result && i < v->count; i++) {
        PyObject *item = value_to_object(v->items[i]);
        if (!item || (is_map ? PyDict_SetItemString(result, v->items[i]->key, item)
                             : PyList_Append(result, item)) < 0)
            Py_CLEAR(result);
        Py_XDECREF(item);
    }
    return result;
}

static PyObject *tree(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    return value_to_object(config_of(self)->root);
}

static PyMethodDef methods[] = {
    {"set", set, METH_VARARGS},
    {"set_indices", set_indices, METH_O},
    {"set_weights", set_weights, METH_O},
    {"forget_arrays", forget_arrays, METH_NOARGS},
    {"cut_steps", cut_steps, METH_VARARGS},
    {"single_out", single_out, METH_VARARGS},
    {"apply_part", apply_part, METH_O},
    {"tree", tree, METH_NOARGS},
    {"mark_as_whole", mark_as_whole, METH_NOARGS},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, create},
    {Py_tp_dealloc, dealloc},
    {Py_tp_methods, methods},
    {0},
};

int add_config_type(PyObject *module)
{
    static PyType_Spec spec = {"stoker._native.Config", sizeof(config_object), 0,
                               Py_TPFLAGS_DEFAULT, slots};
    return (config_type = add_type(module, &spec)) ? 0 : -1;
}
