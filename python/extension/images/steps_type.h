/* _native.ImageSteps: an image's pipeline, run on one image at a time by the calling thread.
 *
 * ImageSteps(steps, channels, caches) takes a list of steps as JSON. With 0 channels it reads
 * files, and with 1 or 3 it takes pixels.
 *
 * run(source, size, seed, allocate) takes a path, or uint8 rows of this (height, width). It calls
 * allocate(shape) for the address at which to write the result. */
#ifndef PYTHON_IMAGES_STEPS_TYPE_H
#define PYTHON_IMAGES_STEPS_TYPE_H

#include <Python.h>

int add_image_steps_type(PyObject *module);

#endif
