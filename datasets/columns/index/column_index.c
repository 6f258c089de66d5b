#include "datasets/columns/index/column_index.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"
#include "datasets/columns/index/column_indexer.h"
#include "datasets/columns/partition_columns.h"
#include "datasets/index/varint.h"

/* Raise it when a format comes to give other places or schemas, or the sections change. */
enum { COLUMNS_VERSION = 3 };

/* ---- Groups ---- */

int64_t group_row_of_sample(const column_table *t, const group_entry *g, int64_t sample)
{
    if (g->selection == EVERY_ROW)
        return sample;
    const selection_block *blocks =
        (const selection_block *)t->sections[SELECTIONS].data + g->selection;
    int64_t low = 0;
    for (int64_t count = divide_up(g->row_count, SELECTION_ROWS); count > 1; count -= count / 2)
        low += blocks[low + count / 2].passed_before <= sample ? count / 2 : 0;
    uint64_t left = (uint64_t)sample - (uint64_t)blocks[low].passed_before;
    for (int i = 0; i < SELECTION_WORDS; i++) {
        uint64_t bits = blocks[low].passes[i], count = (uint64_t)__builtin_popcountll(bits);
        if (left < count) {
            for (; left > 0; left--)
                bits &= bits - 1;
            return min_i64(low * SELECTION_ROWS + 64 * (int64_t)i + __builtin_ctzll(bits),
                           g->row_count - 1);
        }
        left -= count;
    }
    return g->row_count - 1;
}

chunk_address group_chunk(const column_table *t, const group_entry *g, int slot)
{
    const file_layout *layout = group_layout(t, g);
    span all = text_from(t->sections[CHUNK_PLACES], (size_t)g->places);
    const uint32_t *ends = (const uint32_t *)all.data;
    size_t start = slot ? ends[slot - 1] : (size_t)layout->slot_count * sizeof *ends;
    bool is_sound = start <= ends[slot] && ends[slot] <= all.size;
    return (chunk_address){&t->files.shards.files.files[g->file],
                           (size_t)g->file,
                           is_sound ? (span){all.data + start, ends[slot] - start}
                                    : (span){all.data},
                           layout_node(layout, layout->slots[slot].node),
                           g->row_count,
                           g->first_chunk + slot,
                           slot};
}

void group_expect_slots(const column_table *t, const group_entry *g, int first_slot, int slot_count,
                        int64_t first, int64_t count)
{
    for (int slot = first_slot; slot < first_slot + slot_count; slot++) {
        chunk_address chunk = group_chunk(t, g, slot);
        if (!node_is_partition(chunk.leaf))
            column_formats[group_layout(t, g)->format]->expect_rows(&chunk, first, count);
    }
}

void group_locate(const column_table *t, const group_entry *g, stoker_error *err)
{
    error_prefix(err, "%s: %s %" PRId64, t->files.shards.files.files[g->file].path,
                 column_formats[group_layout(t, g)->format]->group_word, g->number);
}

/* ---- Adopting an index, which may be somebody else's ---- */

static bool is_within(int64_t offset, int64_t size, size_t limit)
{
    return offset >= 0 && (size_t)offset <= limit && (size_t)size <= limit - (size_t)offset;
}

static bool group_is_sound(const column_table *t, int64_t number)
{
    const group_entry *g = table_group(t, number);
    int64_t start = table_starts(t)[number], end = table_starts(t)[number + 1];
    if ((size_t)g->file >= t->files.shards.count || g->layout < 0 ||
        g->layout >= plan_layout_count(&t->plan) || g->row_count > MAX_GROUP_ROWS || end <= start ||
        end - start > g->row_count || (uint64_t)g->first_row > INT64_MAX / 2 ||
        (uint64_t)g->first_chunk > INT64_MAX / 2 || g->places % sizeof(uint32_t) != 0)
        return false;
    return is_within(g->places, group_layout(t, g)->slot_count * (int64_t)sizeof(uint32_t),
                     t->sections[CHUNK_PLACES].size) &&
           (g->selection == EVERY_ROW ||
            is_within(g->selection, divide_up(g->row_count, SELECTION_ROWS),
                      t->sections[SELECTIONS].size / sizeof(selection_block)));
}

static bool groups_are_sound(const column_table *t)
{
    int64_t count = table_group_count(t);
    bool ok = count > 0 &&
              t->sections[SAMPLE_STARTS].size == (size_t)(count + 1) * sizeof(int64_t) &&
              table_starts(t)[0] == 0;
    for (int64_t i = 0; ok && i < count; i++)
        ok = group_is_sound(t, i);
    return ok;
}

