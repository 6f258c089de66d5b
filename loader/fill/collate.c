#include "loader/fill/collate.h"

#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/sizes.h"
#include "loader/schema/reply.h"

/* A row's extent along the axis that a ragged column is joined on. */
static int64_t ragged_length(const column *c, const staged_row *row)
{
    return column_keeps_axes(c) ? row->shape[0]
                                : (int64_t)(row->bytes / stoker_dtype_size(c->field.dtype));
}

static void measure_column(const column *c, const staged_column *whole, int64_t rows,
                           tensor_location *locations)
{
    const staged_row *staged = whole->rows;
    int64_t *shape = locations[c->tensor].shape;
    if (c->collate == COLLATE_WHOLE) {
        shape[0] = (int64_t)(whole->store.size / stoker_dtype_size(c->field.dtype));
        return;
    }
    shape[0] = c->collate == COLLATE_PAD ? rows : 0;
    for (int64_t row = 0; row < rows; row++) {
        if (c->collate == COLLATE_RAGGED)
            shape[0] += ragged_length(c, &staged[row]);
        for (int axis = 0; c->collate == COLLATE_PAD && axis < c->field.ndim; axis++)
            shape[axis + 1] = max_i64(shape[axis + 1], staged[row].shape[axis]);
    }
    for (int axis = 0; c->collate == COLLATE_PAD && axis < c->field.ndim; axis++)
        if (is_length_axis(&c->field, axis))
            shape[axis + 1] = padding_extent(&c->padding, shape[axis + 1]);
    if (c->offsets_tensor >= 0)
        locations[c->offsets_tensor].shape[0] = rows + 1;
    if (c->sizes_tensor >= 0)
        locations[c->sizes_tensor].shape[0] = rows;
}

static bool locate_tensor(const layout *l, int index, tensor_location *locations, size_t *end)
{
    size_t bytes;
    if (index < 0)
        return true;
    locations[index].offset = *end;
    const stoker_tensor *t = &l->schema[index];
    return shape_bytes(t->dtype, locations[index].shape, t->ndim, &bytes) &&
           checked_add(*end, round_up(bytes, TENSOR_ALIGNMENT), end);
}

/* Rows mostly follow each other in the store, and one long copy is faster than many short ones. */
static void write_ragged(const column *c, const staged_column *staged, int64_t rows,
                         uint8_t *values, int64_t *offsets)
{
    offsets[0] = 0;
    for (int64_t i = 0; i < rows; i++)
        offsets[i + 1] = offsets[i] + ragged_length(c, &staged->rows[i]);
    for (const staged_row *row = staged->rows, *end = row + rows; row < end;) {
        size_t start = row->start, bytes = 0;
        for (; row < end && row->start == start + bytes; row++)
            bytes += row->bytes;
        if (bytes > 0)
            memcpy(values, staged->store.data + start, bytes);
        values += bytes;
    }
}

/* Writes a value into the corner of room of another shape, and pads the rest. Neither is empty. */
static void copy_into_corner(const column *c, int axis, uint8_t *to, const int64_t *to_shape,
                             size_t to_bytes, const uint8_t *from, const int64_t *from_shape,
                             size_t from_bytes)
{
    size_t to_step = to_bytes / to_shape[axis], from_step = from_bytes / from_shape[axis];
    int64_t count = min_i64(to_shape[axis], from_shape[axis]);
    size_t pad_bytes = to_bytes - count * to_step;
    padding_write(&c->padding, stoker_dtype_size(c->field.dtype),
                  c->padding.on_left ? to : to + count * to_step, pad_bytes);
    to += c->padding.on_left ? pad_bytes : 0;
    int inner = axis + 1;
    if (memcmp(to_shape + inner, from_shape + inner, (c->field.ndim - inner) * sizeof(int64_t)) ==
        0)
        memcpy(to, from, count * to_step);
    else
        for (int64_t i = 0; i < count; i++)
            copy_into_corner(c, inner, to + i * to_step, to_shape, to_step, from + i * from_step,
                             from_shape, from_step);
}

