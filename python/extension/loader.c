#include "python/extension/loader.h"

#include <stdlib.h>

#include "python/extension/config.h"
#include "python/extension/dataset_facts.h"
#include "python/extension/objects.h"
#include "python/extension/own/call.h"
#include "python/extension/reports.h"
#include "python/extension/small_tensors.h"
#include "python/extension/tensor.h"

typedef struct loader_object {
    PyObject ob_base;
    stoker_loader *loader; /* NULL once closed */
    bool busy;             /* inside a call that gives up the GIL or runs Python code */
    hook_state hooks;
    PyObject *call_objects; /* a tuple */
    own_call *calls;
} loader_object;

#define WITHOUT_GIL(call)                                                                          \
    do {                                                                                           \
        PyThreadState *thread = PyEval_SaveThread();                                               \
        call;                                                                                      \
        PyEval_RestoreThread(thread);                                                              \
    } while (0)

static void close_now(loader_object *self)
{
    stoker_loader *loader = self->loader;
    self->loader = NULL;
    if (loader)
        WITHOUT_GIL(stoker_close(loader));
}

/* These two give NULL with an exception. */
static stoker_loader *to_read(PyObject *object)
{
    loader_object *self = (loader_object *)object;
    if (!self->loader)
        PyErr_SetString(PyExc_ValueError, "the loader is closed");
    return self->loader;
}

static stoker_loader *to_move(PyObject *object)
{
    if (!((loader_object *)object)->busy)
        return to_read(object);
    PyErr_SetString(PyExc_RuntimeError, "the loader cannot be moved while it waits for a batch");
    return NULL;
}

static bool open_loader(loader_object *self, stoker_config *config)
{
    Py_ssize_t count = PyTuple_Size(self->call_objects);
    if (!(self->calls = calloc(count + 1, sizeof *self->calls)))
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++)
        if (!own_call_add(&self->calls[i], PyTuple_GetItem(self->call_objects, i), &self->hooks,
                          config))
            return false;
    stoker_error err;
    stoker_hooks hooks = hooks_for(&self->hooks, count > 0);
    stoker_status status = stoker_config_set_hooks(config, &hooks, &err);
    if (status == STOKER_OK)
        WITHOUT_GIL(status = stoker_open(&self->loader, config, &err));
    return !exception_resume(&self->hooks.held) && (status == STOKER_OK || raise_error(&err));
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    stoker_config *config;
    PyObject *listener, *calls;
    loader_object *self;
    if (!PyArg_ParseTuple(args, "O&OO!", config_from_object, &config, &listener, &PyTuple_Type,
                          &calls) ||
        !(self = (loader_object *)PyType_GenericAlloc(type, 0)))
        return NULL;
    self->hooks.listener = Py_NewRef(listener);
    self->call_objects = Py_NewRef(calls);
    if (!open_loader(self, config))
        Py_CLEAR(self);
    return (PyObject *)self;
}

/* A user's function may hold the loader. Such a cycle is broken elsewhere, so there is no clear. */
static int traverse(PyObject *object, visitproc visit, void *arg)
{
    loader_object *self = (loader_object *)object;
    Py_VISIT(Py_TYPE(object));
    Py_VISIT(self->hooks.listener);
    Py_VISIT(self->call_objects);
    return 0;
}

static void dealloc(PyObject *object)
{
    loader_object *self = (loader_object *)object;
    PyObject_GC_UnTrack(object);
    close_now(self);
    for (Py_ssize_t i = 0; self->calls && i < PyTuple_Size(self->call_objects); i++)
        own_call_free(&self->calls[i]);
    free(self->calls);
    Py_XDECREF(self->hooks.held.type);
    Py_XDECREF(self->hooks.held.value);
    Py_XDECREF(self->hooks.held.traceback);
    Py_DECREF(self->hooks.listener);
    Py_DECREF(self->call_objects);
    object_free(object);
}

/* While a call is under way, that call closes the loader as it ends. */
static PyObject *close_loader(PyObject *object, PyObject *Py_UNUSED(nothing))
{
    loader_object *self = (loader_object *)object;
    self->hooks.closing = true;
    if (!self->busy)
        close_now(self);
    return Py_NewRef(Py_None);
}

