#include "datasets/records/row.h"

#include "base/error.h"
#include "base/sizes.h"

column_value cell_for_field(const field_input *input, column_value cell, number_style style)
{
    const field_spec *spec = input->spec;
    if (cell.holds == HOLDS_NOTHING && input->fallback) {
        cell = value_of_bytes(HOLDS_TEXT, text_of(input->fallback));
        style = NUMBER_PLAIN;
    }
    parsed_number n;
    if (cell.holds != HOLDS_TEXT || !field_is_number(spec) ||
        !number_read(bytes_of(&cell), style, &n) || (spec->as == AS_INT && !n.is_whole))
        return cell;
    return value_of_number(n);
}

stoker_status vector_store(const field_input *input, column_value cell, void *vector,
                           size_t position, stoker_error *err)
{
    stoker_dtype dtype = field_number_dtype(input->spec);
    if (cell.holds == HOLDS_NOTHING)
        return FAIL(err, STOKER_ERROR_DATA, "column '%s' is null or empty; " DEFAULT_ADVICE,
                    input->name, input->spec->config->key);
    if (!holds_number(&cell))
        return FAIL(err, STOKER_ERROR_DATA, "'%.*s' in column '%s' is not a %snumber",
                    SHOWN(cell.holds == HOLDS_TEXT ? bytes_of(&cell) : text_of("...")), input->name,
                    input->spec->as == AS_INT ? "whole " : "");
    parsed_number n = number_of_value(&cell);
    if (!number_fits(n, dtype))
        return FAIL(err, STOKER_ERROR_DATA, "%.17g in column '%s' does not fit field '%s' (%s)",
                    n.real, input->name, input->spec->config->key, stoker_dtype_name(dtype));
    number_store(n, dtype, vector, position);
    return STOKER_OK;
}

bool cell_passes(const condition *c, column_value cell, number_style style)
{
    if (cell.holds == HOLDS_NOTHING)
        return condition_passes_null(c);
    return holds_number(&cell) ? condition_passes_number(c, number_of_value(&cell))
                               : condition_passes_text(c, bytes_of(&cell), style);
}

bool row_passes(const field_set *fields, const column_value *cells, number_style style)
{
    for (int i = fields->first_condition; i < field_input_count(fields); i++) {
        const condition *c = &fields->conditions[i - fields->first_condition];
        column_value cell = cells[i];
        if (cell.holds == HOLDS_TEXT)
            cell = value_of_bytes(HOLDS_TEXT, text_trimmed(bytes_of(&cell)));
        if (!cell_passes(c, cell, style))
            return false;
    }
    return true;
}

static bool put_vector(const field_set *fields, int field, record_block *block,
                       const column_value *cells, number_style style)
{
    const field_spec *spec = &fields->specs[field];
    size_t size = stoker_dtype_size(field_number_dtype(spec));
    size_t start = round_up(block->data.size, size), bytes = spec->columns.count * size;
    if (!buffer_extend(&block->data, start + bytes - block->data.size))
        return false;
    for (size_t i = 0; i < spec->columns.count; i++) {
        const field_input *input = field_input_at(fields, spec->first_input + (int)i);
        column_value cell = cell_for_field(input, cells[spec->first_input + i], style);
        stoker_error why;
        if (vector_store(input, cell, block->data.data + start, i, &why) != STOKER_OK)
            return block_set_problem(block, block->count - 1, why.message);
    }
    block_values(block, block->count - 1)[field] =
        (column_value){HOLDS_VECTOR, .size = (int64_t)bytes, .offset = (int64_t)start};
    return true;
}

static bool put_cell(const field_set *fields, int field, record_block *block,
                     const column_value *cells, number_style style)
{
    int input = fields->specs[field].first_input;
    column_value v = cell_for_field(field_input_at(fields, input), cells[input], style);
    return block_put(block, block->count - 1, field,
                     v.holds == HOLDS_NOTHING ? value_of_bytes(HOLDS_TEXT, text_of("")) : v);
}

bool row_add(const field_set *fields, record_block *block, row_name name, const column_value *cells,
             number_style style)
{
    if (!row_passes(fields, cells, style))
        return true;
    bool ok = block_add(block, name.shard, name.line, name.key);
    for (int i = 0; ok && i < fields->count; i++)
        ok = (field_is_vector(&fields->specs[i]) ? put_vector : put_cell)(fields, i, block, cells,
                                                                          style);
    return ok;
}
