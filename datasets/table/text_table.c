#include "datasets/table/text_table.h"

stoker_status text_table_open(text_table *t, format_input *input, int64_t line, stoker_error *err)
{
    const record_files *files = input->files;
    t->input = input;
    t->options = files->options;
    t->fields = &files->fields;
    TRY(line_reader_open(&t->lines, &files->shards.files.files[input->shard], t->options->encoding,
                         err));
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

static column_value value_of_cell(const field_spec *spec, span cell, number_style style)
{
    parsed_number n;
    if (!field_is_number(spec) || !number_read(cell, style, &n) ||
        (spec->as == AS_INT && !n.is_whole))
        return value_of_bytes(HOLDS_TEXT, cell);
    return n.is_whole && n.spelt_as_integer ? (column_value){HOLDS_INTEGER, .integer = n.integer}
                                            : (column_value){HOLDS_REAL, .real = n.real};
}

static stoker_status begin_row(text_table *t, record_block *block, int64_t line, stoker_error *err)
{
    TRY(format_report(t->input, t->lines.bytes.consumed, err));
    return block_add(block, t->input->name, line, (span){0}) ? STOKER_OK : FAIL_MEMORY(err);
}

stoker_status text_table_add(text_table *t, record_block *block, int64_t line, const span *cells,
                             number_style style, stoker_error *err)
{
    TRY(begin_row(t, block, line, err));
    for (int i = 0; i < t->fields->count; i++)
        if (!block_put(block, block->count - 1, i,
                       value_of_cell(&t->fields->specs[i], cells[i], style)))
            return FAIL_MEMORY(err);
    return STOKER_OK;
}

stoker_status text_table_add_bad(text_table *t, record_block *block, int64_t line,
                                 const char *problem, stoker_error *err)
{
    TRY(begin_row(t, block, line, err));
    return block_set_problem(block, block->count - 1, problem) ? STOKER_OK : FAIL_MEMORY(err);
}

static span past_gaps(span name)
{
    while (name.size > 0 && text_has(text_of(" _-"), name.data[0]))
        name = text_from(name, 1);
    return name;
}

bool names_are_alike(span a, span b)
{
    name_room rooms[2];
    a = past_gaps(name_in_form(text_trimmed(a), FORM_COMPOSED, &rooms[0]));
    b = past_gaps(name_in_form(text_trimmed(b), FORM_COMPOSED, &rooms[1]));
    while (a.size > 0 && b.size > 0 && text_matches((span){a.data, 1}, (span){b.data, 1})) {
        a = past_gaps(text_from(a, 1));
        b = past_gaps(text_from(b, 1));
    }
    return a.size == 0 && b.size == 0;
}
