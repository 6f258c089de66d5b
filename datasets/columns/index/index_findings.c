/* The third pass: a field's classes, and the shape of its arrays, where no type tells them. */
#include "base/error.h"
#include "base/mishap.h"
#include "datasets/columns/index/column_indexer.h"
#include "datasets/index/varint.h"

/* Every array is measured in a table up to this size, and in a larger one the rows at both ends of
 * a few groups, and a few whole groups whose footers do not agree with those. */
enum { SMALL_GROUPS = 256, SMALL_ROWS = 1 << 20, SMALL_BYTES = 64 << 20 };
enum { GROUPS_PROBED = 4, ROWS_AT_AN_END = 128, MOST_DOUBTS = 8 };

typedef struct surveyor {
    column_indexer *indexer;
    int field;
    field_spec *spec;
    bool reads_all;
    bool is_irregular;
} surveyor;

static stoker_status look_at_array(surveyor *s, stoker_error *err)
{
    row_reader *r = &s->indexer->reader;
    const column_source *source = &r->layout->sources[s->spec->first_input];
    leaf_row row;
    array_view view;
    bool is_null;
    TRY(row_read_source(r, source, source->first_slot, &row, &is_null, err));
    if (is_null)
        return STOKER_OK;
    if (row_measure_array(r->layout, source, &row, &view))
        record_checker_note_array(&r->checker, s->field, &view);
    else
        s->is_irregular = true;
    return STOKER_OK;
}

/* Fails only if the row cannot be read. What is wrong with its value will show in its turn. */
static stoker_status look_at_row(surveyor *s, stoker_error *err)
{
    row_reader *r = &s->indexer->reader;
    if (s->spec->as == AS_ARRAY && r->layout->sources[s->spec->first_input].form == FORM_ARRAY)
        return look_at_array(s, err);
    TRY(row_take_value(r, s->field, err));
    stoker_error why;
    stoker_status status = row_check_value(r, s->field, &why);
    if (status == STOKER_OK && s->spec->as == AS_ARRAY)
        status = record_probe_field(&r->filler, &r->record, s->field, s->spec, &why);
    bool stops = status != STOKER_OK && (is_runtime_failure(status) || error_is_mishap(&why));
    return status > 0 || stops ? error_copy(err, &why) : STOKER_OK;
}

static stoker_status look_at_group(surveyor *s, int64_t number, stoker_error *err)
{
    column_indexer *x = s->indexer;
    const group_entry *g = table_group(x->table, number);
    int64_t count = group_sample_count(x->table, number);
    for (int64_t i = 0; i < count; i++) {
        if (!s->reads_all && i == ROWS_AT_AN_END)
            i = max_i64(i, count - ROWS_AT_AN_END);
        if (i % ROWS_A_REPORT == 0)
            TRY(index_advance(x->builder, i == 0, err));
        row_reader_go_to(&x->reader, g, group_row_of_sample(x->table, g, i));
        stoker_error why;
        stoker_status status = look_at_row(s, &why);
        if (status != STOKER_OK)
            return status > 0 ? error_copy(err, &why) : indexer_excuse(x, g, &why, err);
    }
    return STOKER_OK;
}

static void expect_group(const surveyor *s, int64_t number)
{
    const column_table *t = s->indexer->table;
    const group_entry *g = table_group(t, number);
    const column_source *source = &group_layout(t, g)->sources[s->spec->first_input];
    int64_t count = s->reads_all ? g->row_count : min_i64(g->row_count, ROWS_AT_AN_END);
    group_expect_slots(t, g, source->first_slot, source->slot_count, 0, count);
    if (count < g->row_count)
        group_expect_slots(t, g, source->first_slot, source->slot_count, g->row_count - count,
                           count);
}

/* Spreads `count` turns over the groups, from the first to the last. */
static int64_t group_at_turn(const column_table *t, int64_t turn, int64_t count)
{
    return mul_div((uint64_t)turn, (uint64_t)table_group_count(t) - 1,
                   (uint64_t)max_i64(count - 1, 1));
}

static stoker_status survey(surveyor *s, stoker_error *err)
{
    const column_table *t = s->indexer->table;
    int64_t count =
        s->reads_all ? table_group_count(t) : min_i64(table_group_count(t), GROUPS_PROBED);
    for (int64_t i = 0, expected = 0; i < count; i++) {
        while (expected < count && expected < i + GROUPS_AHEAD)
            expect_group(s, group_at_turn(t, expected++, count));
        TRY(look_at_group(s, group_at_turn(t, i, count), err));
    }
    return STOKER_OK;
}

/* ---- Arrays ---- */

static bool has_open_axis(const field_spec *spec)
{
    return !spec->shape && shape_variable_axes(spec->seen.shape, spec->seen.ndim) > 0;
}

