#include <stdio.h>

#include "datasets/index/varint.h"
#include "datasets/records/file_names.h"
#include "datasets/records/fields/inline_array.h"
#include "datasets/table/part_columns.h"
#include "datasets/records/fields/class_column.h"

typedef struct column_state {
    class_column labels;
    array_layout arrays;
    bool has_reals, has_empty_arrays;
} column_state;

typedef struct table_builder {
    table_input input;
    column_state columns[MAX_FIELDS];
    int64_t reported; /* bytes of the file in hand */
    int64_t bad_rows;
    stoker_error first_bad;
} table_builder;

static void note_array(column_state *column, const array_view *view)
{
    column->has_reals |= view->dtype == STOKER_FLOAT32;
    /* "[]" has no second axis to show, as for an image with no boxes. */
    if (view->shape[0] == 0)
        column->has_empty_arrays = true;
    else
        array_layout_merge(&column->arrays, view);
}

/* Returns what is wrong with a cell, or NULL. */
static const char *examine_cell(const field_spec *spec, column_state *column, span cell,
                                number_style style)
{
    parsed_number number;
    array_view view;
    if (spec->as == AS_TEXT)
        return NULL;
    if (cell.size == 0 && !spec->separator)
        return "is an empty cell";
    if (spec->as == AS_INT || spec->as == AS_FLOAT)
        return !number_read(cell, style, &number)       ? "is not a number"
               : spec->as == AS_INT && !number.is_whole ? "is not a whole number of 64 bits"
                                                        : NULL;
    if (text_has(cell, '\0'))
        return "holds a NUL byte";
    if (spec->as == AS_ARRAY && is_inline_array(cell)) {
        if (!inline_array_measure(cell, &view))
            return "is not a rectangular array of numbers";
        note_array(column, &view);
    }
    return NULL;
}

static stoker_status examine_row(table_builder *b, table_row *row, stoker_error *err)
{
    const field_set *fields = b->input.fields;
    for (int i = 0; !row->problem[0] && i < fields->count; i++) {
        const field_spec *spec = &fields->specs[i];
        span *cell = &row->cells[i];
        if (!text_is_utf8(*cell))
            return FAIL_AT_LINE(&b->input.lines, row->line, err,
                                "column '%s' is not UTF-8; " ENCODING_ADVICE, column_name(spec));
        *cell = spec->as == AS_TEXT ? *cell : text_trimmed(*cell);
        const char *wrong = examine_cell(spec, &b->columns[i], *cell, row->style);
        if (!wrong && field_has_classes(spec) &&
            !class_column_examine(&b->columns[i].labels, *cell, &wrong))
            return FAIL_MEMORY(err);
        if (wrong)
            snprintf(row->problem, sizeof row->problem, "'%.*s' in column '%s' %s", SHOWN(*cell),
                     column_name(spec), wrong);
    }
    return STOKER_OK;
}

/* A record is the line, the number style and the problem; and without one, the cells. */
static bool write_record(table_builder *b, const table_row *row)
{
    const field_set *fields = b->input.fields;
    buffer *out = record_index_begin_record(b->input.builder);
    bool ok = out && varint_append(out, row->line) && varint_append(out, row->style) &&
              counted_append(out, text_of(row->problem));
    for (int i = 0; ok && !row->problem[0] && i < fields->count; i++)
        ok = field_has_classes(&fields->specs[i])
                 ? class_column_write_cell(&b->columns[i].labels, out)
                 : counted_append(out, row->cells[i]);
    return ok;
}

static stoker_status take_row(void *user, table_row *row, stoker_error *err)
{
    table_builder *b = user;
    TRY(index_advance(b->input.builder, b->input.lines.source.consumed - b->reported, err));
    b->reported = b->input.lines.source.consumed;
    TRY(examine_row(b, row, err));
    if (row->problem[0] && b->bad_rows++ == 0)
        (void)FAIL_AT_LINE(&b->input.lines, row->line, &b->first_bad, "%s", row->problem);
    return write_record(b, row) ? STOKER_OK : FAIL_MEMORY(err);
}

/* By the name, or else by the first line that is not blank. */
static stoker_status find_format(table_input *in, table_format *format, stoker_error *err)
{
    span name = text_of(in->file->path);
    name.size -= text_ends_with(name, ".gz") ? strlen(".gz") : 0;
    *format = text_is_among(file_extension(name), "jsonl ndjson json") ? FORMAT_JSONL : FORMAT_CSV;
    stoker_status status = table_rewind(in, err);
    while (status == STOKER_OK && (status = line_reader_next(&in->lines, err)) == STOKER_OK) {
        span line = text_trimmed(in->lines.line);
        if (text_starts_with(line, "{") && text_ends_with(line, "}"))
            *format = FORMAT_JSONL;
        if (line.size > 0)
            break;
    }
    return status == STOKER_END ? STOKER_OK : status;
}

static stoker_status read_table(table_builder *b, const data_file *file, stoker_error *err)
{
    table_input *in = &b->input;
    table_format format = in->options->format;
    in->file = file;
    b->reported = 0;
    TRY(record_index_begin_file(in->builder, file, err));
    if (format == FORMAT_AUTO)
        TRY(find_format(in, &format, err));
    TRY(table_rewind(in, err));
    return format == FORMAT_JSONL ? jsonl_read_rows(in, err) : csv_read_rows(in, err);
}

static bool write_column(index_builder *builder, const field_spec *spec, column_state *state)
{
    indexed_column column = {state->arrays,
                             builder->sections[TABLE_CLASSES].size / sizeof(indexed_class),
                             (uint64_t)text_set_count(&state->labels.classes)};
    if (state->has_reals)
        column.arrays.dtype = STOKER_FLOAT32;
    else if (column.arrays.dtype)
        column.arrays.dtype = STOKER_INT64;
    if (state->has_empty_arrays)
        column.arrays.shape[0] = STOKER_VARIABLE;
    return buffer_append(&builder->sections[TABLE_COLUMNS], &column, sizeof column) &&
           (!field_has_classes(spec) || class_column_conclude(&state->labels, builder));
}

static stoker_status build(table_builder *b, const file_list *tables, stoker_error *err)
{
    index_builder *builder = b->input.builder;
    const field_set *fields = b->input.fields;
    for (int i = 0; i < fields->count; i++)
        if (field_has_classes(&fields->specs[i]))
            TRY(class_column_init(&b->columns[i].labels, &fields->specs[i], err));
    b->input.seeks_part_columns = field_with_parts(fields) != NULL;
    for (size_t i = 0; i < tables->count; i++)
        TRY(read_table(b, &tables->files[i], err));
    for (int i = 0; i < fields->count; i++)
        if (!write_column(builder, &fields->specs[i], &b->columns[i]))
            return FAIL_MEMORY(err);
    return record_index_conclude(builder, tables, b->bad_rows, &b->first_bad, err);
}

stoker_status table_index_build(const file_list *tables, const table_options *options,
                                const field_set *fields, index_builder *builder, stoker_error *err)
{
    table_builder b = {.input = {NULL, options, fields, builder, take_row, &b}};
    stoker_status status = build(&b, tables, err);
    if (status == STOKER_OK && b.bad_rows == record_index_built_count(builder))
        status = FAIL(err, STOKER_ERROR_DATA, "no row can be read; %s", b.first_bad.message);
    line_reader_free(&b.input.lines);
    for (int i = 0; i < fields->count; i++)
        class_column_free(&b.columns[i].labels);
    return status;
}
