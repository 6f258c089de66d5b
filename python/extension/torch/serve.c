#include "python/extension/torch/serve.h"

#include <malloc.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/system/clock.h"
#include "base/system/thread.h"
#include "python/extension/torch/region.h"
#include "workers/worker.h"

#define WATCH_INTERVAL (100 * MILLISECOND)

typedef struct task_object {
    PyObject base;
    task *task; /* NULL between tickets */
    PyObject *function;
    PyThreadState *state;
} task_object;

static PyTypeObject *task_type;

static bool is_running(const task_object *self)
{
    if (!self->task)
        PyErr_SetString(PyExc_RuntimeError, "the task is over");
    return self->task;
}

static PyObject *reserve(task_object *self, PyObject *number)
{
    size_t bytes = PyLong_AsSize_t(number);
    stoker_error err;
    if (PyErr_Occurred() || !is_running(self))
        return NULL;
    if (task_reserve(self->task, bytes, &err) != STOKER_OK)
        return PyErr_Format(PyExc_RuntimeError, "%s", err.message);
    return region_of_task(self->task);
}

static PyObject *attach(task_object *self, PyObject *file)
{
    int fd = PyObject_AsFileDescriptor(file);
    if (fd < 0 || !is_running(self))
        return NULL;
    if (!buffer_append(self->task->fds, &fd, sizeof fd))
        return PyErr_NoMemory();
    return PyLong_FromSize_t(self->task->fds->size / sizeof fd - 1);
}

static PyObject *keep_slot(task_object *self, PyObject *unused)
{
    (void)unused;
    if (!is_running(self))
        return NULL;
    self->task->slot_kept = true;
    Py_RETURN_NONE;
}

static bool call_function(task_object *self, task *t)
{
    char *data;
    Py_ssize_t size;
    self->task = t;
    PyObject *reply = PyObject_CallFunction(self->function, "Oy#", self, t->payload.data,
                                            (Py_ssize_t)t->payload.size);
    self->task = NULL;
    bool ok = reply && PyBytes_AsStringAndSize(reply, &data, &size) == 0 &&
              buffer_append(t->reply, data, (size_t)size);
    Py_XDECREF(reply);
    if (PyErr_Occurred())
        PyErr_WriteUnraisable(self->function);
    return ok;
}

static stoker_status run_task(void *user, task *t, stoker_error *err)
{
    task_object *self = user;
    PyEval_RestoreThread(self->state);
    bool ok = call_function(self, t);
    self->state = PyEval_SaveThread();
    return ok ? STOKER_OK
              : FAIL(err, STOKER_ERROR_WORKER, "a DataLoader worker could not reply; see stderr");
}

static PyObject *serve(PyObject *module, PyObject *args)
{
    (void)module;
    int channel_fd;
    PyObject *function;
    if (!PyArg_ParseTuple(args, "iO", &channel_fd, &function))
        return NULL;
    task_object *self = (task_object *)PyType_GenericAlloc(task_type, 0);
    if (!self)
        return NULL;
    self->function = function;
    self->state = PyEval_SaveThread();
    int status = worker_main(channel_fd, &(worker_body){.user = self, .run = run_task});
    PyEval_RestoreThread(self->state);
    Py_DECREF(self);
    return PyLong_FromLong(status);
}

static struct {
    pid_t trainer, parent; /* they differ under a fork server */
} watched;

/* A thread, since PR_SET_PDEATHSIG would fire when the trainer's thread that forked ends. */
static void *watch(void *unused)
{
    (void)unused;
    struct pollfd end = {.fd = -1, .events = POLLIN};
#ifdef SYS_pidfd_open
    end.fd = (int)syscall(SYS_pidfd_open, watched.trainer, 0);
#endif
    while (getppid() == watched.parent && (kill(watched.trainer, 0) == 0 || errno != ESRCH))
        if (poll_for(&end, 1, end.fd < 0 ? WATCH_INTERVAL : 10 * SECOND) > 0) {
            if (end.revents & POLLIN)
                break;
            end.fd = -1; /* the dataset closed it */
        }
    _exit(1);
}

static PyObject *watch_trainer(PyObject *module, PyObject *args)
{
    (void)module;
    pthread_t thread;
    stoker_error err;
    if (!PyArg_ParseTuple(args, "i", &watched.trainer))
        return NULL;
    watched.parent = getppid();
    if (thread_start(&thread, "stoker-watch", watch, NULL, &err) != STOKER_OK)
        return PyErr_Format(PyExc_RuntimeError, "%s", err.message);
    pthread_detach(thread);
    Py_RETURN_NONE;
}

/* A worker frees all of a batch's samples at once. Left to itself, glibc then gives the pages back,
 * and has them cleared and mapped again for the next batch. */
static PyObject *keep_heap(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
#ifdef M_TRIM_THRESHOLD
    if (mallopt(M_MMAP_THRESHOLD, 32 << 20)) /* the most that it would reach by itself */
        mallopt(M_TRIM_THRESHOLD, 512 << 20);
#endif
    Py_RETURN_NONE;
}

static PyMethodDef task_methods[] = {
    {"reserve", (PyCFunction)reserve, METH_O,
     "reserve(bytes) -> Region. Says how much of the slot is used, and enlarges it if need be."},
    {"attach", (PyCFunction)attach, METH_O,
     "attach(fd) -> its place among the reply's descriptors. Takes the descriptor."},
    {"keep_slot", (PyCFunction)keep_slot, METH_NOARGS, "Says that a Region outlives the task."},
    {0}};

static PyMethodDef functions[] = {
    {"serve", serve, METH_VARARGS,
     "serve(channel, function) -> exit status. Replies with function(task, payload)."},
    {"keep_heap", keep_heap, METH_NOARGS, "Has malloc keep freed memory for reuse."},
    {"watch_trainer", watch_trainer, METH_VARARGS, "Ends this process when that one has ended."},
    {0}};

int add_serving(PyObject *module)
{
    PyType_Slot slots[] = {{Py_tp_methods, task_methods}, {0}};
    PyType_Spec spec = {"stoker._native.Task", sizeof(task_object), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    task_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return task_type ? PyModule_AddFunctions(module, functions) : -1;
}
