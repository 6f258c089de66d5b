#include "python/extension/torch/region.h"

#include <structmember.h>

#include "base/system/fork_count.h"

typedef struct region {
    PyObject base;
    uint8_t *data;
    Py_ssize_t size;
    job *job;        /* either this, */
    segment *memory; /* or this */
    unsigned forks;
    PyObject *weak_references;
} region;

static PyTypeObject *region_type;

static region *region_new(uint8_t *data, size_t size)
{
    region *self = (region *)PyType_GenericAlloc(region_type, 0);
    if (self) {
        self->data = data;
        self->size = (Py_ssize_t)size;
        self->forks = fork_count();
    }
    return self;
}

PyObject *region_of_job(job *j)
{
    job_result result = job_get_result(j);
    region *self = region_new(result.data, result.bytes);
    if (self)
        self->job = j;
    else
        job_release(j, false);
    return (PyObject *)self;
}

PyObject *region_of_task(const task *t)
{
    region *self = region_new(t->data, t->size);
    if (self)
        self->memory = segment_retain(t->memory);
    return (PyObject *)self;
}

static void region_free(region *self)
{
    if (self->weak_references)
        PyObject_ClearWeakRefs(&self->base);
    if (self->job && job_is_ours(self->job)) {
        if (self->forks != fork_count()) /* a child may go on reading the batch */
            job_retire_slot(self->job);
        job_release(self->job, false);
    }
    segment_release(self->memory);
    PyObject_Free(self);
    Py_DECREF(region_type);
}

static int region_get_buffer(region *self, Py_buffer *view, int flags)
{
    return PyBuffer_FillInfo(view, &self->base, self->data, self->size, 0, flags);
}

static PyObject *region_unpin(region *self, PyObject *unused)
{
    (void)unused;
    stoker_error err;
    PyThreadState *state = PyEval_SaveThread();
    stoker_status status = self->job ? job_unpin_slots(self->job, &err) : STOKER_OK;
    PyEval_RestoreThread(state);
    if (status != STOKER_OK)
        return PyErr_Format(PyExc_RuntimeError, "%s", err.message);
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"unpin", (PyCFunction)region_unpin, METH_NOARGS, "Makes all its engine's slots pageable."},
    {0}};

_Static_assert(sizeof(uint8_t *) == sizeof(unsigned long), "an address is read as a number");

static PyMemberDef members[] = {
    {"address", T_ULONG, offsetof(region, data), READONLY, NULL},
    {"size", T_PYSSIZET, offsetof(region, size), READONLY, NULL},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(region, weak_references), READONLY, NULL},
    {0}};

int add_region_type(PyObject *module)
{
    PyType_Slot slots[] = {{Py_tp_dealloc, region_free},
                           {Py_bf_getbuffer, region_get_buffer},
                           {Py_tp_methods, methods},
                           {Py_tp_members, members},
                           {0}};
    PyType_Spec spec = {"stoker._native.Region", sizeof(region), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    region_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return region_type ? PyModule_AddType(module, region_type) : -1;
}
