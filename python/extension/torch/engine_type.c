/* The engine is touched only with the GIL, so one thread may close it while another waits. */
#include "python/extension/torch/engine_type.h"

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "ipc/event.h"
#include "python/extension/torch/pipe_launcher.h"
#include "python/extension/torch/region.h"

/* Nothing tells the size of a batch beforehand, so slots start small and workers enlarge them. */
enum { FIRST_SLOT_SIZE = 256 << 10 };

#define STATUS_INTERVAL (250 * MILLISECOND)

typedef struct engine_object {
    PyObject base;
    engine *engine; /* NULL once closed */
    event woken;
} engine_object;

static PyObject *raise_failure(const stoker_error *err)
{
    return PyErr_Format(PyExc_RuntimeError, "%s", err->message);
}

static bool is_usable(const engine_object *self)
{
    if (self->engine && engine_is_ours(self->engine))
        return true;
    PyErr_SetString(PyExc_RuntimeError,
                    self->engine ? "a DataLoader's iterator works only in the process that made it"
                                 : "the DataLoader's workers have been shut down");
    return false;
}

static void ignore_restart(void *user, stoker_error *why)
{
    (void)user, (void)why;
}

static stoker_status open_engine(engine_object *self, engine_options *o, const int pipes[2],
                                 stoker_error *err)
{
    o->crew.status_interval = o->pin.status_interval = STATUS_INTERVAL;
    o->pin.mode = o->pin.device_index >= 0 ? PIN_AUTO : PIN_OFF;
    o->pin.never_stages = true; /* a tensor that stays on the host must become pageable */
    o->pin.local_ranks = 1;
    o->numa = PLACEMENT_OFF;
    o->slot_size = FIRST_SLOT_SIZE;
    o->memory_limit = INT64_MAX / 4;
    o->min_depth = o->max_depth;
    o->restarted = ignore_restart;
    TRY(event_open(&self->woken, err));
    launcher *l = pipe_launcher_new(pipes[0], pipes[1]);
    return l ? engine_open(&self->engine, o, l, err) : FAIL_MEMORY(err);
}

static PyObject *engine_object_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    static char *names[] = {"workers", "depth",    "max_restarts", "any_order",
                            "pin_for", "requests", "news",         NULL};
    engine_options o = {0};
    int max_restarts, any_order, pipes[2];
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "iiipiii", names, &o.crew.workers,
                                     &o.max_depth, &max_restarts, &any_order, &o.pin.device_index,
                                     &pipes[0], &pipes[1]))
        return NULL;
    o.crew.max_restarts = max_restarts;
    o.any_order = any_order;
    engine_object *self = (engine_object *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    stoker_error err;
    PyThreadState *state = PyEval_SaveThread();
    stoker_status status = open_engine(self, &o, pipes, &err);
    PyEval_RestoreThread(state);
    if (status == STOKER_OK)
        return &self->base;
    Py_DECREF(self);
    return raise_failure(&err);
}

static void close_engine(engine_object *self)
{
    engine *e = self->engine;
    if (!e || !engine_is_ours(e))
        return;
    self->engine = NULL;
    event_set(&self->woken);
    PyThreadState *state = PyEval_SaveThread();
    engine_close(e);
    PyEval_RestoreThread(state);
}

static PyObject *close_method(engine_object *self, PyObject *unused)
{
    (void)unused;
    close_engine(self);
    Py_RETURN_NONE;
}

static void engine_object_free(engine_object *self)
{
    PyTypeObject *type = Py_TYPE(&self->base);
    close_engine(self);
    event_close(&self->woken);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *submit(engine_object *self, PyObject *args)
{
    job_request request = {.items = 1, .grain = 1};
    Py_ssize_t size;
    stoker_error err;
    if (!PyArg_ParseTuple(args, "iy#", &request.worker, &request.payload.data, &size) ||
        !is_usable(self))
        return NULL;
    request.payload.size = (size_t)size;
    if (engine_submit(self->engine, &request, &err) != STOKER_OK)
        return raise_failure(&err);
    Py_RETURN_NONE;
}

static PyObject *list_descriptors(span fds)
{
    PyObject *list = PyList_New(0);
    for (int fd; list && span_read(&fds, &fd, sizeof fd);) {
        PyObject *number = PyLong_FromLong(fd);
        if (!number || PyList_Append(list, number) < 0)
            Py_CLEAR(list);
        Py_XDECREF(number);
    }
    return list;
}

static PyObject *describe_job(job *j)
{
    job_result result = job_get_result(j);
    if (result.error) {
        raise_failure(result.error);
        job_release(j, false);
        return NULL;
    }
    PyObject *region = region_of_job(j);
    return region ? Py_BuildValue("Ny#N", region, result.reply.data, (Py_ssize_t)result.reply.size,
                                  list_descriptors(result.fds))
                  : NULL;
}

/* False if it is time to go back to Python. */
static bool wait_for_news(engine_object *self, int64_t deadline)
{
    struct pollfd fds[] = {{engine_fd(self->engine), POLLIN, 0}, {self->woken.fd, POLLIN, 0}};
    int64_t left = deadline - clock_now();
    PyThreadState *state = PyEval_SaveThread();
    int ready = left > 0 ? poll_for(fds, COUNT_OF(fds), left) : 0;
    PyEval_RestoreThread(state);
    return ready > 0 && self->engine;
}

static PyObject *take(engine_object *self, PyObject *seconds)
{
    int64_t deadline = clock_now() + (int64_t)(PyFloat_AsDouble(seconds) * (double)SECOND);
    if (PyErr_Occurred() || !is_usable(self))
        return NULL;
    job *j;
    stoker_error err;
    stoker_status status;
    while ((status = engine_take(self->engine, false, &j, &err)) == STOKER_AGAIN)
        if (!wait_for_news(self, deadline))
            Py_RETURN_NONE;
    return status == STOKER_OK ? describe_job(j) : raise_failure(&err);
}

static PyObject *count_jobs(engine_object *self, PyObject *unused)
{
    (void)unused;
    engine_stats stats = self->engine ? engine_get_stats(self->engine) : (engine_stats){0};
    return Py_BuildValue("LL", (long long)stats.under_way, (long long)stats.taken);
}

static PyMethodDef methods[] = {
    {"submit", (PyCFunction)submit, METH_VARARGS, "submit(worker, payload)"},
    {"take", (PyCFunction)take, METH_O,
     "take(seconds) -> (region, reply, descriptors), or None if no job is over by then. The "
     "descriptors are closed with the region."},
    {"count_jobs", (PyCFunction)count_jobs, METH_NOARGS, "Those under way, and those still held."},
    {"close", (PyCFunction)close_method, METH_NOARGS, "Tells the workers to leave."},
    {0}};

int add_engine_type(PyObject *module)
{
    PyType_Slot slots[] = {{Py_tp_new, engine_object_new},
                           {Py_tp_dealloc, engine_object_free},
                           {Py_tp_methods, methods},
                           {0}};
    PyType_Spec spec = {"stoker._native.Engine", sizeof(engine_object), 0, Py_TPFLAGS_DEFAULT,
                        slots};
    PyObject *type = PyType_FromSpec(&spec);
    int status = type ? PyModule_AddType(module, (PyTypeObject *)type) : -1;
    Py_XDECREF(type);
    return status;
}
