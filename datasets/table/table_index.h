/* The index of tables. It holds the wanted cells themselves, so a table is parsed only once, and
 * may be gzipped or in any encoding. */
#ifndef STOKER_DATASETS_TABLE_TABLE_INDEX_H
#define STOKER_DATASETS_TABLE_TABLE_INDEX_H

#include "datasets/records/record_index.h"
#include "datasets/table/text_table.h"

/* Also gives each field what the rows tell of it: its class names, or its inline arrays' layout. */
stoker_status table_index_open(const file_list *tables, const table_options *options,
                               field_set *fields, const dataset_context *context,
                               dataset_index *out, stoker_error *err);

typedef struct table_record {
    size_t table;
    int64_t line;
    span problem; /* if it has one, nothing follows */
    number_style style;
    span cells[MAX_FIELDS];
    int64_t labels[MAX_FIELDS]; /* in place of the cells of classes */
} table_record;

bool table_record_read(const dataset_index *index, const field_set *fields, int64_t row,
                       table_record *out);

/* Takes the next label from the cell of an AS_CLASSES field. */
bool table_label_read(const dataset_index *index, int field, span *record, int64_t *label);

/* ---- Between the index and what builds it ---------------------------------------------------- */

enum { TABLE_COLUMNS = RECORD_OWN_SECTIONS, TABLE_CLASSES, TABLE_CLASS_NAMES };

typedef struct indexed_column {
    array_layout arrays;
    uint64_t first_class;
    uint64_t class_count;
} indexed_column;

/* Records number the classes in the order in which they were met. A column's entry i holds the
 * label of the i-th that was met, and the name of label i. */
typedef struct indexed_class {
    int64_t label;
    uint64_t name;
} indexed_class;

stoker_status table_index_build(const file_list *tables, const table_options *options,
                                const field_set *fields, index_builder *builder, stoker_error *err);

#endif
