/* Finding, from a delimited file's first lines, its separator, its header and the fields' columns.
 */
#ifndef STOKER_DATASETS_TABLE_CSV_LAYOUT_H
#define STOKER_DATASETS_TABLE_CSV_LAYOUT_H

#include "datasets/records/partitions.h"
#include "datasets/table/csv_record.h"
#include "datasets/table/text_table.h"

#define COLUMN_IN_PATH SIZE_MAX

typedef struct csv_layout {
    csv_dialect dialect;
    int64_t header_line; /* rows begin after it; 0 if there is none */
    size_t width;        /* in columns */
    size_t *columns; /* one for each input, or COLUMN_IN_PATH; the caller frees it, after a failure
                        too */
} csv_layout;

/* Gives STOKER_END for a file that holds only blank lines. */
stoker_status csv_layout_find(text_table *table, const partitions *folders, csv_layout *out,
                              stoker_error *err);

/* With no fields to go by: only the dialect and the width. */
stoker_status csv_layout_guess(text_table *table, csv_layout *out, stoker_error *err);

#endif
