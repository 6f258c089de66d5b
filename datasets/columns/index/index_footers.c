/* The first pass: each file's layout, and the places and statistics of its groups. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "datasets/columns/index/column_indexer.h"
#include "datasets/columns/index/layout_packer.h"

/* Far above any real one, and so that sums cannot overflow. */
#define LARGEST_TOTAL (INT64_MAX / 4)

typedef struct footer_reader {
    column_indexer *indexer;
    const column_format *format;
    open_object object;
    void *footer;
    column_schema schema;
    layout_packer packer;
    buffer facts, place;
    group_entry group; /* the one in hand */
} footer_reader;

static void add_to(int64_t *total, int64_t more)
{
    *total = min_i64(*total + clamp_i64(more, 0, LARGEST_TOTAL), LARGEST_TOTAL);
}

/* ---- Statistics ---- */

static verdict judge_values(const condition *c, const schema_node *leaf, const chunk_statistics *s)
{
    if (!s->has_bounds)
        return SOME_MAY_PASS;
    if (leaf->type != NODE_NUMBER)
        return condition_judge(c, (term){.text = s->low_text}, (term){.text = s->high_text});
    verdict v = condition_judge(c, (term){true, s->low}, (term){true, s->high});
    /* Bounds say nothing of NaN. */
    bool nan_passes = c->excludes && !c->has_min && !c->has_max;
    return leaf->dtype >= STOKER_FLOAT16 && nan_passes != (v == ALL_PASS) ? SOME_MAY_PASS : v;
}

static verdict judge_chunk(const condition *c, const schema_node *leaf, const chunk_statistics *s,
                           int64_t row_count)
{
    verdict of_nulls = condition_passes_null(c) ? ALL_PASS : NONE_PASS;
    if (leaf->list_depth > 0)
        return SOME_MAY_PASS;
    if (leaf->type == NODE_NULL || s->null_count == row_count)
        return of_nulls;
    verdict v = judge_values(c, leaf, s);
    return s->null_count == 0 || v == of_nulls ? v : SOME_MAY_PASS;
}

static verdict judge_group(const footer_reader *r, const file_layout *layout)
{
    const chunk_facts *facts = (const chunk_facts *)r->facts.data;
    const column_source *sources =
        layout->sources + r->indexer->table->files.fields.first_condition;
    verdict all = ALL_PASS;
    for (int i = 0; i < layout->condition_count; i++) {
        const chunk_statistics *s = &facts[sources[i].first_slot].statistics;
        verdict v = sources[i].form > FORM_BYTES
                        ? SOME_MAY_PASS
                        : judge_chunk(&layout->conditions[i], layout_node(layout, sources[i].node),
                                      s, r->group.row_count);
        all = v < all ? v : all;
    }
    return all;
}

static void count_chunks(const footer_reader *r, const file_layout *layout)
{
    column_table *t = r->indexer->table;
    const chunk_facts *facts = (const chunk_facts *)r->facts.data;
    for (int slot = 0; slot < layout->slot_count; slot++) {
        add_to(&t->totals.all_bytes, facts[slot].unpacked_bytes);
        if (!layout->slots[slot].is_for_field)
            continue;
        add_to(&t->totals.field_bytes, facts[slot].unpacked_bytes);
        t->totals.grain_bytes = clamp_i64(facts[slot].grain_bytes, t->totals.grain_bytes, 4 * GIB);
        t->totals.needs_unpacking |= !facts[slot].is_plain;
    }
    for (int i = 0; i < t->files.fields.first_condition; i++) {
        const column_source *s = &layout->sources[i];
        for (int slot = s->first_slot; slot < s->first_slot + s->slot_count; slot++)
            add_to(&r->indexer->inputs[i].bytes, facts[slot].unpacked_bytes);
        if (s->slot_count == 1 && s->form <= FORM_BYTES && s->pick_count == 0)
            add_to(&r->indexer->inputs[i].null_count,
                   s->form == FORM_NULL ? r->group.row_count
                                        : facts[s->first_slot].statistics.null_count);
    }
}

/* ---- Groups ---- */

static stoker_status place_chunk(footer_reader *r, const file_layout *layout, int node,
                                 chunk_facts *facts, stoker_error *err)
{
    if (node_is_partition(layout_node(layout, node)))
        return partition_chunk(&r->packer.partitions, layout_node(layout, node), r->group.row_count,
                               facts, &r->place)
                   ? STOKER_OK
                   : FAIL_MEMORY(err);
    stoker_status status =
        r->format->chunk(r->footer, schema_at(&r->schema, node), facts, &r->place, err);
    if (status < 0)
        error_prefix(err, "column '%s'", node_path(&r->schema, node).text);
    return status;
}

static stoker_status write_places(footer_reader *r, const file_layout *layout, stoker_error *err)
{
    buffer *places = &r->indexer->builder->sections[CHUNK_PLACES];
    size_t start = round_up(places->size, sizeof(uint32_t)), count = (size_t)layout->slot_count;
    size_t added = start + count * sizeof(uint32_t) - places->size;
    void *ends = buffer_extend(places, added);
    if (!ends || !buffer_reserve(&r->facts, count * sizeof(chunk_facts)))
        return FAIL_MEMORY(err);
    memset(ends, 0, added);
    r->group.places = (int64_t)start;
    for (size_t slot = 0; slot < count; slot++) {
        chunk_facts *facts = (chunk_facts *)r->facts.data + slot;
        *facts = (chunk_facts){.statistics.null_count = -1};
        int node = layout->slots[slot].node;
        r->place.size = 0;
        TRY(place_chunk(r, layout, node, facts, err));
        if (places->size + r->place.size - start > UINT32_MAX ||
            !buffer_append(places, r->place.data, r->place.size))
            return FAIL_MEMORY(err);
        ((uint32_t *)(places->data + start))[slot] = (uint32_t)(places->size - start);
    }
    return STOKER_OK;
}

