/* Copies a batch's small tensors out of its slot, so that keeping labels does not keep images. */
#ifndef PYTHON_SMALL_TENSORS_H
#define PYTHON_SMALL_TENSORS_H

#include <Python.h>

/* Takes a tuple of one batch's new Tensors. One for which there is no memory stays in the slot. */
void copy_small_tensors(PyObject *tensors);

/* Adds holds_slot(tensor) to the module. */
int add_slot_functions(PyObject *module);

#endif
