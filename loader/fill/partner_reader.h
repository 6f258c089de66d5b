/* Reading the other samples of a mosaic, once its step asks for them. A bad one is passed over for
 * one that the plan lists for another row, and is reported only when it has its own turn. */
#ifndef STOKER_LOADER_FILL_PARTNER_READER_H
#define STOKER_LOADER_FILL_PARTNER_READER_H

#include "loader/fill/rows.h"
#include "loader/order/plan.h"

/* A zeroed one is ready. */
typedef struct partner_reader {
    rows *rows;
    inputs in[PARTNERS];
    const map_plan *plan;
    int64_t row, own_index;
    int64_t choices[PARTNERS]; /* how many rows further on each one is taken from */
    bool are_read;
} partner_reader;

/* For one sample in a row. Stand-ins are attempts from 1 on, and get other partners. */
void partner_reader_begin(partner_reader *p, rows *r, const map_plan *plan, int64_t row,
                          int attempt, int64_t index);

/* After a failure: whether a partner was the cause, and the row may be tried with another. A
 * disk's error is not passed over, since it may be gone by the partner's own turn. */
bool partner_reader_pass_over(partner_reader *p, stoker_status status, const stoker_error *err);

void partner_reader_close(partner_reader *p);

#endif
