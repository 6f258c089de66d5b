/* Columns such as `offset`, which make a row only a part of the file that it names. Files are read
 * whole, so such a column draws a warning unless a field reads it. */
#ifndef STOKER_DATASETS_TABLE_PART_COLUMNS_H
#define STOKER_DATASETS_TABLE_PART_COLUMNS_H

#include "datasets/table/text_table.h"

/* The first field whose files may be meant in part, or NULL. */
const field_spec *field_with_parts(const field_set *fields);

bool marks_a_part(span column);

/* Also ends the search, by clearing `seeks_part_columns`. False when memory runs out. */
bool warn_of_part_column(table_input *in, span column);

#endif
