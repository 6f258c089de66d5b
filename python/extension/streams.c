#include "python/extension/streams.h"

#include <stdlib.h>

#include "loader/batch.h"
#include "python/extension/errors.h"

/* Handles up to this one name the default streams, which are never destroyed. */
enum { LAST_DEFAULT_HANDLE = 2 };

typedef struct held_stream {
    struct held_stream *next;
    stoker_stream stream;
    PyObject *owner;
    atomic_int uses;
} held_stream;

/* Guarded by the GIL. What is left at exit stays, since the pin thread outlives the interpreter. */
static held_stream *held;

static held_stream *find_held(stoker_stream stream)
{
    held_stream *each = held;
    while (each && each->stream != stream)
        each = each->next;
    return each;
}

static void let_unused_go(void)
{
    for (held_stream **link = &held, *each; (each = *link);) {
        if (each->uses > 0) {
            link = &each->next;
            continue;
        }
        *link = each->next;
        Py_DECREF(each->owner);
        free(each);
        link = &held; /* the owner's finalizer may have changed the list */
    }
}

static PyObject *seek_owner(stoker_stream stream)
{
    PyObject *module = PyImport_ImportModule("stoker._streams");
    PyObject *owner =
        module ? PyObject_CallMethod(module, "find_owner", "N", PyLong_FromVoidPtr(stream)) : NULL;
    Py_XDECREF(module);
    return owner;
}

/* Leaves `*out` alone if the stream has no owner. */
static bool hold(held_stream **out, stoker_stream stream, PyObject *given)
{
    let_unused_go();
    PyObject *owner = given == Py_None ? seek_owner(stream) : Py_NewRef(given);
    if (!owner || owner == Py_None) {
        Py_XDECREF(owner);
        return owner != NULL;
    }
    held_stream *made = malloc(sizeof *made);
    if (!made) {
        Py_DECREF(owner);
        PyErr_NoMemory();
        return false;
    }
    *made = (held_stream){held, stream, owner};
    *out = held = made;
    return true;
}

bool guard_batch(stoker_batch *batch, stoker_stream stream, int gpu, PyObject *owner)
{
    stoker_error err;
    pin_reader reader = {stream, gpu};
    if (!batch->job) /* a copy, which lies in no slot */
        return true;
    if ((uintptr_t)stream > LAST_DEFAULT_HANDLE) {
        held_stream *kept = find_held(stream);
        if (!kept && !hold(&kept, stream, owner))
            return false;
        reader.may_vanish = !kept;
        reader.uses = kept ? &kept->uses : NULL;
    }
    if (job_share_with_reader(batch->job, reader, &err) == STOKER_OK)
        return true;
    raise_error(&err);
    return false;
}
