/* A layout: a format, a schema and features, which many files may share; and where a table's inputs
 * lie in such files. */
#ifndef STOKER_DATASETS_COLUMNS_PLAN_FILE_LAYOUT_H
#define STOKER_DATASETS_COLUMNS_PLAN_FILE_LAYOUT_H

#include "datasets/columns/column_formats.h"
#include "datasets/columns/plan/features.h"
#include "datasets/records/fields/field_set.h"

enum { MAX_PICKS = 8 };

/* What an input has in each row. */
typedef enum source_form {
    FORM_ABSENT, /* these files have no such column */
    FORM_NULL,
    FORM_NUMBER,
    FORM_TEXT,
    FORM_BYTES,
    FORM_FILE,  /* a struct of `bytes` and `path` */
    FORM_ARRAY, /* lists, with numbers in the innermost */
    FORM_NESTED
} source_form;

/* One item of a list; a negative one counts from the end. */
typedef struct list_pick {
    int list;
    int64_t item;
} list_pick;

/* Where an input lies. "a.0.b" picks an item, and then `top` is `node`. Without the number it
 * stands for the `b` of every item, and `top` is the list. */
typedef struct column_source {
    source_form form;
    int node, top;
    bool is_loose; /* the column's name differs from the input's, in case or in marks */
    int pick_count;
    list_pick picks[MAX_PICKS];
    int first_slot, slot_count; /* of the leaves from `node` down */
} column_source;

/* A leaf that is read. */
typedef struct layout_slot {
    int node;
    bool is_for_field; /* and not just for `where` */
} layout_slot;

typedef struct file_layout {
    const char *path; /* of the first file that has it */
    int format;
    column_schema schema;
    json_t *metadata, *shapes;
    node_feature *features; /* for each node */

    /* The rest is set by file_layout_bind. */
    column_source *sources; /* for each input */
    condition *conditions;  /* the table's, in the terms of these columns */
    int condition_count;
    layout_slot *slots; /* in the order of the schema */
    int slot_count;
} file_layout;

/* The form in which an index keeps a layout. False when memory runs out. */
bool file_layout_pack(int format, const column_schema *schema, span features, span shapes,
                      buffer *out);

/* Trusts nothing in `packed`. `out` starts zeroed but for its path. Free it after a failure too. */
stoker_status file_layout_unpack(span packed, file_layout *out, stoker_error *err);
/* `follows_others` only chooses the advice for a column that is not there. */
stoker_status file_layout_bind(file_layout *layout, bool follows_others, const field_set *fields,
                               stoker_error *err);
void file_layout_free(file_layout *layout);

/* What the numbers of an input that both have mean differently: "classes", say; or NULL. */
const char *meaning_that_differs(const file_layout *a, const file_layout *b, int input);

static inline const schema_node *layout_node(const file_layout *layout, int node)
{
    return schema_at(&layout->schema, node);
}

/* The one leaf of a number, a text or an array. */
static inline int source_leaf(const file_layout *layout, const column_source *source)
{
    return layout_node(layout, source->node)->end - 1;
}

/* For a FORM_ARRAY whose innermost lists are flat tensors; else NULL. */
static inline const json_t *source_tensor(const file_layout *layout, const column_source *source)
{
    int list = layout_node(layout, source_leaf(layout, source))->parent;
    return list >= source->top ? layout->features[list].tensor : NULL;
}

/* ---- column_path.c ---- */

/* Sets all of `out` but its slots. A column that is not there is an error only if `is_needed`. */
stoker_status source_find(const file_layout *layout, const field_input *input, bool is_needed,
                          column_source *out, stoker_error *err);

/* Whether the input has only found a column of a like name, such as `_id` for `id`, which the
 * `other` layout shows to be another one, by having both. */
bool source_is_lookalike(const file_layout *layout, const file_layout *other, int input,
                         const value *written);

source_form form_of_node(const file_layout *layout, int node);
const char *form_name(source_form form); /* "numbers" */

/* The first leaf from `node` down that cannot be read; or NULL. */
const schema_node *unsupported_leaf(const file_layout *layout, int node);

/* ---- column_terms.c ---- */

/* Reads a condition in the terms of its column: its numbers, dates, texts or classes. Of a list or
 * a struct it can only ask whether that is null, and then `node` becomes one leaf below `top`. */
stoker_status source_condition_read(const file_layout *layout, column_source *source,
                                    const value *config, condition *out, stoker_error *err);

#endif
