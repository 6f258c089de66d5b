/* Collecting the classes of one column while a table is indexed. */
#ifndef STOKER_DATASETS_RECORDS_FIELDS_CLASS_COLUMN_H
#define STOKER_DATASETS_RECORDS_FIELDS_CLASS_COLUMN_H

#include "datasets/records/text_set.h"
#include "datasets/table/table_index.h"

typedef struct class_column {
    const field_spec *spec;
    text_set classes; /* in the order in which they were given, or met */
    buffer names;     /* of the cell in hand, as class_list_read leaves them */
    buffer numbers;
    int64_t lists;
    bool has_repeats; /* within one list */
} class_column;

/* `column` starts zeroed. Free it after a failure too. */
stoker_status class_column_init(class_column *column, const field_spec *spec, stoker_error *err);
void class_column_free(class_column *column);

/* Takes a cell in hand, and sets `*wrong` if it makes a bad sample. These functions give false when
 * memory runs out. */
bool class_column_examine(class_column *column, span cell, const char **wrong);

/* Appends that cell to a record: a class's number, or for AS_CLASSES a counted run of them. */
bool class_column_write_cell(class_column *column, buffer *record);

/* Writes the classes into the index, with warnings of those that may be none. */
bool class_column_conclude(class_column *column, index_builder *builder);

#endif
