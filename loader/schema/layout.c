#include "loader/schema/layout.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/dtype.h"
#include "base/error.h"
#include "base/sizes.h"

enum { TENSORS_PER_COLUMN = 3 };

#define MAX_BATCH_BYTES ((size_t)1 << 46)

bool tensor_complete(stoker_tensor *t)
{
    if (!shape_bytes(t->dtype, t->shape, t->ndim, &t->bytes))
        return false;
    uint64_t stride = 1; /* unsigned: only an empty tensor's could wrap */
    for (int i = t->ndim - 1; i >= 0; i--) {
        t->strides[i] = (int64_t)stride;
        stride *= max_i64(t->shape[i], 1);
    }
    return true;
}

bool column_keeps_axes(const column *c)
{
    return c->field.shape[0] == STOKER_VARIABLE &&
           shape_variable_axes(c->field.shape, c->field.ndim) == 1;
}

/* A name that could not be made stays NULL, for check_names to find. */
static int add_tensor(layout *l, const char *name, const char *suffix, stoker_tensor tensor)
{
    buffer text = {0};
    buffer_printf(&text, "%s%s", name, suffix);
    tensor.name = (char *)text.data;
    tensor_complete(&tensor);
    l->schema[l->tensor_count] = tensor;
    return l->tensor_count++;
}

static stoker_tensor values_tensor(const layout *l, const column *c)
{
    const stoker_field *f = &c->field;
    stoker_tensor t = {.dtype = f->dtype, .kind = f->kind, .ndim = 1, .shape = {STOKER_VARIABLE}};
    if (c->collate == COLLATE_WHOLE) {
        t.ndim = f->ndim;
    } else if (c->collate != COLLATE_RAGGED) {
        t.ndim = f->ndim + 1;
        t.shape[0] = l->rows;
        memcpy(t.shape + 1, f->shape, f->ndim * sizeof *f->shape);
    } else if (column_keeps_axes(c)) {
        t.ndim = f->ndim;
        memcpy(t.shape, f->shape, sizeof t.shape);
    }
    return t;
}

static void add_tensors(layout *l, column *c)
{
    const char *name = c->field.name;
    stoker_tensor offsets = {.dtype = STOKER_INT64, .ndim = 1, .shape = {l->rows + 1}};
    stoker_tensor lengths = {.dtype = STOKER_INT64, .ndim = 1, .shape = {l->rows}};
    stoker_tensor shapes = {.dtype = STOKER_INT64, .ndim = 2, .shape = {l->rows, c->field.ndim}};
    c->tensor = add_tensor(l, name, "", values_tensor(l, c));
    c->field.name = l->schema[c->tensor].name;
    c->offsets_tensor = c->sizes_tensor = -1;
    if (c->collate == COLLATE_WHOLE)
        return;
    if (c->collate == COLLATE_RAGGED)
        c->offsets_tensor = add_tensor(l, name, "_offsets", offsets);
    if (c->collate == COLLATE_PAD && shape_variable_axes(c->field.shape, c->field.ndim) == 1)
        c->sizes_tensor = add_tensor(l, name, "_lengths", lengths);
    else if (c->collate != COLLATE_STACK && !column_keeps_axes(c))
        c->sizes_tensor = add_tensor(l, name, "_shapes", shapes);
}

static stoker_status place_column(layout *l, column *c, stoker_error *err)
{
    size_t bytes;
    if ((!c->shape_by_batch &&
         !shape_bytes(c->field.dtype, c->field.shape, c->field.ndim, &c->row_bytes)) ||
        !checked_mul(c->row_bytes, l->rows, &bytes) || bytes > MAX_BATCH_BYTES - l->fixed_bytes)
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "%" PRId64 " rows of field '%s' with the shape %s are too large for any memory",
                    l->rows, c->field.name, format_shape(c->field.shape, c->field.ndim).text);
    c->offset = l->fixed_bytes;
    l->fixed_bytes = round_up(c->offset + bytes, TENSOR_ALIGNMENT);
    return STOKER_OK;
}

static stoker_status check_against(const char *name, const char *other, stoker_error *err)
{
    size_t length = strlen(name);
    if (strcmp(name, other) == 0)
        return FAIL(err, STOKER_ERROR_CONFIG, "two tensors would be named '%s'; rename a field",
                    name);
    if (strncmp(name, other, length) == 0 && other[length] == '.')
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "'%s' cannot be a field and also hold '%s', since dots nest names; rename one",
                    name, other);
    return STOKER_OK;
}

