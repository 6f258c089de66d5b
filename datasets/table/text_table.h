/* Reading a table's rows, cut down to the cells that the fields want. */
#ifndef STOKER_DATASETS_TABLE_TEXT_TABLE_H
#define STOKER_DATASETS_TABLE_TEXT_TABLE_H

#include "base/unicode.h"
#include "datasets/index/index_cache.h"
#include "datasets/records/fields/field_set.h"
#include "datasets/table/line_reader.h"

/* In the order of the options' words. */
typedef enum table_format { FORMAT_AUTO, FORMAT_CSV, FORMAT_JSONL } table_format;
typedef enum decimal_mark { DECIMAL_AUTO, DECIMAL_POINT, DECIMAL_COMMA } decimal_mark;
typedef enum tristate { TRISTATE_AUTO, TRISTATE_TRUE, TRISTATE_FALSE } tristate;

typedef struct table_options {
    const char *encoding; /* or NULL */
    int64_t skip_rows;
    int format;
    int header;
    int quotes;
    int decimal;
    char separator; /* 0 to find it */
} table_options;

typedef struct table_row {
    int64_t line;
    char problem[512]; /* why the row is a bad sample, with no cells; else empty */
    number_style style;
    span cells[MAX_FIELDS];
} table_row;

/* One file being read. Set all but `lines` and `row`, and call table_rewind before a reader. */
typedef struct table_input {
    const data_file *file;
    const table_options *options;
    const field_set *fields;
    index_builder *builder; /* for warnings and progress */
    stoker_status (*take_row)(void *user, table_row *row, stoker_error *err);
    void *user;
    line_reader lines;
    table_row row;
    bool seeks_part_columns; /* see part_columns.h */
} table_input;

/* Goes to the first line after `skip_rows`. */
stoker_status table_rewind(table_input *in, stoker_error *err);

/* Each gives every row to `take_row`. What is wrong with one row is that row's problem; what leaves
 * the whole file in doubt is an error, with the line and the option that settles it. */
stoker_status csv_read_rows(table_input *in, stoker_error *err);
stoker_status jsonl_read_rows(table_input *in, stoker_error *err);

/* The column or key that a field reads. */
const char *column_name(const field_spec *spec);

/* Whether they are the same but for the case of ASCII letters, the spelling of accents, white space
 * around them, and ' ', '_' and '-'. */
bool names_are_alike(span a, span b);

#endif
