/* NumPy's .npy format, versions 1 to 3. */
#ifndef STOKER_DATASETS_ARRAYS_NPY_H
#define STOKER_DATASETS_ARRAYS_NPY_H

#include "datasets/arrays/array_view.h"

bool npy_has_magic(span file);

/* `file` is a whole file, of which only the header is read; `out` points into it, and
 * array_view_copy gives its elements. Refuses pickled objects, strings, dates and records by name.
 * Allocates nothing. Callers add the file's name. */
stoker_status npy_parse(span file, array_view *out, stoker_error *err);

/* The same in steps, for a file that is not at hand. The first needs 12 bytes, and the second
 * moves past the header and leaves the view to be attached. */
stoker_status npy_header_size(span start, size_t *size, stoker_error *err);
stoker_status npy_parse_header(span *file, array_view *out, stoker_error *err);

#endif
