/* Making a record of a table's row, under the table's `where`, defaults and vectors. */
#ifndef STOKER_DATASETS_RECORDS_ROW_H
#define STOKER_DATASETS_RECORDS_ROW_H

#include "datasets/records/block.h"

/* For messages, as in a record. */
typedef struct row_name {
    const char *shard;
    int64_t line;
    span key;
} row_name;

/* `cells` has a value for each of the set's inputs: HOLDS_NOTHING for a null or an empty cell, and
 * otherwise a number, a text or a file. Adds no record for a row that does not pass. False
 * when memory runs out. */
bool row_add(const field_set *fields, record_block *block, row_name name, const column_value *cells,
             number_style style);

bool row_passes(const field_set *fields, const column_value *cells, number_style style);

/* The cell as its field takes it: the default in place of nothing, and for a field of numbers the
 * number that a text spells. */
column_value cell_for_field(const field_input *input, column_value cell, number_style style);

/* Writes an entry of a vector from what that gave. A failure makes a bad sample. */
stoker_status vector_store(const field_input *input, column_value cell, void *vector,
                           size_t position, stoker_error *err);

bool cell_passes(const condition *c, column_value cell, number_style style);

#endif