/* Only a file that has rows counts, since an empty one may have been given any schema. */
static stoker_status find_layout(footer_reader *r, int format, stoker_error *err)
{
    column_indexer *x = r->indexer;
    column_plan *plan = &x->table->plan;
    span packed;
    TRY(error_name(
        layout_pack(&r->packer, r->object.path, format, r->footer, &r->schema, &packed, err),
        r->object.path, err));
    int known = plan_layout_count(plan);
    TRY(column_plan_add(plan, packed, r->object.path, x->builder, &r->group.layout, err));
    if ((r->group.layout == known &&
         !buffer_append(&x->layout_files, &(int64_t){r->group.file}, sizeof(int64_t))) ||
        (!x->inputs &&
         !(x->inputs = calloc((size_t)field_input_count(plan->fields), sizeof *x->inputs))))
        return FAIL_MEMORY(err);
    return STOKER_OK;
}

static stoker_status add_group(footer_reader *r, stoker_error *err)
{
    column_indexer *x = r->indexer;
    group_entry *g = &r->group;
    const file_layout *layout = plan_layout(&x->table->plan, g->layout);
    add_to(&x->row_count, g->row_count);
    TRY(write_places(r, layout, err));
    verdict v = judge_group(r, layout);
    if (v == NONE_PASS) {
        x->builder->sections[CHUNK_PLACES].size = (size_t)g->places;
        return STOKER_OK;
    }
    count_chunks(r, layout);
    g->selection = v == ALL_PASS ? EVERY_ROW : 0;
    g->first_unjudged = g->row_count;
    g->first_chunk = x->chunk_count;
    x->chunk_count += layout->slot_count;
    for (int slot = 0; slot < layout->slot_count; slot++)
        if (!buffer_append(&x->value_counts, &((chunk_facts *)r->facts.data)[slot].value_count,
                           sizeof(int64_t)))
            return FAIL_MEMORY(err);
    return buffer_append(&x->builder->sections[GROUP_ENTRIES], g, sizeof *g) ? STOKER_OK
                                                                             : FAIL_MEMORY(err);
}

static stoker_status count_rows(footer_reader *r, stoker_error *err)
{
    TRY(r->format->next_group(r->footer, &r->group.row_count, err));
    if (r->group.row_count < 0 || r->group.row_count > MAX_GROUP_ROWS)
        return FAIL(err, STOKER_ERROR_DATA, "it claims %" PRId64 " rows; the limit is %" PRId64,
                    r->group.row_count, MAX_GROUP_ROWS);
    return STOKER_OK;
}

static stoker_status in_group(const footer_reader *r, stoker_status status, stoker_error *err)
{
    if (status < 0)
        error_prefix(err, "%s: %s %" PRId64, r->object.path, r->format->group_word,
                     r->group.number);
    return status;
}

/* ---- Files ---- */

static stoker_status find_format(const column_table *t, const data_file *file, int *format,
                                 stoker_error *err)
{
    if ((*format = t->request.format) == NO_COLUMN_FORMAT)
        TRY(column_format_find(file, format, err));
    if (*format != NO_COLUMN_FORMAT)
        return STOKER_OK;
    return FAIL(err, STOKER_ERROR_DATA,
                "%s is neither Parquet nor Arrow, unlike the first file; narrow `path`",
                file->path);
}

static stoker_status read_footer(footer_reader *r, size_t number, stoker_error *err)
{
    column_indexer *x = r->indexer;
    const data_file *file = &x->table->files.shards.files.files[number];
    uint64_t stamp = file_stamp(x->builder, file);
    if (!buffer_append(&x->builder->sections[FILE_STAMPS], &stamp, sizeof stamp))
        return FAIL_MEMORY(err);
    int format;
    int64_t count;
    TRY(find_format(x->table, file, &format, err));
    r->format = column_formats[format];
    TRY(object_open_listed(file, &r->object, err));
    TRY(error_name(r->format->open_footer(file, &r->object, &r->schema, &r->footer, &count, err),
                   file->path, err));
    const char *doubt = r->format->doubt ? r->format->doubt(r->footer) : NULL;
    if (doubt && !index_warn(x->builder, "%s: %s", file->path, doubt))
        return FAIL_MEMORY(err);
    group_entry *g = &r->group;
    for (*g = (group_entry){(int32_t)number}; g->number < count; g->number++) {
        TRY(in_group(r, count_rows(r, err), err));
        if (g->row_count > 0 && g->first_row == 0)
            TRY(find_layout(r, format, err));
        if (g->row_count > 0)
            TRY(in_group(r, add_group(r, err), err));
        add_to(&g->first_row, g->row_count);
    }
    return index_advance(x->builder, 1, err);
}

stoker_status index_footers(column_indexer *x, stoker_error *err)
{
    footer_reader r = {x};
    stoker_status status = layout_packer_init(&r.packer, &x->table->files.shards.files, err);
    size_t count = x->table->files.shards.count;
    for (size_t i = 0; status == STOKER_OK && i < count; i++) {
        if ((status = expect_footers(x, i, err)) == STOKER_OK)
            status = read_footer(&r, i, err);
        if (r.footer)
            r.format->close_footer(r.footer);
        r.footer = NULL;
        object_close(&r.object);
        r.schema.nodes.size = r.schema.names.size = 0;
    }
    schema_free(&r.schema);
    layout_packer_free(&r.packer);
    buffer_free(&r.facts);
    buffer_free(&r.place);
    indexer_show_sections(x);
    return status;
}
