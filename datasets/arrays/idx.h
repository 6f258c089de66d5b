/* The IDX format of MNIST and its relatives. */
#ifndef STOKER_DATASETS_ARRAYS_IDX_H
#define STOKER_DATASETS_ARRAYS_IDX_H

#include "datasets/arrays/array_view.h"

bool idx_has_magic(span file);

/* As npy_parse_header, from the first 36 bytes or more. Also gives the header's size. */
stoker_status idx_parse_header(span file, array_view *out, size_t *size, stoker_error *err);

#endif
