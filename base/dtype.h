/* Element types and shapes. */
#ifndef STOKER_BASE_DTYPE_H
#define STOKER_BASE_DTYPE_H

#include "stoker.h"

/* Takes stoker_dtype_name's names. */
bool dtype_from_name(const char *name, stoker_dtype *dtype);

bool dtype_is_integer(stoker_dtype dtype);
bool dtype_fits_int64(stoker_dtype dtype); /* bool, and every integer but uint64 */

/* These read an array of integers or bools. A uint64 past INT64_MAX comes out negative. */
int64_t dtype_integer_at(stoker_dtype dtype, const void *data, int64_t index);
void dtype_load_integers(stoker_dtype dtype, const void *data, size_t count, int64_t *out);

/* False if an axis is negative or the size does not fit an int64_t. */
bool shape_bytes(stoker_dtype dtype, const int64_t *shape, int ndim, size_t *bytes);

int shape_variable_axes(const int64_t *shape, int ndim);

#endif
