/* Writing one packed row from pieces of documents, whoever chose them. */
#ifndef STOKER_LOADER_FILL_PACKED_ROW_H
#define STOKER_LOADER_FILL_PACKED_ROW_H

#include "loader/fill/rows.h"
#include "loader/order/plan.h"

/* The entries of a whole document's field, in that field's dtype. */
typedef struct document_entries {
    stoker_dtype dtype;
    const void *data;
} document_entries;

typedef struct packed_document {
    document_entries tokens; /* without data if the caller has filled packed_row_run */
    document_entries mask;   /* without data if there is no `mask` or `labels` */
    int source;              /* its number in a mix; else 0 */
} packed_document;

typedef struct packed_row {
    rows *rows;
    const grouping *how;
    int64_t number;
    size_t token_size;
    uint8_t *input, *target;
    int32_t *segments, *positions;
    int64_t used;
    int32_t segment;
} packed_row;

/* Begin and end every row of a task in turn, blank ones too, and then call rows_finish. */
void packed_row_begin(packed_row *p, rows *r, int64_t number);
stoker_status packed_row_end(packed_row *p, stoker_error *err);

/* Where the next piece's tokens go, for a dataset that reads runs. Its count may be 0. */
sample_run packed_row_run(const packed_row *p, const piece *part);

/* The piece must fit. Its `size` leaves `eos` out, and its `count` may take that in. After a
 * failure the row is as it was. */
stoker_status packed_row_add(packed_row *p, const piece *part, const packed_document *document,
                             stoker_error *err);

/* The document that rows_commit has just made. */
packed_document packed_document_in(const rows *r);

/* Fails unless that document's `mask` or `labels` suit its tokens. Notes odd labels in the reply,
 * under `index`. */
stoker_status packed_document_check(const rows *r, int64_t index, stoker_error *err);

#endif
