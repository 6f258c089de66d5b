/* A table with more columns than a dataset has fields. Its numbers become one vector, and as many
 * of its other columns as fit stay fields. */
#ifndef STOKER_DATASETS_SURVEY_WIDE_TABLE_H
#define STOKER_DATASETS_SURVEY_WIDE_TABLE_H

#include "datasets/survey/feature_census.h"
#include "datasets/survey/table_parts.h"

/* A zeroed one is empty. */
typedef struct wide_table {
    text_set numbers, others; /* the columns' names */
    int64_t left_out;
} wide_table;

/* From a Parquet or Arrow file's schema, and from TFRecord's features. */
stoker_status wide_table_of_file(wide_table *w, const char *path, stoker_error *err);
stoker_status wide_table_of_features(wide_table *w, const feature_census *c, stoker_error *err);

bool wide_table_is_needed(const wide_table *w);

/* The first writes a list of the other columns, and the second the rest of a `fields` map. */
void wide_table_propose_others(const wide_table *w, proposal *out);
void wide_table_propose_rest(const wide_table *w, proposal *out);

void wide_table_free(wide_table *w);

#endif
