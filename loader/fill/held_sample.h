/* Keeping a sample that has been through its stages until its batch comes, or its error if it is
 * bad. Of a document that will be packed, only the tokens and the mask are kept. */
#ifndef STOKER_LOADER_FILL_HELD_SAMPLE_H
#define STOKER_LOADER_FILL_HELD_SAMPLE_H

#include "loader/fill/packed_row.h"

/* Each appends a multiple of 8 bytes, and is false when memory runs out. */
bool held_sample_keep(buffer *store, const rows *r);
/* Before its stages have run. `number` is its count in its lane. */
bool held_sample_keep_as_read(buffer *store, const rows *r, int64_t number);
bool held_sample_keep_error(buffer *store, const rows *r, const stoker_error *why);

/* As rows_report_bad, for a kept error. One that is too long always fails. */
stoker_status held_sample_report(const uint8_t *held, rows *r, int64_t row, int64_t index,
                                 stoker_error *err);

packed_document held_document(const uint8_t *held, const rows *r);

/* Writes a bucket's row. */
stoker_status held_sample_put(const uint8_t *held, rows *r, int64_t row, stoker_error *err);

/* Aims at a row, and fills the dataset's fields as they were read. It is still to commit. */
stoker_status held_sample_put_as_read(const uint8_t *held, rows *r, int64_t row, int64_t *number,
                                      stoker_error *err);

#endif
