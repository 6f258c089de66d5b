/* Where a batch's parts lie in its slot, and the tensors that they become:
 *
 *     indices | valid | each fixed-shape column | the tensors of the other columns
 *
 * The first three have room for a full batch, at the same offsets every time. The rest are placed
 * by the worker, which reports where. Batches outlive the loader, so a layout is counted. */
#ifndef STOKER_LOADER_SCHEMA_LAYOUT_H
#define STOKER_LOADER_SCHEMA_LAYOUT_H

#include <stdatomic.h>

#include "base/finish.h"
#include "loader/schema/padding.h"

enum { TENSOR_ALIGNMENT = 256 };

typedef enum collation {
    COLLATE_STACK,
    COLLATE_RAGGED,
    COLLATE_PAD,
    COLLATE_WHOLE /* no rows: a list, or a number that stays on the host, for the whole batch */
} collation;

typedef struct column {
    stoker_field field; /* one row's; its name is the tensor's */
    collation collate;
    padding padding;            /* COLLATE_PAD only */
    size_t row_bytes, offset;   /* COLLATE_STACK only */
    bool shape_by_batch;        /* of a stacked one: `row_bytes` is then only the most */
    int tensor;                 /* its values */
    int offsets_tensor;         /* or -1 */
    int sizes_tensor;           /* its `_lengths` or `_shapes`; or -1 */
    const finish_order *finish; /* or NULL; if set, the slot holds levels, and the tensor floats */
} column;

typedef struct layout {
    atomic_int references;
    int64_t rows;
    size_t valid_offset;
    size_t fixed_bytes;
    bool fixed;           /* every column is stacked */
    bool shapes_by_batch; /* some column has one; a NOTE_SHAPES then tells them */
    int column_count, tensor_count;
    column *columns;
    stoker_tensor *schema;
    finishing finishing;
} layout;

/* Where the worker put one tensor of a column that is not stacked. */
typedef struct tensor_location {
    uint64_t offset;
    int64_t shape[STOKER_MAX_DIMS];
} tensor_location;

/* Fields with a fixed shape are stacked, unless they are for the whole batch; and so are those with
 * a `room` for each row, whose shape goes by the batch. Names are copied. */
stoker_status layout_new(layout **out, const stoker_field *fields, const collation *collate,
                         const size_t *rooms, int count, int64_t rows, stoker_error *err);
layout *layout_retain(layout *l);
void layout_release(layout *l); /* NULL is fine */

/* Has the GPU finish a stacked column of levels. Call it before the layout is used. */
void layout_finish_on_device(layout *l, column *c, pixel_ending ending);

/* Makes the schema say that the number of rows varies. */
void layout_let_rows_vary(layout *l);
void layout_set_device(layout *l, stoker_device device, int index);

/* A ragged column is joined along its first axis if only that varies, and is flat otherwise. */
bool column_keeps_axes(const column *c);

/* Sets strides and bytes from the shape; false if they do not fit. */
bool tensor_complete(stoker_tensor *t);

#endif
