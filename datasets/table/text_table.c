#include "datasets/table/text_table.h"

#include <stdlib.h>

#include "datasets/records/row.h"

stoker_status text_table_open(text_table *t, format_input *input, int64_t line, stoker_error *err)
{
    const record_files *files = input->files;
    t->input = input;
    t->options = files->options;
    t->fields = &files->fields;
    if (!t->cells && !(t->cells = calloc((size_t)field_input_count(t->fields), sizeof *t->cells)))
        return FAIL_MEMORY(err);
    TRY(line_reader_open(&t->lines, &files->shards.files.files[input->shard], t->options->encoding,
                         err));
    if (input->part.end > 0)
        TRY(line_reader_keep_part(&t->lines, input->part.first, input->part.end, err));
    while (t->lines.number < max_i64(line, t->options->skip_rows))
        TRY(line_reader_next(&t->lines, err));
    return STOKER_OK;
}

bool text_table_ends_block(const text_table *t, record_block *block)
{
    if (block_is_full(block))
        block_end(block, t->lines.number);
    return block->ended;
}

stoker_status text_table_add(text_table *t, record_block *block, int64_t line, number_style style,
                             stoker_error *err)
{
    TRY(format_report(t->input, t->lines.bytes.consumed, err));
    return row_add(t->fields, block, (row_name){t->input->name, line}, t->cells, style)
               ? STOKER_OK
               : FAIL_MEMORY(err);
}

stoker_status text_table_add_bad(text_table *t, record_block *block, int64_t line,
                                 const char *problem, stoker_error *err)
{
    TRY(format_report(t->input, t->lines.bytes.consumed, err));
    return block_add(block, t->input->name, line, (span){0}) &&
                   block_set_problem(block, block->count - 1, problem)
               ? STOKER_OK
               : FAIL_MEMORY(err);
}

void text_table_free(text_table *t)
{
    line_reader_free(&t->lines);
    free(t->cells);
}