static void write_padded(const column *c, const staged_column *staged, int64_t rows,
                         uint8_t *values, const int64_t *row_shape)
{
    size_t row_bytes = 0;
    shape_bytes(c->field.dtype, row_shape, c->field.ndim, &row_bytes);
    for (const staged_row *row = staged->rows; row < staged->rows + rows; row++) {
        if (row->bytes > 0)
            copy_into_corner(c, 0, values, row_shape, row_bytes, staged->store.data + row->start,
                             row->shape, row->bytes);
        else
            padding_write(&c->padding, stoker_dtype_size(c->field.dtype), values, row_bytes);
        values += row_bytes;
    }
}

/* What is left of a row's axis in the batch. */
static int64_t kept_length(const column *c, const staged_row *row, int axis)
{
    return is_length_axis(&c->field, axis) ? padding_cut(&c->padding, row->shape[axis])
                                           : row->shape[axis];
}

/* A cell is one place along the axes that vary. */
static void count_cells(const column *c, const staged_row *staged, int64_t rows,
                        const int64_t *row_shape, cells_note *counts)
{
    for (const staged_row *row = staged; row < staged + rows; row++) {
        int64_t room = 1, used = 1;
        for (int axis = 0; axis < c->field.ndim; axis++) {
            if (c->field.shape[axis] == STOKER_VARIABLE) {
                room *= row_shape[axis];
                used *= kept_length(c, row, axis);
            }
        }
        counts->cells += room;
        counts->padding += room - used;
    }
}

static void write_sizes(const column *c, const staged_row *staged, int64_t rows, bool whole_shapes,
                        int64_t *sizes)
{
    for (int64_t row = 0; row < rows; row++)
        for (int axis = 0; axis < c->field.ndim; axis++)
            if (whole_shapes || c->field.shape[axis] == STOKER_VARIABLE)
                *sizes++ = kept_length(c, &staged[row], axis);
}

static void write_column(const layout *l, const column *c, const staged_column *staged,
                         int64_t rows, const tensor_location *locations, uint8_t *slot)
{
    uint8_t *values = slot + locations[c->tensor].offset;
    if (c->collate == COLLATE_WHOLE) {
        if (staged->store.size > 0)
            memcpy(values, staged->store.data, staged->store.size);
    } else if (c->collate == COLLATE_RAGGED)
        write_ragged(c, staged, rows, values,
                     (int64_t *)(slot + locations[c->offsets_tensor].offset));
    else
        write_padded(c, staged, rows, values, locations[c->tensor].shape + 1);
    if (c->sizes_tensor >= 0)
        write_sizes(c, staged->rows, rows, l->schema[c->sizes_tensor].ndim == 2,
                    (int64_t *)(slot + locations[c->sizes_tensor].offset));
}

stoker_status collate_columns(const layout *l, const staged_column *staged, int64_t rows, task *t,
                              stoker_error *err)
{
    tensor_location *locations =
        reply_add(t->reply, NOTE_TENSORS, l->tensor_count * sizeof *locations);
    if (!locations)
        return FAIL_MEMORY(err);
    for (int i = 0; i < l->tensor_count; i++)
        memcpy(locations[i].shape, l->schema[i].shape, sizeof locations[i].shape);
    size_t end = l->fixed_bytes;
    for (int i = 0; i < l->column_count; i++) {
        const column *c = &l->columns[i];
        if (c->collate == COLLATE_STACK)
            continue;
        measure_column(c, &staged[i], rows, locations);
        if (!locate_tensor(l, c->tensor, locations, &end) ||
            !locate_tensor(l, c->offsets_tensor, locations, &end) ||
            !locate_tensor(l, c->sizes_tensor, locations, &end))
            return FAIL(err, STOKER_ERROR_MEMORY,
                        "field '%s' makes a batch too large for any memory", c->field.name);
    }
    TRY(task_reserve(t, end, err));
    cells_note counts = {0};
    for (int i = 0; i < l->column_count; i++) {
        const column *c = &l->columns[i];
        if (c->collate != COLLATE_STACK)
            write_column(l, c, &staged[i], rows, locations, t->data);
        if (c->collate == COLLATE_PAD)
            count_cells(c, staged[i].rows, rows, locations[c->tensor].shape + 1, &counts);
    }
    cells_note *note = reply_add(t->reply, NOTE_CELLS, sizeof *note);
    if (!note)
        return FAIL_MEMORY(err);
    *note = counts;
    return STOKER_OK;
}