static stoker_status wait_for_batch(loader_object *self, stoker_batch **batch, stoker_error *err)
{
    self->busy = true;
    /* A batch that is ready is taken with the GIL held: winning that back can take milliseconds. */
    stoker_status status = stoker_get_info(self->loader)->workers > 0
                               ? stoker_try_next(self->loader, batch, err)
                               : STOKER_AGAIN;
    if (status == STOKER_AGAIN)
        WITHOUT_GIL(status = stoker_next(self->loader, batch, err));
    self->busy = false;
    if (self->hooks.closing)
        close_now(self);
    return status;
}

static PyObject *hand_over(stoker_batch *batch)
{
    PyObject *parts = batch_to_tuple(batch);
    if (parts)
        copy_small_tensors(PyTuple_GetItem(parts, 0));
    return parts;
}

/* None at an epoch's end. If a callback raised and a batch came all the same, the exception waits
 * for the next call, so that nothing is lost. */
static PyObject *next_batch(PyObject *object, PyObject *Py_UNUSED(nothing))
{
    loader_object *self = (loader_object *)object;
    stoker_batch *batch;
    stoker_error err;
    stoker_status status = STOKER_INTERRUPTED;
    while (status == STOKER_INTERRUPTED) {
        if (exception_resume(&self->hooks.held) || !to_move(object))
            return NULL;
        status = wait_for_batch(self, &batch, &err);
    }
    if (status == STOKER_OK)
        return hand_over(batch);
    if (status != STOKER_END)
        return raise_error(&err);
    return exception_resume(&self->hooks.held) ? NULL : Py_NewRef(Py_None);
}

static PyObject *seek(PyObject *self, PyObject *args)
{
    long long epoch, step;
    stoker_loader *loader;
    stoker_error err;
    if (!PyArg_ParseTuple(args, "LL", &epoch, &step) || !(loader = to_move(self)))
        return NULL;
    return none_or_raise(stoker_seek(loader, epoch, step, &err), &err);
}

static PyObject *set_indices(PyObject *self, PyObject *array)
{
    Py_buffer view;
    stoker_error err;
    if (PyObject_GetBuffer(array, &view, PyBUF_SIMPLE) < 0)
        return NULL;
    int64_t count = view.len / (Py_ssize_t)sizeof(int64_t);
    stoker_loader *loader = to_move(self);
    PyObject *result =
        loader ? none_or_raise(stoker_set_indices(loader, view.buf, count, &err), &err) : NULL;
    PyBuffer_Release(&view);
    return result;
}

static PyObject *set_batch_size(PyObject *self, PyObject *number)
{
    long long size;
    stoker_loader *loader;
    stoker_error err;
    if (!PyArg_Parse(number, "L", &size) || !(loader = to_move(self)))
        return NULL;
    return none_or_raise(stoker_set_batch_size(loader, size, &err), &err);
}

static PyObject *save_state(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    stoker_loader *loader = to_read(self);
    stoker_error err;
    size_t size = 0;
    if (!loader)
        return NULL;
    stoker_state_save(loader, NULL, 0, &size, &err);
    if (size == 0)
        return raise_error(&err);
    char *text = malloc(size + 1);
    if (!text)
        return PyErr_NoMemory();
    PyObject *result = stoker_state_save(loader, text, size + 1, NULL, &err) == STOKER_OK
                           ? PyBytes_FromString(text)
                           : raise_error(&err);
    free(text);
    return result;
}

static PyObject *load_state(PyObject *self, PyObject *args)
{
    const char *text;
    Py_ssize_t size;
    stoker_loader *loader;
    stoker_error err;
    if (!PyArg_ParseTuple(args, "y#", &text, &size) || !(loader = to_move(self)))
        return NULL;
    return none_or_raise(stoker_state_load(loader, text, (size_t)size, &err), &err);
}

static PyObject *use_state_file(PyObject *object, PyObject *path, bool save)
{
    loader_object *self = (loader_object *)object;
    const char *name;
    stoker_loader *loader;
    if (!PyArg_Parse(path, "y", &name) || !(loader = save ? to_read(object) : to_move(object)))
        return NULL;
    stoker_error err;
    stoker_status status;
    bool was_busy = self->busy;
    self->busy = true;
    WITHOUT_GIL(status =
                    (save ? stoker_state_save_file : stoker_state_load_file)(loader, name, &err));
    self->busy = was_busy;
    return none_or_raise(status, &err);
}

