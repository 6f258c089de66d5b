/* Collecting the classes of one column while its records are read. */
#ifndef STOKER_DATASETS_RECORDS_FIELDS_CLASS_COLUMN_H
#define STOKER_DATASETS_RECORDS_FIELDS_CLASS_COLUMN_H

#include "datasets/index/index_cache.h"
#include "datasets/records/fields/field_set.h"
#include "datasets/records/index/text_set.h"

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

/* Gives the numbers of that cell's classes as varints, which last until the next call. */
bool class_column_number(class_column *column, span *numbers);

/* For classes that were met and not given: sorts them into an index's found_class entries and
 * names, and warns of those that may be no classes. */
bool class_column_write(class_column *column, buffer *section, buffer *names);
bool class_column_warn(const class_column *column, index_builder *builder);

#endif
