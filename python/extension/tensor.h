/* stoker.Tensor: one tensor of a batch, which it keeps from being reused. */
#ifndef PYTHON_TENSOR_H
#define PYTHON_TENSOR_H

#include <Python.h>

#include "stoker.h"

typedef struct tensor_object {
    PyObject ob_base;
    stoker_batch *batch; /* one reference */
    const stoker_tensor *tensor;
    Py_ssize_t shape[STOKER_MAX_DIMS], strides[STOKER_MAX_DIMS]; /* for the buffer protocol */
} tensor_object;

int add_tensor_type(PyObject *module);

/* The batch as (tensors, indices, valid flags, epoch, step). Releases it in any case. */
PyObject *batch_to_tuple(stoker_batch *batch);

/* Tensor.__dlpack__ and Tensor.__dlpack_device__. */
PyObject *tensor_dlpack(PyObject *object, PyObject *args, PyObject *keywords);
PyObject *tensor_dlpack_device(PyObject *self, PyObject *Py_UNUSED(nothing));

#endif
