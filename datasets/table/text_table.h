/* What the formats that are lines of text share. Their offsets count lines. */
#ifndef STOKER_DATASETS_TABLE_TEXT_TABLE_H
#define STOKER_DATASETS_TABLE_TEXT_TABLE_H

#include "base/text/unicode.h"
#include "datasets/records/format.h"
#include "datasets/table/line_reader.h"

/* In the order of the options' words. */
typedef enum decimal_mark { DECIMAL_AUTO, DECIMAL_POINT, DECIMAL_COMMA } decimal_mark;
typedef enum tristate { TRISTATE_AUTO, TRISTATE_TRUE, TRISTATE_FALSE } tristate;

typedef struct table_options {
    const char *encoding; /* or NULL */
    int64_t skip_rows;
    int header;
    int quotes;
    int decimal;
    char separator; /* 0 to find it */
} table_options;

/* One file being read. Free it after a failure too. */
typedef struct text_table {
    format_input *input;
    const table_options *options;
    const field_set *fields;
    line_reader lines;
    column_value *cells; /* of the row in hand, as row_add takes them */
} text_table;

/* Starts, or starts again, after the first `line` lines and after `skip_rows`. */
stoker_status text_table_open(text_table *t, format_input *input, int64_t line, stoker_error *err);

void text_table_free(text_table *t);

/* Ends the block here if it is full, and says so. */
bool text_table_ends_block(const text_table *t, record_block *block);

/* Adds the row in hand, if it passes. */
stoker_status text_table_add(text_table *t, record_block *block, int64_t line, number_style style,
                             stoker_error *err);
stoker_status text_table_add_bad(text_table *t, record_block *block, int64_t line,
                                 const char *problem, stoker_error *err);

#endif
