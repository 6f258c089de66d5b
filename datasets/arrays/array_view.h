/* An array as a file stores it, and copying from it into C order and this machine's byte order. */
#ifndef STOKER_DATASETS_ARRAYS_ARRAY_VIEW_H
#define STOKER_DATASETS_ARRAYS_ARRAY_VIEW_H

#include "base/buffer.h"
#include "base/dtype.h"

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* A number of up to 8 bytes, at any alignment. */
static inline uint64_t load_little_endian(const uint8_t *data, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number |= (uint64_t)data[i] << 8 * i;
    return number;
}

typedef struct array_view {
    stoker_dtype dtype;
    int ndim;
    int64_t shape[STOKER_MAX_DIMS];
    bool swapped;        /* not in this machine's byte order */
    bool fortran;        /* the first axis varies fastest */
    const uint8_t *data; /* perhaps unaligned */
    size_t bytes;
} array_view;

/* For parsers, once the dtype and the shape are set: sets `bytes`. */
stoker_status array_view_measure(array_view *view, stoker_error *err);

/* For parsers, once the rest is set: takes the elements from the start of `rest`, and fails unless
 * they are all there. Touches none of them. */
stoker_status array_view_attach(array_view *view, span rest, stoker_error *err);

/* Puts elements that were copied as they are stored into this machine's byte order. */
void array_view_unswap(const array_view *view, void *data, size_t bytes);

/* Writes `view->bytes` bytes. */
void array_view_copy(const array_view *view, void *out);

/* Writes one entry of the first axis. */
void array_view_copy_row(const array_view *view, int64_t row, void *out);

/* An element of a bool or integer array, counted as stored. False if it is past INT64_MAX. */
bool array_view_integer(const array_view *view, int64_t index, int64_t *out);

#endif
