/* Keeps callers' CUDA streams alive for as long as the pin thread may use them. */
#ifndef PYTHON_STREAMS_H
#define PYTHON_STREAMS_H

#include <Python.h>

#include "pinmem/pinner.h"

/* Keeps the batch's memory until the stream is done with it. `gpu` may be PIN_UNNAMED_GPU. `owner`
 * is an object that the stream lives as long as; for None, stoker._streams looks for one. False
 * after raising. */
bool guard_batch(stoker_batch *batch, stoker_stream stream, int gpu, PyObject *owner);

#endif
