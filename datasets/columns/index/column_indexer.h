/* Building a column index, in three passes: over the footers, over the columns that `where` reads,
 * and over those whose rows tell something of a field. Most tables need only the first. */
#ifndef STOKER_DATASETS_COLUMNS_INDEX_COLUMN_INDEXER_H
#define STOKER_DATASETS_COLUMNS_INDEX_COLUMN_INDEXER_H

#include "datasets/columns/rows/row_reader.h"

/* What the footers say of an input's chunks. */
typedef struct input_totals {
    int64_t bytes, null_count;
} input_totals;

/* In TABLE_FACTS, followed by the names of the classes in the order of their labels. */
typedef struct field_findings {
    array_layout arrays;
    int64_t is_irregular; /* its lists make no arrays */
    int64_t class_count;
    int64_t null_count; /* that the footers show */
} field_findings;

typedef struct column_indexer {
    column_table *table;
    index_builder *builder;
    buffer layout_files; /* the int64_t number of each layout's first file */
    buffer value_counts; /* an int64_t for each chunk */
    input_totals *inputs;
    int64_t row_count, chunk_count; /* the first counts the rows that do not pass too */
    row_reader reader;              /* after the first pass */
} column_indexer;

/* The `build` of an index_recipe whose user is the column_table. */
stoker_status column_index_build(void *table, index_builder *builder, stoker_error *err);

/* Shows the table the sections as they now are. */
void indexer_show_sections(column_indexer *x);

/* For a failure to read a group: passes it on, unless it is the data's fault. Then it only warns,
 * and leaves the rows to fail in their turn. */
stoker_status indexer_excuse(column_indexer *x, const group_entry *g, const stoker_error *why,
                             stoker_error *err);

/* For one who is about to read each footer in turn, and is at file `at`. */
stoker_status expect_footers(column_indexer *x, size_t at, stoker_error *err);

/* The first pass gives a `selection` of 0 to the groups that their statistics leave in doubt. */
stoker_status index_footers(column_indexer *x, stoker_error *err);
stoker_status index_selections(column_indexer *x, stoker_error *err);
stoker_status index_findings(column_indexer *x, int field, stoker_error *err);

/* How many groups ahead the later passes ask for their chunks, and after how many rows they report
 * progress. */
enum { GROUPS_AHEAD = 16, ROWS_A_REPORT = 4096 };

#endif
