#include "python/extension/small_tensors.h"

#include "base/sizes.h"
#include "loader/batch.h"
#include "python/extension/tensor.h"

enum {
    SMALL_SLOT = 4 << 10,  /* costs little to keep */
    CHEAP_COPY = 64 << 10, /* takes a few microseconds */
    SMALL_SHARE = 16,
    MOST_HELD = 4, /* a trainer that holds more batches is collecting parts of them */
};

static tensor_object *item(PyObject *tensors, Py_ssize_t index)
{
    return (tensor_object *)PyTuple_GetItem(tensors, index);
}

static bool is_collecting(const stoker_batch *batch)
{
    return batch_count_held(batch) > MOST_HELD;
}

/* Copies that take time are made only for a trainer that needs them. */
static size_t most_to_copy(const stoker_batch *batch)
{
    size_t largest = 0;
    for (int i = 0; i < batch->tensor_count; i++)
        largest = max_i64(largest, batch->tensors[i].bytes);
    if (largest < SMALL_SLOT)
        return 0;
    if (is_collecting(batch))
        return largest / 2;
    return min_i64(largest / SMALL_SHARE, CHEAP_COPY);
}

void copy_small_tensors(PyObject *tensors)
{
    Py_ssize_t count = PyTuple_Size(tensors);
    size_t most = count > 1 ? most_to_copy(item(tensors, 0)->batch) : 0;
    for (Py_ssize_t i = 0; most > 0 && i < count; i++) {
        tensor_object *self = item(tensors, i);
        const stoker_tensor *t = self->tensor;
        bool wanted = t->bytes <= most && t->device == STOKER_DEVICE_CPU;
        stoker_batch *copy = wanted ? batch_copy_tensor(t) : NULL;
        if (copy) {
            batch_release_async(self->batch);
            self->batch = copy;
            self->tensor = copy->tensors;
        }
    }
}

static PyTypeObject *tensor_type;

/* NULL with an exception. */
static const stoker_batch *batch_of(PyObject *tensor)
{
    if (Py_IS_TYPE(tensor, tensor_type))
        return ((tensor_object *)tensor)->batch;
    PyErr_SetString(PyExc_TypeError, "expected a stoker.Tensor");
    return NULL;
}

static PyObject *holds_slot(PyObject *Py_UNUSED(module), PyObject *tensor)
{
    const stoker_batch *batch = batch_of(tensor);
    return batch ? PyBool_FromLong(batch->job != NULL) : NULL;
}

static PyObject *worth_cloning(PyObject *Py_UNUSED(module), PyObject *tensor)
{
    const stoker_batch *batch = batch_of(tensor);
    if (!batch)
        return NULL;
    /* Even the smallest costs a call of the driver. */
    size_t most = batch->job && is_collecting(batch) ? most_to_copy(batch) : 0;
    PyObject *indices = PyList_New(0);
    for (int i = 0; indices && most > 0 && i < batch->tensor_count; i++) {
        if (batch->tensors[i].bytes > most || batch->tensors[i].device == STOKER_DEVICE_CPU)
            continue;
        PyObject *index = PyLong_FromLong(i);
        if (!index || PyList_Append(indices, index) < 0)
            Py_CLEAR(indices);
        Py_XDECREF(index);
    }
    return indices;
}

int add_slot_functions(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"holds_slot", holds_slot, METH_O}, {"worth_cloning", worth_cloning, METH_O}, {0}};
    if (!(tensor_type = (PyTypeObject *)PyObject_GetAttrString(module, "Tensor")))
        return -1;
    return PyModule_AddFunctions(module, functions);
}
