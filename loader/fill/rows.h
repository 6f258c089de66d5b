/* Writing a batch row by row. A fixed-shape value goes straight into the slot, through its
 * stages if it has any; the others are staged until rows_finish. */
#ifndef STOKER_LOADER_FILL_ROWS_H
#define STOKER_LOADER_FILL_ROWS_H

#include "loader/fill/collate.h"
#include "loader/schema/inputs.h"
#include "loader/schema/setup.h"
#include "loader/schema/stages/batch_steps.h"

typedef struct rows {
    const setup *setup;
    const layout *layout;
    stoker_worker_info worker;
    bool in_worker;
    inputs in;
    stoker_sample own_output; /* for users' steps */
    staged_column *staged;    /* for each column */
    buffer *held;             /* for each field: its rows, if a batch step replaces it */
    uint8_t **bases;          /* for each field of fixed shape: its first row */
    stoker_field *values;     /* of the stages, with their shapes under `terms` */
    size_terms terms;
    drafter drafter;
    uint64_t batch_seed;  /* that of the batch's first sample */
    void **column_starts; /* for fill_many */
    task *task;
} rows;

/* Close it after a failure too. It must not move. */
stoker_status rows_open(rows *r, const setup *s, const stoker_worker_info *worker,
                        stoker_error *err);
void rows_close(rows *r);

void rows_begin(rows *r, task *t);
/* Before a batch's first row: gives the steps their sizes. `bucket` is 0 if there are none. */
stoker_status rows_settle(rows *r, int64_t bucket, int64_t epoch, stoker_error *err);
/* Takes out the rows whose index is FILTERED_ROW, collates, and runs the batch steps. */
stoker_status rows_finish(rows *r, int64_t count, int64_t epoch, stoker_error *err);

enum { FILTERED_ROW = -2 };

/* The first part of that, in filtering.c. */
stoker_status rows_drop_filtered(rows *r, int64_t *count, stoker_error *err);

static inline int64_t *rows_indices(const rows *r)
{
    return (int64_t *)r->task->data;
}

static inline bool *rows_valid(const rows *r)
{
    return (bool *)(r->task->data + r->layout->valid_offset);
}

/* A row takes three steps: aim the sample at it, have the dataset fill that, and commit it, which
 * runs the stages. A row may be aimed at again after a failure. */
stoker_sample *rows_aim(rows *r, int64_t row, int64_t epoch, uint64_t seed);
stoker_status rows_commit(rows *r, int64_t row, stoker_error *err);

/* In place of rows_commit, where the batch's fields were written and not the dataset's. */
void rows_stage(rows *r, int64_t row);

/* Of the row just committed: the length of the first field that is a row of integers, or 0. */
int64_t rows_count_tokens(const rows *r);

/* Forgets the staged values so far, after reading samples only to get past them. */
void rows_discard_staged(rows *r);

/* Each field's `fill`, or empty values, with the index -1. It is not valid. */
void rows_blank(rows *r, int64_t row);

/* The copy is not valid. */
void rows_copy(rows *r, int64_t from, int64_t to);

/* A stream has no stand-ins at hand, so each bad row repeats the last good one, or the first. */
void rows_repeat_good(rows *r, int64_t count);

/* Makes `err` say which sample it is about, then applies `on_error`: STOKER_OK if the row is to get
 * a stand-in, in which case the reply now reports that. */
stoker_status rows_report_bad(rows *r, int64_t row, int64_t index, stoker_error *err);

#endif
