/* One entry of a table's `where`: what a column must hold for its row to be a sample. */
#ifndef STOKER_DATASETS_RECORDS_FIELDS_CONDITION_H
#define STOKER_DATASETS_RECORDS_FIELDS_CONDITION_H

#include "base/config/value.h"
#include "datasets/records/fields/number_text.h"
#include "datasets/records/index/text_set.h"

/* A column's value, or a bound on its values. */
typedef struct term {
    bool is_number;
    parsed_number number;
    span text;
} term;

typedef struct condition {
    bool has_min, has_max;
    term min, max;
    bool has_choices, excludes; /* the value is among the choices, or else is not */
    bool null_is_choice;
    text_set texts;
    buffer numbers; /* parsed_number, sorted */
} condition;

/* Says what a config's text stands for beside the column. `out` arrives as that text. */
typedef stoker_status (*term_reader)(const void *column, const value *written, term *out,
                                     stoker_error *err);

/* For cells, which have no type: a number unless it is in quotes. */
stoker_status term_for_cells(const void *column, const value *written, term *out,
                             stoker_error *err);

/* `out` starts zeroed. Free it after a failure too. */
stoker_status condition_read(const value *config, term_reader read_term, const void *column,
                             condition *out, stoker_error *err);
void condition_free(condition *c);

bool condition_has_numbers(const condition *c);

bool condition_passes_null(const condition *c);
bool condition_passes_number(const condition *c, parsed_number number);
/* Beside numbers, the text counts as the number that it spells. */
bool condition_passes_text(const condition *c, span text, number_style style);

typedef enum verdict { NONE_PASS, SOME_MAY_PASS, ALL_PASS } verdict;

/* Of values from `low` to `high`, of which none is null or NaN. */
verdict condition_judge(const condition *c, term low, term high);

#endif
