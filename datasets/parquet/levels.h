/* The levels of a page, which say where its rows start and which of its entries are values. */
#ifndef STOKER_DATASETS_PARQUET_LEVELS_H
#define STOKER_DATASETS_PARQUET_LEVELS_H

#include "datasets/parquet/stored_page.h"

/* How many entries and values of its page come before a row. */
typedef struct row_mark {
    uint32_t entry, value;
} row_mark;

/* Each buffer is left empty if it would tell nothing, as leaf_row and page_mark have it. */
typedef struct page_levels {
    size_t value_count, row_count; /* of the rows that start in the page */
    buffer repetitions, definitions;
    buffer marks; /* for each of those rows, and for the page's end */
} page_levels;

void page_levels_free(page_levels *l);

/* Moves `body` past the levels. `out` keeps its memory from one page to the next. */
stoker_status page_levels_read(span *body, const page_header *header, const schema_node *leaf,
                               page_levels *out, stoker_error *err);

#endif
