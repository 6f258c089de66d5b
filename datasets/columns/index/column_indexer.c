#include "datasets/columns/index/column_indexer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "datasets/columns/page_cache.h"
#include "datasets/index/varint.h"

void indexer_show_sections(column_indexer *x)
{
    for (int i = 0; i < INDEX_SECTIONS; i++)
        x->table->sections[i] = (span){x->builder->sections[i].data, x->builder->sections[i].size};
}

stoker_status indexer_excuse(column_indexer *x, const group_entry *g, const stoker_error *why,
                             stoker_error *err)
{
    stoker_error located = *why;
    group_locate(x->table, g, &located);
    if (why->status != STOKER_ERROR_DATA)
        return error_copy(err, &located);
    return index_warn(x->builder, "some samples cannot be read: %s", located.message)
               ? STOKER_OK
               : FAIL_MEMORY(err);
}

static bool warn_of_nulls(const column_indexer *x)
{
    const field_set *fields = &x->table->files.fields;
    bool ok = true;
    for (int i = 0; ok && !x->table->request.where && i < fields->first_condition; i++) {
        const field_input *input = field_input_at(fields, i);
        if (x->inputs[i].null_count > 0 && !input->fallback)
            ok = index_warn(x->builder,
                            "column '%s' is null in %" PRId64 " of %" PRId64
                            " rows, and each is a bad sample; " DEFAULT_ADVICE,
                            input->name, x->inputs[i].null_count, x->row_count,
                            input->spec->config->key);
    }
    return ok;
}

static bool may_name_files(const column_indexer *x)
{
    const field_set *fields = &x->table->files.fields;
    for (const field_spec *spec = fields->specs; spec < fields->specs + fields->count; spec++)
        if (column_may_name_files(spec, plan_layout(&x->table->plan, 0)) &&
            x->inputs[spec->first_input].bytes / x->row_count < PATH_MAX / 4)
            return true;
    return false;
}

static bool write_layouts(const column_indexer *x)
{
    const column_plan *plan = &x->table->plan;
    buffer *facts = &x->builder->sections[TABLE_FACTS];
    bool ok = buffer_append(facts, &x->table->totals, sizeof x->table->totals) &&
              varint_append(facts, plan_layout_count(plan));
    for (int i = 0; ok && i < plan_layout_count(plan); i++)
        ok = varint_append(facts, ((const int64_t *)x->layout_files.data)[i]) &&
             counted_append(facts, text_set_at(&plan->packed, i));
    return ok;
}

static stoker_status build(column_indexer *x, struct page_cache **cache, stoker_error *err)
{
    column_table *t = x->table;
    TRY(index_footers(x, err));
    if (x->row_count == 0)
        return fail_no_records(&t->files.shards, err);
    TRY(column_plan_settle(&t->plan, err));
    TRY(page_cache_new(cache, t->totals.all_bytes, err));
    TRY(row_reader_init(&x->reader, t, *cache, NULL, err));
    TRY(index_selections(x, err));
    if (table_group_count(t) == 0)
        return FAIL_AT(t->request.where, err, "none of the %" PRId64 " rows passes", x->row_count);
    t->totals.may_name_files = may_name_files(x);
    if (!warn_of_nulls(x) || !write_layouts(x))
        return FAIL_MEMORY(err);
    for (int i = 0; i < t->files.fields.count; i++)
        TRY(index_findings(x, i, err));
    return STOKER_OK;
}

stoker_status column_index_build(void *table, index_builder *builder, stoker_error *err)
{
    column_indexer x = {table, builder};
    struct page_cache *cache = NULL;
    x.table->totals = (table_totals){0};
    stoker_status status = build(&x, &cache, err);
    row_reader_free(&x.reader);
    page_cache_free(cache);
    open_files_close_all(x.table->open_files);
    buffer_free(&x.layout_files);
    buffer_free(&x.value_counts);
    free(x.inputs);
    column_plan_clear(&x.table->plan);
    return status;
}
