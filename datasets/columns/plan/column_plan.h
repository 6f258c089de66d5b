/* A table's plan: its fields, and how they are read from each layout that its files have. It
 * follows from the config and the layouts alone, so an index need keep only those. */
#ifndef STOKER_DATASETS_COLUMNS_PLAN_COLUMN_PLAN_H
#define STOKER_DATASETS_COLUMNS_PLAN_COLUMN_PLAN_H

#include "datasets/columns/plan/file_layout.h"
#include "datasets/index/index_cache.h"

/* What the config asks for. */
typedef struct column_request {
    const value *config; /* the `dataset` map */
    const value *fields; /* a map, a list of names, or NULL for all columns */
    const value *where;  /* or NULL */
    const option *field_options;
    int format; /* or NO_COLUMN_FORMAT to go by each file */
} column_request;

/* Set the first two, and zero the rest. */
typedef struct column_plan {
    const column_request *request;
    field_set *fields;

    value *chosen;   /* `fields` as a map, with each struct taken apart */
    text_set packed; /* the layouts, as an index keeps them */
    buffer layouts;
} column_plan;

/* Gives the layout's number, and adds it if it is new. The first one chooses the fields, and warns
 * `builder`, unless that is NULL, of the columns that it leaves out. `path` outlives the plan. */
stoker_status column_plan_add(column_plan *plan, span packed, const char *path,
                              index_builder *builder, int *number, stoker_error *err);

/* For column_plan_settle. Where a file lacks a column, one of a like name must not stand in. */
stoker_status column_plan_drop_lookalikes(column_plan *plan, stoker_error *err);

/* After the last layout: gives each field what the columns' types and features tell of it. */
stoker_status column_plan_settle(column_plan *plan, stoker_error *err);

/* Frees the fields too. The plan can then be made again. */
void column_plan_clear(column_plan *plan);

static inline int plan_layout_count(const column_plan *plan)
{
    return (int)(plan->layouts.size / sizeof(file_layout));
}

static inline file_layout *plan_layout(const column_plan *plan, int number)
{
    return (file_layout *)plan->layouts.data + number;
}

static inline bool column_may_name_files(const field_spec *spec, const file_layout *layout)
{
    source_form form = layout->sources[spec->first_input].form;
    return field_reads_files(spec) && (form == FORM_TEXT || form == FORM_FILE);
}

/* Whether the config leaves it to the data what the field is read as. */
static inline bool field_is_inferred(const field_spec *spec)
{
    return !value_get(spec->config, "as") && !value_get(spec->config, "dtype") && !spec->shape &&
           !field_is_vector(spec);
}

#endif
