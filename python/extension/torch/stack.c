#include "python/extension/torch/stack.h"

#include <string.h>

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
    {"stack_memory", stack_memory, METH_VARARGS, "stack_memory(addresses, bytes_each, address)"},
    {0}};

int add_stacking(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
