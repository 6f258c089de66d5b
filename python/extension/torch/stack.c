#include "python/extension/torch/stack.h"

#include <string.h>

#include "abi/dlpack.h"
#include "base/gather.h"

static bool are_alike(const Py_buffer *a, const Py_buffer *b)
{
    return a->ndim == b->ndim && a->len == b->len && strcmp(a->format, b->format) == 0 &&
           (a->ndim == 0 || memcmp(a->shape, b->shape, a->ndim * sizeof *a->shape) == 0);
}

enum { CONTIGUOUS = PyBUF_C_CONTIGUOUS | PyBUF_FORMAT };

static bool append_address(PyObject *list, PyObject *array, const Py_buffer *model)
{
    Py_buffer view;
    if (Py_TYPE(array) != Py_TYPE(model->obj) || PyObject_GetBuffer(array, &view, CONTIGUOUS) < 0)
        return false;
    PyObject *address = are_alike(model, &view) ? PyLong_FromVoidPtr(view.buf) : NULL;
    PyBuffer_Release(&view);
    bool appended = address && PyList_Append(list, address) == 0;
    Py_XDECREF(address);
    return appended;
}

static PyObject *locate_arrays(PyObject *module, PyObject *arrays)
{
    (void)module;
    Py_buffer model;
    PyObject *first = PyTuple_GetItem(arrays, 0), *list = NULL;
    if (first && PyObject_GetBuffer(first, &model, CONTIGUOUS) == 0) {
        list = PyList_New(0);
        for (Py_ssize_t i = 0; list && i < PyTuple_Size(arrays); i++)
            if (!append_address(list, PyTuple_GetItem(arrays, i), &model))
                Py_CLEAR(list);
        PyBuffer_Release(&model);
    }
    PyErr_Clear(); /* torch's way of stacking says what is wrong */
    return list ? list : Py_NewRef(Py_None);
}

/* The start of DLPack's DLPackExchangeAPI, in its major version 1. */
typedef struct exchange_api {
    uint32_t major, minor;
    void *earlier_version, *allocate, *take_owned, *give;
    int (*describe)(void *object, dlpack_tensor *tensor); /* may be NULL */
} exchange_api;

static bool is_contiguous_like(const dlpack_tensor *model, const dlpack_tensor *row)
{
    if (!row->data || row->device_type != DLPACK_CPU || row->ndim != model->ndim ||
        row->type_code != model->type_code || row->type_bits != model->type_bits ||
        row->type_lanes != model->type_lanes)
        return false;
    int64_t step = 1;
    for (int axis = row->ndim - 1; axis >= 0; step *= row->shape[axis--])
        if (row->shape[axis] != model->shape[axis] ||
            (row->strides && row->shape[axis] > 1 && row->strides[axis] != step))
            return false;
    return true;
}

static PyObject *locate_tensors(PyObject *module, PyObject *args)
{
    (void)module;
    PyObject *tensors, *capsule;
    if (!PyArg_ParseTuple(args, "O!O", &PyTuple_Type, &tensors, &capsule))
        return NULL;
    const exchange_api *api = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
    PyObject *first = PyTuple_GetItem(tensors, 0), *list = NULL;
    dlpack_tensor model, row;
    if (first && api && api->major == 1 && api->describe && api->describe(first, &model) == 0)
        list = PyList_New(PyTuple_Size(tensors));
    for (Py_ssize_t i = 0; list && i < PyTuple_Size(tensors); i++) {
        PyObject *tensor = PyTuple_GetItem(tensors, i), *address = NULL;
        if (Py_TYPE(tensor) == Py_TYPE(first) && api->describe(tensor, &row) == 0 &&
            is_contiguous_like(&model, &row))
            address = PyLong_FromVoidPtr((char *)row.data + row.byte_offset);
        if (!address || PyList_SetItem(list, i, address) < 0)
            Py_CLEAR(list);
    }
    PyErr_Clear(); /* torch's way of stacking says what is wrong */
    return list ? list : Py_NewRef(Py_None);
}

static PyObject *stack_memory(PyObject *module, PyObject *args)
{
    (void)module;
    PyObject *addresses;
    Py_ssize_t bytes;
    unsigned long out;
    if (!PyArg_ParseTuple(args, "O!nk", &PyList_Type, &addresses, &bytes, &out))
        return NULL;
    Py_ssize_t count = PyList_Size(addresses);
    const uint8_t **rows = PyMem_Calloc((size_t)count, sizeof *rows);
    if (!rows)
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++)
        rows[i] = PyLong_AsVoidPtr(PyList_GetItem(addresses, i));
    if (!PyErr_Occurred())
        gather_rows(rows, (size_t)count, (size_t)bytes, (uint8_t *)out);
    PyMem_Free(rows);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyMethodDef functions[] = {
    {"locate_arrays", locate_arrays, METH_O,
     "locate_arrays(tuple) -> addresses, or None unless all are contiguous and of one type, shape "
     "and dtype."},
    {"locate_tensors", locate_tensors, METH_VARARGS,
     "locate_tensors(tuple, their type's __dlpack_c_exchange_api__) -> as from locate_arrays."},
    {"stack_memory", stack_memory, METH_VARARGS, "stack_memory(addresses, bytes_each, address)"},
    {0}};

int add_stacking(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
