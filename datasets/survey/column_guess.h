/* Guessing from a table's first rows what each of its columns holds. */
#ifndef STOKER_DATASETS_SURVEY_COLUMN_GUESS_H
#define STOKER_DATASETS_SURVEY_COLUMN_GUESS_H

#include "datasets/records/fields/number_text.h"
#include "datasets/records/index/text_set.h"
#include "datasets/survey/surveyors.h"

typedef enum cell_type {
    CELL_WHOLE,
    CELL_REAL,
    CELL_ARRAY, /* a list of numbers, or the name of a .npy file */
    CELL_IMAGE, /* these three are the names of files */
    CELL_SOUND,
    CELL_VIDEO,
    CELL_TEXT,
    CELL_TYPES
} cell_type;

typedef struct column_guess {
    int64_t cells[CELL_TYPES]; /* how many there were of each type, blank ones apart */
    text_set values;           /* the different ones, while they are few and short */
    bool has_many_values;
    char *file; /* the first that a cell names; or NULL */
} column_guess;

/* A zeroed one is empty. */
typedef struct table_guess {
    text_set names;
    buffer columns; /* of column_guess, one for each name */
    int64_t rows;
    bool is_by_number;     /* the names are the columns' numbers */
    bool has_more_columns; /* than a table can read */
} table_guess;

/* False when memory runs out. */
bool table_guess_add(table_guess *t, span column, span cell, number_style style);
/* After the rows: adds the columns that the files' folders stand for. */
bool table_guess_add_partitions(table_guess *t, const file_choice *files);
void table_guess_free(table_guess *t);

cell_type cell_type_of(span cell, number_style style);

/* Writes `root` and `fields`. Gives STOKER_END for a table that lies beside images and names none.
 */
stoker_status table_guess_propose(const table_guess *t, survey *s, stoker_error *err);

#endif
