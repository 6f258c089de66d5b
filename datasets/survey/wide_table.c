#include "datasets/survey/wide_table.h"

#include "datasets/columns/column_formats.h"
#include "datasets/records/fields/field_set.h"
#include "datasets/records/partitions.h"

/* Each of the others may need a condition too. */
enum { MOST_OTHERS = MAX_FIELDS - 1, MOST_NUMBERS = MAX_INPUTS - 2 * MAX_FIELDS };

static stoker_status add_column(wide_table *w, span name, bool is_number, stoker_error *err)
{
    bool joins = is_number && !names_label_or_id(name);
    text_set *names = joins ? &w->numbers : &w->others;
    if (text_set_count(names) == (joins ? MOST_NUMBERS : MOST_OTHERS) || name.size == 0)
        w->left_out++;
    else if (text_set_add(names, name) < 0)
        return FAIL_MEMORY(err);
    return STOKER_OK;
}

/* ---- Parquet and Arrow ---- */

/* A struct of `bytes` and `path` is one file. */
static bool is_taken_apart(const column_schema *s, int node)
{
    const schema_node *n = schema_at(s, node);
    if (n->type != NODE_STRUCT)
        return false;
    return n->end != node + 3 || !text_is_among(schema_name(s, node + 1), "bytes path") ||
           !text_is_among(schema_name(s, node + 2), "bytes path");
}

static bool is_readable(const column_schema *s, int node)
{
    for (int i = node; i < schema_at(s, node)->end; i++)
        if (schema_at(s, i)->type == NODE_UNSUPPORTED)
            return false;
    return schema_at(s, node)->type != NODE_NULL;
}

/* `name` holds the parent's, with its dot. */
static stoker_status add_members(wide_table *w, const column_schema *s, int parent, buffer *name,
                                 stoker_error *err)
{
    size_t start = name->size;
    for (int i = parent + 1; i < schema_at(s, parent)->end; i = schema_at(s, i)->end) {
        const schema_node *n = schema_at(s, i);
        name->size = start;
        if (!buffer_append(name, schema_name(s, i).data, n->name_size) ||
            !buffer_append(name, ".", 1))
            return FAIL_MEMORY(err);
        if (is_taken_apart(s, i))
            TRY(add_members(w, s, i, name, err));
        else if (is_readable(s, i))
            TRY(add_column(w, (span){name->data, name->size - 1},
                           n->type == NODE_NUMBER && n->tick == 0, err));
        else
            w->left_out++;
    }
    return STOKER_OK;
}

static stoker_status read_schema(const data_file *file, column_schema *schema, stoker_error *err)
{
    int format;
    TRY(column_format_find(file, &format, err));
    if (format == NO_COLUMN_FORMAT)
        return STOKER_OK;
    open_object object;
    void *footer = NULL;
    int64_t groups;
    TRY(object_open_listed(file, &object, err));
    stoker_status status =
        column_formats[format]->open_footer(file, &object, schema, &footer, &groups, err);
    if (footer)
        column_formats[format]->close_footer(footer);
    object_close(&object);
    return error_name(status, file->path, err);
}

static stoker_status add_partitions(wide_table *w, const char *path, stoker_error *err)
{
    partitions p;
    partitions_of_path(path, &p);
    for (int i = 0; i < p.count; i++)
        TRY(add_column(w, p.items[i].name, false, err));
    return STOKER_OK;
}

stoker_status wide_table_of_file(wide_table *w, const char *path, stoker_error *err)
{
    file_list list = {0};
    column_schema schema = {0};
    buffer name = {0};
    stoker_status status = add_partitions(w, path, err);
    if (status == STOKER_OK)
        status = file_list_of_one(path, &list, err);
    if (status == STOKER_OK)
        status = read_schema(list.files, &schema, err);
    if (status == STOKER_OK && schema_count(&schema) > 0)
        status = add_members(w, &schema, 0, &name, err);
    buffer_free(&name);
    schema_free(&schema);
    file_list_free(&list);
    return status;
}

/* ---- TFRecord ---- */

stoker_status wide_table_of_features(wide_table *w, const feature_census *c, stoker_error *err)
{
    for (int64_t i = 0; i < text_set_count(&c->names); i++) {
        const feature_facts *facts = feature_census_at(c, i);
        TRY(add_column(w, text_set_at(&c->names, i),
                       facts->type != FEATURE_BYTES && facts->most == 1, err));
    }
    return STOKER_OK;
}

/* ---- Proposing ---- */

bool wide_table_is_needed(const wide_table *w)
{
    return text_set_count(&w->numbers) + text_set_count(&w->others) + w->left_out > MAX_FIELDS;
}

void wide_table_propose_others(const wide_table *w, proposal *out)
{
    for (int64_t i = 0; i < text_set_count(&w->others); i++)
        propose(out, i ? ", %q" : "[%q", text_set_at(&w->others, i));
    propose(out, "]");
}

void wide_table_propose_rest(const wide_table *w, proposal *out)
{
    bool is_taken = text_set_find(&w->others, text_of("features")) >= 0;
    for (int64_t i = 0; i < text_set_count(&w->numbers); i++) {
        propose_vector_lead(out, is_taken ? "features_" : "features", i);
        propose(out, "%q", text_set_at(&w->numbers, i));
    }
    if (text_set_count(&w->numbers) > 0)
        propose_vector_end(out, true);
    propose_left_out(out, w->left_out);
}

void wide_table_free(wide_table *w)
{
    text_set_free(&w->numbers);
    text_set_free(&w->others);
}
