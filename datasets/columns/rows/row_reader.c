#include "datasets/columns/rows/row_reader.h"

#include "base/error.h"
#include "datasets/columns/partition_columns.h"
#include "datasets/records/row.h"

/* So that the names in a column are numbered as the field numbers them. */
static stoker_status learn_classes(row_reader *r, int field, stoker_error *err)
{
    const field_spec *spec = &r->table->files.fields.specs[field];
    for (int64_t i = 0; field_has_classes(spec) && spec->found_names && i < spec->class_count;
         i++) {
        int64_t label =
            text_set_add(&r->checker.columns[field].labels.classes, text_of(spec->found_names[i]));
        if (label < 0)
            return FAIL_MEMORY(err);
        if (label != i)
            return FAIL_AT(spec->config, err, "two classes are named '%s'; use `as: array`",
                           spec->found_names[i]);
    }
    return STOKER_OK;
}

stoker_status row_reader_init(row_reader *r, const column_table *t, struct page_cache *cache,
                              const stoker_worker_info *worker, stoker_error *err)
{
    r->table = t;
    r->worker = worker ? *worker : r->worker;
    r->setup =
        (reader_setup){cache, t->open_files, worker ? &r->worker : NULL, t->files.shards.count};
    for (int i = 0; i < plan_layout_count(&t->plan); i++)
        r->setup.slot_count =
            (int)max_i64(r->setup.slot_count, plan_layout(&t->plan, i)->slot_count);
    r->filler.files = &t->files;
    TRY(record_checker_init(&r->checker, &t->files.fields, err));
    for (int i = 0; i < t->files.fields.count; i++)
        TRY(learn_classes(r, i, err));
    return STOKER_OK;
}

void row_reader_free(row_reader *r)
{
    for (int i = 0; i < COLUMN_FORMAT_COUNT; i++)
        if (r->readers[i])
            column_formats[i]->free_reader(r->readers[i]);
    record_checker_free(&r->checker);
    record_filler_free(&r->filler);
    buffer_free(&r->file_names);
    buffer_free(&r->json);
    buffer_free(&r->leaf_texts);
    buffer_free(&r->leaf_entries);
    buffer_free(&r->leaf_cursors);
    memset(r, 0, sizeof *r);
}

/* ---- Items of lists ---- */

static int64_t end_of_item(const leaf_row *row, int64_t entry, int level)
{
    do
        entry++;
    while (entry < row->entry_count && entry_repetition(row, entry) > level);
    return entry;
}

static int64_t values_among(const leaf_row *row, const schema_node *leaf, int64_t first,
                            int64_t end)
{
    int64_t count = 0;
    for (int64_t i = first; i < end; i++)
        count += entry_definition(row, leaf, i) == leaf->defined_at;
    return count;
}

/* Narrows the entries of one list to those of one item. False if it has no such item. */
static bool pick_item(leaf_row *row, const schema_node *leaf, const schema_node *list, int64_t item)
{
    int level = list->list_depth + 1;
    if (entry_definition(row, leaf, 0) <= list->defined_at)
        return false;
    if (item < 0)
        for (int64_t i = 0; i < row->entry_count; i = end_of_item(row, i, level))
            item++;
    int64_t first = 0;
    for (; item > 0 && first < row->entry_count; item--)
        first = end_of_item(row, first, level);
    if (item < 0 || first == row->entry_count)
        return false;
    int64_t end = end_of_item(row, first, level), before = values_among(row, leaf, 0, first);
    row->value_count = values_among(row, leaf, first, end);
    row->entry_count = end - first;
    if (row->definitions)
        row->definitions += first;
    if (row->repetitions)
        row->repetitions += first;
    if (row->texts)
        row->texts += before;
    if (row->numbers)
        row->numbers =
            (const uint8_t *)row->numbers + (size_t)before * stoker_dtype_size(row->dtype);
    return true;
}

/* ---- Sources ---- */