static stoker_status adopt_layouts(column_table *t, span *facts, stoker_error *err)
{
    int64_t count, file;
    if (!varint_read(facts, &count) || count < 1)
        return FAIL_RECORD(err);
    for (span packed; count > 0; count--) {
        int number;
        if (!varint_read(facts, &file) || (size_t)file >= t->files.shards.count ||
            !counted_read(facts, &packed))
            return FAIL_RECORD(err);
        TRY(column_plan_add(&t->plan, packed, t->files.shards.files.files[file].path, NULL, &number,
                            err));
    }
    return column_plan_settle(&t->plan, err);
}

static bool arrays_are_sound(const array_layout *a)
{
    bool ok = a->ndim >= 0 && a->ndim < STOKER_MAX_DIMS &&
              (!a->dtype || stoker_dtype_size((stoker_dtype)a->dtype) > 0);
    for (int i = 0; ok && i < a->ndim; i++)
        ok = a->shape[i] >= STOKER_VARIABLE && a->shape[i] <= INT32_MAX;
    return ok;
}

static stoker_status adopt_findings(field_spec *spec, bool *has_nulls, span *facts,
                                    stoker_error *err)
{
    field_findings found;
    if (!span_read(facts, &found, sizeof found) || !arrays_are_sound(&found.arrays) ||
        (uint64_t)found.class_count > facts->size)
        return FAIL_RECORD(err);
    *has_nulls = found.null_count > 0;
    spec->seen = found.arrays;
    spec->as = found.is_irregular && spec->as == AS_ARRAY ? AS_TEXT : spec->as;
    if (found.class_count == 0)
        return STOKER_OK;
    if (spec->class_count > 0)
        return FAIL_RECORD(err);
    if (!(spec->found_names = calloc((size_t)found.class_count, sizeof *spec->found_names)))
        return FAIL_MEMORY(err);
    for (span name; spec->class_count < found.class_count; spec->class_count++) {
        if (!counted_read(facts, &name) || !text_has(name, '\0'))
            return FAIL_RECORD(err);
        spec->found_names[spec->class_count] = (const char *)name.data;
    }
    return STOKER_OK;
}

static stoker_status adopt(column_table *t, const dataset_index *index, stoker_error *err)
{
    memcpy(t->sections, index->sections, sizeof t->sections);
    span facts = t->sections[TABLE_FACTS];
    if (!span_read(&facts, &t->totals, sizeof t->totals) || t->totals.field_bytes < 0 ||
        t->totals.all_bytes < 0 || t->totals.grain_bytes < 0)
        return FAIL_RECORD(err);
    TRY(adopt_layouts(t, &facts, err));
    for (int i = 0; i < t->files.fields.count; i++)
        TRY(adopt_findings(&t->files.fields.specs[i], &t->has_nulls[i], &facts, err));
    return groups_are_sound(t) ? STOKER_OK : FAIL_RECORD(err);
}

/* ---- Opening ---- */

static bool is_sound(void *user, const dataset_index *index)
{
    const column_table *t = user;
    return index->sections[FILE_STAMPS].size == t->files.shards.count * sizeof(uint64_t);
}

static bool is_current(void *user, const dataset_index *index)
{
    const file_list *list = &((const column_table *)user)->files.shards.files;
    const uint64_t *stamps = (const uint64_t *)index->sections[FILE_STAMPS].data;
    bool ok = is_sound(user, index);
    for (size_t i = 0; ok && i < list->count; i++)
        ok = file_stamp(NULL, &list->files[i]) == stamps[i];
    return ok;
}

stoker_status column_index_open(column_table *t, const dataset_context *context, dataset_index *out,
                                stoker_error *err)
{
    const file_list *list = &t->files.shards.files;
    uint64_t content = derive_seed(COLUMNS_VERSION, (uint64_t)t->request.format);
    content = hash_value(hash_value(content, t->request.fields), t->request.where);
    uint64_t identity = hash_text(content, t->files.root);
    for (size_t i = 0; i < list->count; i++)
        identity = hash_text(identity, list->files[i].path);
    index_recipe recipe = {.name = "columns",
                           .label = "indexing tables",
                           .identity = identity,
                           .user = t,
                           .build = column_index_build,
                           .is_current = is_current,
                           .config = t->request.config,
                           .content = content,
                           .files = list,
                           .is_sound = is_sound};
    TRY(index_open(&recipe, context, out, err));
    return adopt(t, out, err);
}
