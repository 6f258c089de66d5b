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

static inline bool dtype_is_signed_integer(stoker_dtype dtype)
{
    return dtype >= STOKER_INT8 && dtype <= STOKER_INT64;
}

/* Of an integer type or bool: all ones, and never past INT64_MAX. */
static inline int64_t dtype_largest(stoker_dtype dtype)
{
    size_t bits = 8 * stoker_dtype_size(dtype) - dtype_is_signed_integer(dtype);
    return dtype == STOKER_BOOL ? 1 : bits >= 63 ? INT64_MAX : ((int64_t)1 << bits) - 1;
}

/* Whether an integer type or bool holds the number. */
static inline bool dtype_holds(stoker_dtype dtype, int64_t number)
{
    int64_t most = dtype_largest(dtype);
    return number <= most && number >= (dtype_is_signed_integer(dtype) ? -most - 1 : 0);
}

#endif
