/* Columns such as `offset`, which make a row only a part of the file that it names. Such a
 * column draws a warning unless a field reads it. */
#ifndef STOKER_DATASETS_TABLE_PART_COLUMNS_H
#define STOKER_DATASETS_TABLE_PART_COLUMNS_H

#include "datasets/table/text_table.h"

/* Whether a field reads files that may be meant in part, and no such column has yet been found. */
bool seeks_part_columns(const text_table *t);

bool marks_a_part(span column);

/* Also ends the search. False when memory runs out. */
bool warn_of_part_column(text_table *t, span column);

/* For a row that lacks the input's key. That is usual for an offset, but for a `duration` or an
 * `end` it may be a slip in the config. False when memory runs out. */
bool warn_of_missing_bound(text_table *t, const field_input *input);

#endif
