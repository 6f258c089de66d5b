/* locate_arrays(), locate_tensors() and stack_memory(): collation's copy of equal rows to an
 * address. */
#ifndef PYTHON_TORCH_STACK_H
#define PYTHON_TORCH_STACK_H

#include <Python.h>

int add_stacking(PyObject *module);

#endif
