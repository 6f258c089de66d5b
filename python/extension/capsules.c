/* DLPack's Python protocol, as the array API standard states it. */
#include "python/extension/tensor.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "loader/batch.h"
#include "loader/dlpack.h"
#include "python/extension/streams.h"

#define LEGACY_NAME "dltensor"
#define VERSIONED_NAME "dltensor_versioned"
enum { FLAG_IS_COPIED = 2, COPY_ALIGNMENT = 256 };

/* A consumer that takes the tensor renames the capsule. */
static void drop_unused(PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, VERSIONED_NAME)) {
        struct DLManagedTensorVersioned *t = PyCapsule_GetPointer(capsule, VERSIONED_NAME);
        t->deleter(t);
    } else if (PyCapsule_IsValid(capsule, LEGACY_NAME)) {
        struct DLManagedTensor *t = PyCapsule_GetPointer(capsule, LEGACY_NAME);
        t->deleter(t);
    }
}

static PyObject *wrap_versioned(struct DLManagedTensorVersioned *t)
{
    PyObject *capsule = PyCapsule_New(t, VERSIONED_NAME, drop_unused);
    if (!capsule)
        t->deleter(t);
    return capsule;
}

static PyObject *wrap_legacy(struct DLManagedTensor *t)
{
    PyObject *capsule = PyCapsule_New(t, LEGACY_NAME, drop_unused);
    if (!capsule)
        t->deleter(t);
    return capsule;
}

static PyObject *export_view(const tensor_object *self, stoker_stream stream, bool versioned)
{
    if (!guard_batch(self->batch, stream, PIN_UNNAMED_GPU, Py_None))
        return NULL;
    if (versioned) {
        struct DLManagedTensorVersioned *t = dlpack_export(self->batch, self->tensor);
        return t ? wrap_versioned(t) : PyErr_NoMemory();
    }
    struct DLManagedTensor *t = dlpack_export_legacy(self->batch, self->tensor);
    return t ? wrap_legacy(t) : PyErr_NoMemory();
}

typedef struct host_copy {
    struct DLManagedTensorVersioned versioned;
    struct DLManagedTensor legacy;
    int64_t shape[STOKER_MAX_DIMS], strides[STOKER_MAX_DIMS];
    alignas(COPY_ALIGNMENT) uint8_t data[];
} host_copy;

static void free_versioned_copy(struct DLManagedTensorVersioned *self)
{
    free(self->manager);
}

static void free_legacy_copy(struct DLManagedTensor *self)
{
    free(self->manager);
}

static PyObject *export_host_copy(const tensor_object *self, bool versioned)
{
    const stoker_tensor *tensor = self->tensor;
    struct DLManagedTensorVersioned *view = dlpack_export(self->batch, tensor);
    if (!view)
        return PyErr_NoMemory();
    struct DLManagedTensorVersioned managed = *view;
    view->deleter(view);

    host_copy *copy =
        aligned_alloc(COPY_ALIGNMENT, sizeof *copy + round_up(tensor->bytes, COPY_ALIGNMENT));
    if (!copy)
        return PyErr_NoMemory();
    batch_read_on_host(self->batch, tensor, copy->data);
    managed.tensor.data = tensor->bytes ? copy->data : NULL;
    managed.tensor.shape = memcpy(copy->shape, tensor->shape, sizeof copy->shape);
    managed.tensor.strides = memcpy(copy->strides, tensor->strides, sizeof copy->strides);
    managed.tensor.device_type = DLPACK_CPU;
    managed.tensor.device_id = 0;
    managed.flags = FLAG_IS_COPIED;
    managed.manager = copy;
    managed.deleter = free_versioned_copy;
    copy->versioned = managed;
    copy->legacy = (struct DLManagedTensor){managed.tensor, copy, free_legacy_copy};
    return versioned ? wrap_versioned(&copy->versioned) : wrap_legacy(&copy->legacy);
}

typedef struct pair {
    int first, second;
} pair;

static pair device_of(const stoker_tensor *t)
{
    return t->device == STOKER_DEVICE_CUDA ? (pair){DLPACK_CUDA, t->device_index}
                                           : (pair){DLPACK_CPU, 0};
}

/* None leaves `*out` as it is. */
static bool read_pair(PyObject *object, pair *out)
{
    return object == Py_None || PyArg_Parse(object, "(ii)", &out->first, &out->second);
}

/* 1 and 2 are the driver's own handles of the default streams. -1 asks for no ordering, and the
 * default stream's does no harm. */
static bool read_stream(PyObject *object, const stoker_tensor *t, stoker_stream *stream)
{
    *stream = NULL;
    long long number = object == Py_None ? -1 : PyLong_AsLongLong(object);
    if (number == -1)
        return !PyErr_Occurred();
    if (t->device == STOKER_DEVICE_CPU || number < 1) {
        PyErr_Format(PyExc_ValueError, "%R is no stream for this tensor's device", object);
        return false;
    }
    *stream = PyLong_AsVoidPtr(object);
    return true;
}

PyObject *tensor_dlpack(PyObject *object, PyObject *args, PyObject *keywords)
{
    static char *names[] = {"stream", "max_version", "dl_device", "copy", NULL};
    const tensor_object *self = (tensor_object *)object;
    PyObject *handle = Py_None, *max_version = Py_None, *dl_device = Py_None, *copy = Py_None;
    pair here = device_of(self->tensor), wanted = here, version = {0, 0};
    stoker_stream stream;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|$OOOO:__dlpack__", names, &handle,
                                     &max_version, &dl_device, &copy) ||
        !read_pair(max_version, &version) || !read_pair(dl_device, &wanted) ||
        !read_stream(handle, self->tensor, &stream))
        return NULL;
    bool moves = wanted.first != here.first || wanted.second != here.second;
    if (!moves && copy != Py_True)
        return export_view(self, stream, version.first >= 1);
    if (wanted.first != DLPACK_CPU || wanted.second != 0)
        return PyErr_Format(PyExc_BufferError, "stoker copies a tensor only to the CPU");
    if (copy == Py_False)
        return PyErr_Format(PyExc_BufferError, "the tensor is on a GPU, and `copy` is False");
    return export_host_copy(self, version.first >= 1);
}

PyObject *tensor_dlpack_device(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    pair where = device_of(((tensor_object *)self)->tensor);
    return Py_BuildValue("ii", where.first, where.second);
}
