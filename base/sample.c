#include "base/sample.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/sizes.h"

void cell_init(cell *c, const stoker_field *field, buffer *store)
{
    *c = (cell){.field = field};
    memcpy(c->shape, field->shape, sizeof c->shape);
    if (shape_variable_axes(field->shape, field->ndim) > 0) {
        c->store = store;
        cell_begin(c);
    } else {
        shape_bytes(field->dtype, field->shape, field->ndim, &c->bytes);
    }
}

void cell_begin(cell *c)
{
    c->start = c->store->size;
    c->data = c->note = NULL;
    c->source = NULL;
    c->bytes = 0;
    c->frame = (annotated_frame){0};
    for (int i = 0; i < c->field->ndim; i++)
        c->shape[i] = max_i64(c->field->shape[i], 0);
}

static bool shape_fits(const stoker_field *field, const int64_t *shape)
{
    for (int i = 0; i < field->ndim; i++)
        if (field->shape[i] != STOKER_VARIABLE && field->shape[i] != shape[i])
            return false;
    return true;
}

stoker_status cell_reserve(cell *c, const int64_t *shape, stoker_error *err)
{
    const stoker_field *field = c->field;
    size_t bytes;
    if (!shape_fits(field, shape) || !shape_bytes(field->dtype, shape, field->ndim, &bytes))
        return FAIL(err, STOKER_ERROR_DATA, "field '%s' has the shape %s, which cannot hold %s",
                    field->name, format_shape(field->shape, field->ndim).text,
                    format_shape(shape, field->ndim).text);
    if (!c->store)
        return STOKER_OK;
    if (!buffer_reserve(c->store, c->start + bytes))
        return FAIL(err, STOKER_ERROR_MEMORY, "out of memory for %s of field '%s'",
                    format_bytes((int64_t)bytes).text, field->name);
    c->store->size = c->start + bytes;
    c->data = c->store->data + c->start;
    c->bytes = bytes;
    memmove(c->shape, shape, (size_t)field->ndim * sizeof *shape);
    return STOKER_OK;
}

static cell *cell_at(stoker_sample *sample, int field)
{
    if (field >= 0 && field < sample->cell_count)
        return &sample->cells[field];
    stoker_fail(&sample->failure, STOKER_ERROR_ARGUMENT,
                "there is no field %d: the dataset declares %d", field, sample->cell_count);
    return NULL;
}

void *stoker_sample_data(stoker_sample *sample, int field)
{
    cell *c = cell_at(sample, field);
    if (c && c->store) {
        stoker_fail(&sample->failure, STOKER_ERROR_ARGUMENT,
                    "field '%s' is ragged: use stoker_sample_reserve", c->field->name);
        return NULL;
    }
    return c ? c->data : NULL;
}

void *stoker_sample_reserve_shape(stoker_sample *sample, int field, const int64_t *shape)
{
    cell *c = cell_at(sample, field);
    return c && cell_reserve(c, shape, &sample->failure) == STOKER_OK ? c->data : NULL;
}

void *stoker_sample_reserve(stoker_sample *sample, int field, int64_t length)
{
    cell *c = cell_at(sample, field);
    if (!c)
        return NULL;
    if (shape_variable_axes(c->field->shape, c->field->ndim) != 1) {
        stoker_fail(&sample->failure, STOKER_ERROR_ARGUMENT,
                    "stoker_sample_reserve needs one variable axis, and field '%s' is %s",
                    c->field->name, format_shape(c->field->shape, c->field->ndim).text);
        return NULL;
    }
    int64_t shape[STOKER_MAX_DIMS];
    for (int i = 0; i < STOKER_MAX_DIMS; i++)
        shape[i] = c->field->shape[i] == STOKER_VARIABLE ? length : c->field->shape[i];
    return stoker_sample_reserve_shape(sample, field, shape);
}

uint64_t stoker_sample_seed(const stoker_sample *sample)
{
    return sample->seed;
}

int64_t stoker_sample_epoch(const stoker_sample *sample)
{
    return sample->epoch;
}

const stoker_worker_info *stoker_sample_worker(const stoker_sample *sample)
{
    return sample->worker;
}

void stoker_sample_set_origin(stoker_sample *sample, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(sample->origin, sizeof sample->origin, format, args);
    va_end(args);
}

const stoker_tensor *stoker_draft_get(const stoker_draft *draft, const char *name)
{
    const stoker_tensor *const *tensor = draft->tensors;
    while (*tensor && strcmp((*tensor)->name, name) != 0)
        tensor++;
    return *tensor;
}
