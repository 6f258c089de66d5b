/* What `loader.dataset` tells. Each gives NULL with an exception. */
#ifndef PYTHON_DATASET_FACTS_H
#define PYTHON_DATASET_FACTS_H

#include <Python.h>

#include "stoker.h"

/* A list of the names of the label's values; None if they have none, or if there is no label. */
PyObject *dataset_classes(stoker_loader *loader);

/* Bytes with each sample's label as an int64, which is the least one for a bad sample. It gives up
 * the GIL, and may read the whole dataset. */
PyObject *dataset_labels(stoker_loader *loader);

/* A list of each sample's name; None if the dataset has none. */
PyObject *dataset_names(stoker_loader *loader);

#endif
