/* Datasets that the Python package hands over as callbacks. A config names one by its number, so it
 * can stand wherever a built-in dataset can. */
#ifndef STOKER_DATASETS_GIVEN_GIVEN_H
#define STOKER_DATASETS_GIVEN_GIVEN_H

#include "datasets/dataset_type.h"

typedef struct given_dataset {
    int64_t number;
    stoker_dataset
        dataset; /* of which `user`, the fields, `length`, `fill` and `fingerprint` count */
    label_reader read_labels; /* optional */
} given_dataset;

#endif
