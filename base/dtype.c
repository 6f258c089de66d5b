#include "base/dtype.h"

#include <string.h>

#include "base/sizes.h"

static const struct {
    const char *name;
    size_t size;
} dtypes[] = {
    [0] = {"unknown", 0},
    [STOKER_BOOL] = {"bool", 1},
    [STOKER_INT8] = {"int8", 1},
    [STOKER_INT16] = {"int16", 2},
    [STOKER_INT32] = {"int32", 4},
    [STOKER_INT64] = {"int64", 8},
    [STOKER_UINT8] = {"uint8", 1},
    [STOKER_UINT16] = {"uint16", 2},
    [STOKER_UINT32] = {"uint32", 4},
    [STOKER_UINT64] = {"uint64", 8},
    [STOKER_FLOAT16] = {"float16", 2},
    [STOKER_BFLOAT16] = {"bfloat16", 2},
    [STOKER_FLOAT32] = {"float32", 4},
    [STOKER_FLOAT64] = {"float64", 8},
    [STOKER_COMPLEX64] = {"complex64", 8},
    [STOKER_COMPLEX128] = {"complex128", 16},
    [STOKER_FLOAT8_E4M3FN] = {"float8_e4m3fn", 1},
    [STOKER_FLOAT8_E5M2] = {"float8_e5m2", 1},
};

static size_t table_row(stoker_dtype dtype)
{
    return (size_t)dtype < COUNT_OF(dtypes) ? (size_t)dtype : 0;
}

size_t stoker_dtype_size(stoker_dtype dtype)
{
    return dtypes[table_row(dtype)].size;
}

const char *stoker_dtype_name(stoker_dtype dtype)
{
    return dtypes[table_row(dtype)].name;
}

bool dtype_from_name(const char *name, stoker_dtype *dtype)
{
    for (size_t i = 1; i < COUNT_OF(dtypes); i++) {
        if (strcmp(name, dtypes[i].name) == 0) {
            *dtype = (stoker_dtype)i;
            return true;
        }
    }
    return false;
}

bool shape_bytes(stoker_dtype dtype, const int64_t *shape, int ndim, size_t *bytes)
{
    int64_t total = (int64_t)stoker_dtype_size(dtype);
    for (int i = 0; i < ndim; i++)
        if (shape[i] < 0 || !checked_mul(total, shape[i], &total))
            return false;
    *bytes = (size_t)total;
    return true;
}

int shape_variable_axes(const int64_t *shape, int ndim)
{
    int count = 0;
    for (int i = 0; i < ndim; i++)
        count += shape[i] == STOKER_VARIABLE;
    return count;
}

bool dtype_is_integer(stoker_dtype dtype)
{
    return dtype >= STOKER_INT8 && dtype <= STOKER_UINT64;
}

bool dtype_fits_int64(stoker_dtype dtype)
{
    return dtype >= STOKER_BOOL && dtype <= STOKER_UINT32;
}

#define WIDEN(type)                                                                                \
    for (size_t i = 0; i < count; i++)                                                             \
    out[i] = (int64_t)((const type *)data + first)[i]

__attribute__((always_inline)) static inline void widen(stoker_dtype dtype, const void *data,
                                                        int64_t first, size_t count, int64_t *out)
{
    if (dtype == STOKER_INT64 || dtype == STOKER_UINT64)
        WIDEN(int64_t);
    else if (dtype == STOKER_INT32)
        WIDEN(int32_t);
    else if (dtype == STOKER_UINT8 || dtype == STOKER_BOOL)
        WIDEN(uint8_t);
    else if (dtype == STOKER_UINT16)
        WIDEN(uint16_t);
    else if (dtype == STOKER_UINT32)
        WIDEN(uint32_t);
    else if (dtype == STOKER_INT16)
        WIDEN(int16_t);
    else
        WIDEN(int8_t);
}

int64_t dtype_integer_at(stoker_dtype dtype, const void *data, int64_t index)
{
    int64_t value;
    widen(dtype, data, index, 1, &value);
    return value;
}

void dtype_load_integers(stoker_dtype dtype, const void *data, size_t count, int64_t *out)
{
    widen(dtype, data, 0, count, out);
}