static stoker_status read_leaf(row_reader *r, const chunk_address *chunk, leaf_row *out,
                               stoker_error *err)
{
    const column_format *format = column_formats[r->layout->format];
    void **reader = &r->readers[r->layout->format];
    if (!*reader && !(*reader = format->new_reader(&r->setup)))
        return FAIL_MEMORY(err);
    *out = (leaf_row){0};
    if (node_is_partition(chunk->leaf))
        partition_read_row(chunk, &r->partition_text, out);
    else
        TRY(format->read_row(*reader, chunk, r->row, out, err));
    node_type type = chunk->leaf->type;
    bool has_values = type == NODE_NUMBER ? out->numbers && number_dtype_is_known(out->dtype)
                                          : type == NODE_NULL || out->texts;
    if (out->entry_count < 1 || (out->value_count > 0 && !has_values))
        return FAIL_RECORD(err);
    return STOKER_OK;
}

stoker_status row_read_source(row_reader *r, const column_source *source, int slot, leaf_row *out,
                              bool *is_null, stoker_error *err)
{
    chunk_address chunk = group_chunk(r->table, r->group, slot);
    stoker_status status = read_leaf(r, &chunk, out, err);
    if (status < 0)
        error_prefix(err, "column '%s'",
                     node_path(&r->layout->schema, r->layout->slots[slot].node).text);
    TRY(status);
    *is_null = true;
    for (const list_pick *p = source->picks; p < source->picks + source->pick_count; p++)
        if (!pick_item(out, chunk.leaf, layout_node(r->layout, p->list), p->item))
            return STOKER_OK;
    const schema_node *top = layout_node(r->layout, source->top);
    *is_null = top->type == NODE_NULL || entry_definition(out, chunk.leaf, 0) < top->defined_at;
    return STOKER_OK;
}

/* Leaves `out` alone if the leaf is null. */
static stoker_status read_one(row_reader *r, const column_source *source, int slot,
                              column_value *out, stoker_error *err)
{
    leaf_row row;
    bool is_null;
    TRY(row_read_source(r, source, slot, &row, &is_null, err));
    node_type type = layout_node(r->layout, r->layout->slots[slot].node)->type;
    if (is_null || row.value_count == 0 || type == NODE_NULL)
        return STOKER_OK;
    *out = type == NODE_NUMBER
               ? value_of_number(number_load(row.dtype, row.numbers, 0))
               : value_of_bytes(type == NODE_TEXT ? HOLDS_TEXT : HOLDS_FILE, row.texts[0]);
    return STOKER_OK;
}

stoker_status row_read_cell(row_reader *r, const column_source *source, column_value *out,
                            stoker_error *err)
{
    *out = (column_value){HOLDS_NOTHING};
    if (source->form <= FORM_NULL)
        return STOKER_OK;
    if (source->form != FORM_FILE)
        return read_one(r, source, source->first_slot, out, err);
    bool path_is_first = *schema_name(&r->layout->schema, source->node + 1).data == 'p';
    TRY(read_one(r, source, source->first_slot + path_is_first, out, err));
    return out->holds == HOLDS_NOTHING
               ? read_one(r, source, source->first_slot + !path_is_first, out, err)
               : STOKER_OK;
}

/* An empty text for a list or a struct that is not null. */
static stoker_status read_presence(row_reader *r, const column_source *source, column_value *out,
                                   stoker_error *err)
{
    leaf_row row;
    bool is_null;
    TRY(row_read_source(r, source, source->first_slot, &row, &is_null, err));
    *out = value_of_bytes(is_null ? HOLDS_NOTHING : HOLDS_TEXT, text_of(""));
    return STOKER_OK;
}

stoker_status row_passes_where(row_reader *r, bool *passes, stoker_error *err)
{
    const column_source *sources = r->layout->sources + r->table->files.fields.first_condition;
    *passes = true;
    for (int i = 0; *passes && i < r->layout->condition_count; i++) {
        column_value cell;
        TRY((sources[i].form > FORM_BYTES ? read_presence : row_read_cell)(r, &sources[i], &cell,
                                                                           err));
        *passes = cell_passes(&r->layout->conditions[i], cell, NUMBER_PLAIN);
    }
    return STOKER_OK;
}