/* How many of the last axes have one length so far. */
static int fixed_tail(const array_layout *a)
{
    int count = 0;
    while (count < a->ndim && a->shape[a->ndim - 1 - count] > 0)
        count++;
    return count;
}

/* Whether the group has as many values as arrays that end in those axes would give it. */
static bool count_agrees(const surveyor *s, const group_entry *g, const array_layout *a)
{
    const column_source *source =
        &group_layout(s->indexer->table, g)->sources[s->spec->first_input];
    if (source->form != FORM_ARRAY)
        return true;
    int64_t left =
        ((const int64_t *)s->indexer->value_counts.data)[g->first_chunk + source->first_slot];
    for (int i = a->ndim - fixed_tail(a); i < a->ndim; i++) {
        if (left % a->shape[i] != 0)
            return false;
        left /= a->shape[i];
    }
    return source->pick_count == 0 && (fixed_tail(a) < a->ndim || left == g->row_count);
}

/* After a look at some rows, leaves fixed only the axes that all the footers bear out. */
static stoker_status confirm_arrays(surveyor *s, array_layout *found, stoker_error *err)
{
    const column_table *t = s->indexer->table;
    int doubts = 0;
    s->reads_all = true;
    for (int64_t i = 0; i < table_group_count(t) && fixed_tail(found) > 0; i++) {
        if (count_agrees(s, table_group(t, i), found))
            continue;
        if (++doubts > MOST_DOUBTS)
            break;
        expect_group(s, i);
        TRY(look_at_group(s, i, err));
        *found = record_checker_arrays(&s->indexer->reader.checker, s->field);
    }
    for (int i = found->ndim - (doubts > MOST_DOUBTS ? 0 : fixed_tail(found)) - 1; i >= 0; i--)
        found->shape[i] = STOKER_VARIABLE;
    return STOKER_OK;
}

static stoker_status find_arrays(surveyor *s, field_findings *out, stoker_error *err)
{
    column_indexer *x = s->indexer;
    const column_table *t = x->table;
    bool has_lists = s->spec->seen.dtype;
    if (has_lists ? !has_open_axis(s->spec) : !field_needs_probe(s->spec))
        return STOKER_OK;
    s->reads_all = has_lists && table_group_count(t) <= SMALL_GROUPS &&
                   table_starts(t)[table_group_count(t)] <= SMALL_ROWS &&
                   x->inputs[s->spec->first_input].bytes <= SMALL_BYTES;
    TRY(survey(s, err));
    array_layout found = record_checker_arrays(&x->reader.checker, s->field);
    if (has_lists && !s->reads_all)
        TRY(confirm_arrays(s, &found, err));
    if (!has_lists)
        out->arrays = s->spec->seen.dtype ? s->spec->seen : found;
    for (int i = 0; has_lists && found.ndim == out->arrays.ndim && i < found.ndim; i++)
        if (out->arrays.shape[i] == STOKER_VARIABLE && found.shape[i] > 0)
            out->arrays.shape[i] = found.shape[i];
    out->is_irregular = s->is_irregular && field_is_inferred(s->spec);
    return STOKER_OK;
}

/* ---- Classes ---- */

static bool write_classes(class_column *labels, buffer *facts)
{
    buffer entries = {0}, names = {0};
    bool ok = buffer_reserve(&entries, 1) && class_column_write(labels, &entries, &names);
    for (int64_t i = 0; ok && i < text_set_count(&labels->classes); i++) {
        const char *name = (const char *)names.data + ((const found_class *)entries.data)[i].name;
        ok = counted_append(facts, (span){(const uint8_t *)name, strlen(name) + 1});
    }
    buffer_free(&entries);
    buffer_free(&names);
    return ok;
}

stoker_status index_findings(column_indexer *x, int field, stoker_error *err)
{
    surveyor s = {x, field, &x->table->files.fields.specs[field]};
    field_findings found = {s.spec->seen, .null_count = x->inputs[s.spec->first_input].null_count};
    class_column *labels = &x->reader.checker.columns[field].labels;
    bool seeks_classes = field_has_classes(s.spec) && s.spec->class_count == 0;
    if (seeks_classes) {
        s.reads_all = true;
        TRY(survey(&s, err));
        found.class_count = text_set_count(&labels->classes);
    } else if (s.spec->as == AS_ARRAY) {
        TRY(find_arrays(&s, &found, err));
    }
    buffer *facts = &x->builder->sections[TABLE_FACTS];
    return buffer_append(facts, &found, sizeof found) &&
                   (!seeks_classes ||
                    (write_classes(labels, facts) && class_column_warn(labels, x->builder)))
               ? STOKER_OK
               : FAIL_MEMORY(err);
}
