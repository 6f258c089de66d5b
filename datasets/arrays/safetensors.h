/* The safetensors format: a JSON header that places each tensor in the bytes after it. */
#ifndef STOKER_DATASETS_ARRAYS_SAFETENSORS_H
#define STOKER_DATASETS_ARRAYS_SAFETENSORS_H

#include "datasets/arrays/array_file.h"

bool safetensors_has_magic(span file);

/* As array_file_scan, for this format. */
stoker_status safetensors_scan(array_input *in, const array_sink *sink, stoker_error *err);

#endif
