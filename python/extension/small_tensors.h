/* Copies a batch's small tensors out of its slot, so that keeping labels does not keep images. */
#ifndef PYTHON_SMALL_TENSORS_H
#define PYTHON_SMALL_TENSORS_H

#include <Python.h>

/* Takes a tuple of one batch's new Tensors. One for which there is no memory stays in the slot. */
void copy_small_tensors(PyObject *tensors);

/* Adds two functions to the module. holds_slot(tensor) is false for a copy. worth_cloning(tensor)
 * is for a GPU's batch, which only a framework can copy: the numbers of the tensors that it should.
 */
int add_slot_functions(PyObject *module);

#endif
