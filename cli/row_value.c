#include "cli/row_value.h"

#include <stdio.h>
#include <string.h>

static const int64_t *companion(const stoker_batch *batch, const stoker_tensor *t,
                                const char *suffix, int64_t *width)
{
    char name[512];
    snprintf(name, sizeof name, "%s%s", t->name, suffix);
    const stoker_tensor *found = stoker_batch_get(batch, name);
    if (!found || found->dtype != STOKER_INT64 || found->strides[0] > STOKER_MAX_DIMS)
        return NULL;
    *width = found->strides[0];
    return found->data;
}

static row_value joined_value(const stoker_batch *batch, const stoker_tensor *t, int64_t row,
                              const int64_t *offsets)
{
    row_value v = {offsets[row] * t->strides[0], t->ndim};
    int64_t width = 0;
    const int64_t *shapes = companion(batch, t, "_shapes", &width);
    memcpy(v.shape, t->shape, sizeof v.shape);
    v.shape[0] = offsets[row + 1] - offsets[row];
    if (shapes) {
        v.ndim = (int)width;
        memcpy(v.shape, shapes + row * width, (size_t)width * sizeof *shapes);
    }
    for (int64_t axis = v.ndim, stride = 1; axis-- > 0; stride *= v.shape[axis])
        v.strides[axis] = stride;
    return v;
}

row_value row_value_of(const stoker_batch *batch, const stoker_tensor *t, int64_t row)
{
    int64_t width = 0;
    const int64_t *offsets = companion(batch, t, "_offsets", &width);
    if (offsets)
        return joined_value(batch, t, row, offsets);
    row_value v = {row * t->strides[0], t->ndim - 1};
    memcpy(v.shape, t->shape + 1, (size_t)v.ndim * sizeof *v.shape);
    memcpy(v.strides, t->strides + 1, (size_t)v.ndim * sizeof *v.strides);
    /* Images are shown with their padding. Objects are counted along the first axis. */
    const int64_t *counts = companion(batch, t, "_lengths", &width);
    if (!counts && t->kind == STOKER_KIND_MASKS)
        counts = companion(batch, t, "_shapes", &width);
    if (counts && (v.ndim == 1 || t->kind >= STOKER_KIND_BOXES))
        v.shape[0] = counts[row * width];
    return v;
}

bool tensor_holds_integers(const stoker_tensor *t)
{
    return t->dtype >= STOKER_INT8 && t->dtype <= STOKER_UINT16;
}

int64_t tensor_integer_at(const stoker_tensor *t, int64_t at)
{
    return t->dtype == STOKER_UINT8    ? ((const uint8_t *)t->data)[at]
           : t->dtype == STOKER_INT64  ? ((const int64_t *)t->data)[at]
           : t->dtype == STOKER_INT32  ? ((const int32_t *)t->data)[at]
           : t->dtype == STOKER_INT16  ? ((const int16_t *)t->data)[at]
           : t->dtype == STOKER_UINT16 ? ((const uint16_t *)t->data)[at]
           : t->dtype == STOKER_INT8   ? ((const int8_t *)t->data)[at]
                                       : -1;
}
