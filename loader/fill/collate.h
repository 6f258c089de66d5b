/* Putting values whose sizes vary into a slot, ragged or padded, once all are known. */
#ifndef STOKER_LOADER_FILL_COLLATE_H
#define STOKER_LOADER_FILL_COLLATE_H

#include "loader/schema/layout.h"
#include "workers/task.h"

typedef struct staged_row {
    size_t start, bytes; /* in the column's store */
    int64_t shape[STOKER_MAX_DIMS];
} staged_row;

typedef struct staged_column {
    buffer store;
    staged_row *rows; /* NULL for a stacked column, and for one of the whole batch */
} staged_column;

/* Writes the first `rows` of each such column after the slot's fixed part, growing the slot if need
 * be, and adds their locations to the reply. */
stoker_status collate_columns(const layout *l, const staged_column *staged, int64_t rows, task *t,
                              stoker_error *err);

#endif