static PyObject *save_state_file(PyObject *self, PyObject *path)
{
    return use_state_file(self, path, true);
}

static PyObject *load_state_file(PyObject *self, PyObject *path)
{
    return use_state_file(self, path, false);
}

static PyObject *length(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    stoker_loader *loader = to_read(self);
    return loader ? PyLong_FromLongLong(stoker_length(loader)) : NULL;
}

static PyObject *info(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    stoker_loader *loader = to_read(self);
    return loader ? report_info(loader) : NULL;
}

static PyObject *stats(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    stoker_loader *loader = to_read(self);
    return loader ? report_stats(loader) : NULL;
}

static PyObject *begin_report(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    stoker_loader *loader = to_read(self);
    if (!loader)
        return NULL;
    stoker_begin_report(loader);
    return Py_NewRef(Py_None);
}

static PyObject *report(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    stoker_loader *loader = to_read(self);
    return loader ? report_figures(loader) : NULL;
}

static PyObject *sources(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    stoker_loader *loader = to_read(self);
    return loader ? report_sources(loader) : NULL;
}

static PyObject *schema(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    stoker_loader *loader = to_read(self);
    return loader ? report_schema(loader) : NULL;
}

static PyObject *class_names(PyObject *self, PyObject *field)
{
    const char *name;
    stoker_loader *loader;
    if (!PyArg_Parse(field, "s", &name) || !(loader = to_read(self)))
        return NULL;
    return report_class_names(loader, name);
}

static PyObject *classes(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    stoker_loader *loader = to_read(self);
    return loader ? dataset_classes(loader) : NULL;
}

static PyObject *labels(PyObject *object, PyObject *Py_UNUSED(nothing))
{
    loader_object *self = (loader_object *)object;
    if (!to_move(object))
        return NULL;
    self->busy = true;
    PyObject *result = dataset_labels(self->loader);
    self->busy = false;
    if (exception_resume(&self->hooks.held))
        Py_CLEAR(result);
    return result;
}

static PyObject *names(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    stoker_loader *loader = to_read(self);
    return loader ? dataset_names(loader) : NULL;
}

static PyObject *worker_pid(PyObject *self, PyObject *worker)
{
    int id;
    stoker_loader *loader;
    if (!PyArg_Parse(worker, "i", &id) || !(loader = to_read(self)))
        return NULL;
    return PyLong_FromLong(stoker_worker_pid(loader, id));
}

static PyMethodDef methods[] = {
    {"close", close_loader, METH_NOARGS},
    {"next", next_batch, METH_NOARGS},
    {"seek", seek, METH_VARARGS},
    {"set_indices", set_indices, METH_O},
    {"set_batch_size", set_batch_size, METH_O},
    {"sources", sources, METH_NOARGS},
    {"save_state", save_state, METH_NOARGS},
    {"load_state", load_state, METH_VARARGS},
    {"save_state_file", save_state_file, METH_O},
    {"load_state_file", load_state_file, METH_O},
    {"length", length, METH_NOARGS},
    {"info", info, METH_NOARGS},
    {"stats", stats, METH_NOARGS},
    {"begin_report", begin_report, METH_NOARGS},
    {"report", report, METH_NOARGS},
    {"schema", schema, METH_NOARGS},
    {"class_names", class_names, METH_O},
    {"dataset_classes", classes, METH_NOARGS},
    {"dataset_labels", labels, METH_NOARGS},
    {"dataset_names", names, METH_NOARGS},
    {"worker_pid", worker_pid, METH_O},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, create},
    {Py_tp_traverse, traverse},
    {Py_tp_dealloc, dealloc},
    {Py_tp_methods, methods},
    {0},
};

int add_loader_type(PyObject *module)
{
    static PyType_Spec spec = {"stoker._native.Loader", sizeof(loader_object), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC, slots};
    return add_type(module, &spec) ? 0 : -1;
}
