/* _native.ImageCaches: seek tables and pixels for workers that are not a stoker_loader's. */
#ifndef PYTHON_IMAGES_CACHES_TYPE_H
#define PYTHON_IMAGES_CACHES_TYPE_H

#include <Python.h>

#include "transforms/image/cache/memory.h"

int add_image_caches_type(PyObject *module);

/* Gives what an ImageCaches owns, which is NULL if both caches are off; and NULL for None. False,
 * with an exception, for any other object. */
bool image_caches_from_object(PyObject *object, image_caches **caches);

#endif
