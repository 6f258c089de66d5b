#include "datasets/arrays/array_view.h"

#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/sizes.h"

stoker_status array_view_measure(array_view *view, stoker_error *err)
{
    /* An axis of length 0 must not hide an overflow in the others. */
    int64_t bound[STOKER_MAX_DIMS];
    for (int i = 0; i < view->ndim; i++)
        bound[i] = view->shape[i] ? view->shape[i] : 1;
    if (!shape_bytes(view->dtype, bound, view->ndim, &view->bytes))
        return FAIL(err, STOKER_ERROR_DATA, "the shape %s is impossible",
                    format_shape(view->shape, view->ndim).text);
    shape_bytes(view->dtype, view->shape, view->ndim, &view->bytes);
    return STOKER_OK;
}

stoker_status array_view_attach(array_view *view, span rest, stoker_error *err)
{
    TRY(array_view_measure(view, err));
    if (view->bytes > rest.size)
        return FAIL(err, STOKER_ERROR_DATA, "truncated: %s %s takes %zu bytes, and %zu are there",
                    stoker_dtype_name(view->dtype), format_shape(view->shape, view->ndim).text,
                    view->bytes, rest.size);
    view->data = rest.data;
    view->swapped &= stoker_dtype_size(view->dtype) > 1;
    view->fortran &= view->ndim > 1;
    return STOKER_OK;
}

#define SWAP_EACH(bits, data, bytes)                                                               \
    for (size_t at = 0; at < (bytes); at += (bits) / 8) {                                          \
        uint##bits##_t number;                                                                     \
        memcpy(&number, (data) + at, sizeof number);                                               \
        number = __builtin_bswap##bits(number);                                                    \
        memcpy((data) + at, &number, sizeof number);                                               \
    }

static void swap_bytes(uint8_t *data, size_t bytes, stoker_dtype dtype)
{
    bool has_two_parts = dtype == STOKER_COMPLEX64 || dtype == STOKER_COMPLEX128;
    size_t size = stoker_dtype_size(dtype) / (has_two_parts ? 2 : 1);
    if (size == 2)
        SWAP_EACH(16, data, bytes)
    else if (size == 4)
        SWAP_EACH(32, data, bytes)
    else
        SWAP_EACH(64, data, bytes)
}

void array_view_unswap(const array_view *view, void *data, size_t bytes)
{
    if (view->swapped)
        swap_bytes(data, bytes, view->dtype);
}

/* Walks `axis` and the later ones of a Fortran array, and returns the end of what it wrote. */
static uint8_t *transpose(const array_view *view, int axis, const uint8_t *from, size_t stride,
                          uint8_t *out)
{
    size_t size = stoker_dtype_size(view->dtype), length = (size_t)view->shape[axis];
    for (size_t i = 0; i < length; i++, from += stride)
        out = axis + 1 < view->ndim ? transpose(view, axis + 1, from, stride * length, out)
                                    : mempcpy(out, from, size);
    return out;
}

void array_view_copy(const array_view *view, void *out)
{
    if (view->bytes == 0)
        return;
    if (view->fortran)
        transpose(view, 0, view->data, stoker_dtype_size(view->dtype), out);
    else
        memcpy(out, view->data, view->bytes);
    array_view_unswap(view, out, view->bytes);
}

void array_view_copy_row(const array_view *view, int64_t row, void *out)
{
    size_t size = stoker_dtype_size(view->dtype), rows = (size_t)view->shape[0];
    size_t bytes = view->bytes / rows;
    if (bytes == 0)
        return;
    if (view->fortran)
        transpose(view, 1, view->data + (size_t)row * size, rows * size, out);
    else
        memcpy(out, view->data + (size_t)row * bytes, bytes);
    array_view_unswap(view, out, bytes);
}

bool array_view_integer(const array_view *view, int64_t index, int64_t *out)
{
    size_t size = stoker_dtype_size(view->dtype), unused = (64 - 8 * size) % 64;
    uint64_t bits = load_little_endian(view->data + (size_t)index * size, size);
    bits = view->swapped != HOST_IS_BIG_ENDIAN ? __builtin_bswap64(bits) : bits << unused;
    bool is_signed = dtype_is_signed_integer(view->dtype);
    *out = is_signed ? (int64_t)bits >> unused : (int64_t)(bits >> unused);
    return is_signed || *out >= 0;
}