static stoker_status check_names(const layout *l, stoker_error *err)
{
    for (int i = 0; i < l->tensor_count; i++) {
        const char *name = l->schema[i].name;
        if (!name)
            return FAIL_MEMORY(err);
        if (strcmp(name, "_index") == 0 || strcmp(name, "_valid") == 0)
            return FAIL(err, STOKER_ERROR_CONFIG, "the name '%s' is reserved; rename the field",
                        name);
        for (int k = 0; k < i; k++) {
            TRY(check_against(name, l->schema[k].name, err));
            TRY(check_against(l->schema[k].name, name, err));
        }
    }
    return STOKER_OK;
}

static stoker_status lay_out(layout *l, const stoker_field *fields, const collation *collate,
                             const size_t *rooms, stoker_error *err)
{
    if (!l->columns || !l->schema)
        return FAIL_MEMORY(err);
    l->valid_offset = l->rows * sizeof(int64_t);
    l->fixed_bytes = round_up(l->valid_offset + l->rows * sizeof(bool), TENSOR_ALIGNMENT);
    for (int i = 0; i < l->column_count; i++) {
        column *c = &l->columns[i];
        bool varies = collate[i] == COLLATE_WHOLE ||
                      (!rooms[i] && shape_variable_axes(fields[i].shape, fields[i].ndim) > 0);
        *c = (column){.field = fields[i],
                      .collate = varies ? collate[i] : COLLATE_STACK,
                      .row_bytes = rooms[i],
                      .shape_by_batch = rooms[i] > 0};
        l->shapes_by_batch |= c->shape_by_batch;
        if (varies)
            l->fixed = false;
        else
            TRY(place_column(l, c, err));
        add_tensors(l, c);
    }
    return check_names(l, err);
}

stoker_status layout_new(layout **out, const stoker_field *fields, const collation *collate,
                         const size_t *rooms, int count, int64_t rows, stoker_error *err)
{
    layout *l = malloc(sizeof *l);
    if (!l)
        return FAIL_MEMORY(err);
    *l = (layout){.references = 1,
                  .rows = rows,
                  .fixed = true,
                  .column_count = count,
                  .columns = calloc(count, sizeof(column)),
                  .schema = calloc(count, TENSORS_PER_COLUMN * sizeof(stoker_tensor))};
    stoker_status status = lay_out(l, fields, collate, rooms, err);
    if (status == STOKER_OK)
        *out = l;
    else
        layout_release(l);
    return status;
}

void layout_finish_on_device(layout *l, column *c, pixel_ending ending)
{
    finishing *all = &l->finishing;
    all->orders[all->count] = (finish_order){.ending = ending,
                                             .rows = l->rows,
                                             .levels_offset = c->offset,
                                             .values_offset = all->bytes,
                                             .row_levels = c->row_bytes,
                                             .size_offset = c->shape_by_batch ? l->fixed_bytes : 0};
    c->finish = &all->orders[all->count++];
    l->fixed_bytes += c->shape_by_batch ? TENSOR_ALIGNMENT : 0;
    all->slot_bytes = l->fixed_bytes;
    all->bytes +=
        round_up(l->rows * c->row_bytes * stoker_dtype_size(ending.dtype), TENSOR_ALIGNMENT);
    l->schema[c->tensor].dtype = ending.dtype;
    tensor_complete(&l->schema[c->tensor]);
}

void layout_let_rows_vary(layout *l)
{
    for (stoker_tensor *t = l->schema; t < l->schema + l->tensor_count; t++) {
        t->shape[0] = STOKER_VARIABLE;
        t->bytes = 0;
        memset(t->strides, 0, sizeof t->strides);
    }
}

void layout_set_device(layout *l, stoker_device device, int index)
{
    for (int i = 0; i < l->tensor_count; i++) {
        if (l->schema[i].ndim == 0)
            continue;
        l->schema[i].device = device;
        l->schema[i].device_index = index;
    }
}

layout *layout_retain(layout *l)
{
    atomic_fetch_add(&l->references, 1);
    return l;
}

void layout_release(layout *l)
{
    if (!l || atomic_fetch_sub(&l->references, 1) > 1)
        return;
    for (int i = 0; i < l->tensor_count; i++)
        free((char *)l->schema[i].name);
    free(l->schema);
    free(l->columns);
    free(l);
}
