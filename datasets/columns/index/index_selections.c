/* The second pass: which rows pass `where`, in the groups that their statistics leave in doubt. */
#include "base/error.h"
#include "datasets/columns/index/column_indexer.h"

static void expect_conditions(const column_table *t, const group_entry *g)
{
    const file_layout *layout = group_layout(t, g);
    for (int i = 0; g->selection != EVERY_ROW && i < layout->condition_count; i++)
        group_expect_slots(t, g, layout->sources[t->files.fields.first_condition + i].first_slot, 1,
                           0, g->row_count);
}

static stoker_status judge_row(column_indexer *x, group_entry *g, int64_t row, bool *passes,
                               stoker_error *err)
{
    stoker_error why;
    row_reader_go_to(&x->reader, g, row);
    if (row < g->first_unjudged) {
        stoker_status status = row_passes_where(&x->reader, passes, &why);
        if (status >= 0)
            return status == STOKER_OK ? status : error_copy(err, &why);
        g->first_unjudged = row;
        TRY(indexer_excuse(x, g, &why, err));
    }
    *passes = true;
    return STOKER_OK;
}

static stoker_status select_rows(column_indexer *x, group_entry *g, int64_t *passed,
                                 stoker_error *err)
{
    buffer *blocks = &x->builder->sections[SELECTIONS];
    size_t start = blocks->size;
    *passed = 0;
    for (int64_t row = 0; row < g->row_count;) {
        selection_block block = {*passed};
        for (int i = 0; i < SELECTION_ROWS && row < g->row_count; i++, row++) {
            bool passes = false;
            TRY(judge_row(x, g, row, &passes, err));
            block.passes[i / 64] |= (uint64_t)passes << i % 64;
            *passed += passes;
        }
        if (!buffer_append(blocks, &block, sizeof block))
            return FAIL_MEMORY(err);
        TRY(index_advance(x->builder, 0, err));
    }
    g->selection = *passed == g->row_count ? EVERY_ROW : (int64_t)(start / sizeof(selection_block));
    if (*passed == 0 || *passed == g->row_count)
        blocks->size = start;
    return index_advance(x->builder, 1, err);
}

stoker_status index_selections(column_indexer *x, stoker_error *err)
{
    buffer *entries = &x->builder->sections[GROUP_ENTRIES];
    buffer *starts = &x->builder->sections[SAMPLE_STARTS];
    group_entry *groups = (group_entry *)entries->data;
    int64_t count = table_group_count(x->table), kept = 0, samples = 0;
    if (!buffer_append(starts, &samples, sizeof samples))
        return FAIL_MEMORY(err);
    for (int64_t i = 0, expected = 0; i < count; i++) {
        while (expected < count && expected < i + GROUPS_AHEAD)
            expect_conditions(x->table, &groups[expected++]);
        int64_t passed = groups[i].row_count;
        if (groups[i].selection != EVERY_ROW)
            TRY(select_rows(x, &groups[i], &passed, err));
        if (passed == 0)
            continue;
        groups[kept++] = groups[i];
        samples += passed;
        if (!buffer_append(starts, &samples, sizeof samples))
            return FAIL_MEMORY(err);
    }
    entries->size = (size_t)kept * sizeof *groups;
    indexer_show_sections(x);
    return STOKER_OK;
}
