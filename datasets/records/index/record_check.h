/* Checking the texts of records against what their fields are read as, and gathering what they tell
 * of those fields: the classes, and the layout of inline arrays. */
#ifndef STOKER_DATASETS_RECORDS_INDEX_RECORD_CHECK_H
#define STOKER_DATASETS_RECORDS_INDEX_RECORD_CHECK_H

#include "datasets/records/fields/class_column.h"
#include "datasets/records/record.h"

typedef struct column_facts {
    class_column labels;
    array_layout arrays;
    bool has_reals, has_empty_arrays;
} column_facts;

typedef struct record_checker {
    const field_set *fields;
    column_facts *columns; /* one for each field */
    char problem[512];
} record_checker;

/* `c` starts zeroed. Free it after a failure too. */
stoker_status record_checker_init(record_checker *c, const field_set *fields, stoker_error *err);
void record_checker_free(record_checker *c);

/* Gives the record a problem, or else trims its texts and turns the names of classes into numbers.
 * These last until the next call. A text that is not UTF-8 is an error. */
stoker_status record_check(record_checker *c, record *r, stoker_error *err);

/* The same for one text, whose problem is an error that does not name the record. */
stoker_status record_check_field(record_checker *c, record *r, int field, stoker_error *err);

/* Counts an array among the field's inline ones. */
void record_checker_note_array(record_checker *c, int field, const array_view *view);

/* What the field's inline arrays have had in common. */
array_layout record_checker_arrays(const record_checker *c, int field);

#endif
