/* Delimited files. A first pass settles what only the whole file can tell: whether quotes quote,
 * and which mark is the decimal one. */
#include <stdio.h>
#include <stdlib.h>

#include "datasets/table/csv_layout.h"

/* Of those with one kind of decimal mark; `line` is 0 until there is one. */
typedef struct first_cell {
    int64_t line;
    char text[40];
} first_cell;

typedef struct csv_reader {
    text_table table;
    partitions partitions;
    csv_layout layout;
    csv_record record;
    int64_t line; /* where the record starts */
    buffer header;
    number_style style;
    bool quotes_are_broken;
    int64_t swallowing_line; /* starts a quoted cell that seems to run over whole rows */
    first_cell point, comma, either;
} csv_reader;

static stoker_status fail_quotes(csv_reader *r, const char *what, stoker_error *err)
{
    r->quotes_are_broken = true;
    return FAIL_AT_LINE(&r->table.lines, r->line, err,
                        "%s; if quotes are part of the text in this file, set `quotes: false`",
                        what);
}

static stoker_status read_record(csv_reader *r, stoker_error *err)
{
    line_reader *lines = &r->table.lines;
    csv_clear(&r->record);
    r->line = lines->number + 1;
    do {
        stoker_status status = line_reader_next(lines, err);
        if (status == STOKER_END && r->record.in_quotes)
            return fail_quotes(r, "a quote is never closed", err);
        TRY(status);
        if (!csv_feed(&r->record, r->layout.dialect, lines->line, lines->ending))
            return FAIL_MEMORY(err);
        if (r->record.in_quotes && r->record.text.size > MAX_LINE_BYTES)
            return fail_quotes(r, "a quote is not closed within the limit of 32 MiB", err);
    } while (r->record.in_quotes);
    return r->record.stray_quote ? fail_quotes(r, "text follows a closing quote", err) : STOKER_OK;
}

static stoker_status go_to_first_row(csv_reader *r, stoker_error *err)
{
    const line_reader *lines = &r->table.lines;
    TRY(text_table_open(&r->table, r->table.input, r->layout.header_line, err));
    r->header.size = 0;
    if (r->layout.header_line > 0 && r->layout.width > 1 &&
        !buffer_append(&r->header, lines->line.data, lines->line.size))
        return FAIL_MEMORY(err);
    return STOKER_OK;
}

static bool reads_only_text(const field_set *fields)
{
    for (int i = 0; i < fields->count; i++)
        if (fields->specs[i].as != AS_TEXT)
            return false;
    return true;
}

static bool has_all_defaults(const field_set *fields)
{
    for (int i = 0; i < fields->first_condition; i++)
        if (!field_input_at(fields, i)->fallback)
            return false;
    return true;
}

/* Writers put "" where an empty cell would pass for a blank line. Those that quote every cell also
 * quote a spreadsheet's blank rows, so in a wider table they count only if they make a sample. */
static bool is_blank(const csv_reader *r)
{
    if (csv_filled_count(&r->record) > 0 || csv_count(&r->record) != r->layout.width)
        return csv_filled_count(&r->record) == 0;
    if (r->layout.width == 1)
        return !r->record.has_quotes;
    return !has_all_defaults(r->table.fields) &&
           !(r->record.has_quotes && reads_only_text(r->table.fields));
}

/* Passes over blank rows, and the headers of files that were joined. */
static stoker_status next_row(csv_reader *r, stoker_error *err)
{
    do {
        TRY(read_record(r, err));
        TRY(format_report(r->table.input, r->table.input->reported, err));
    } while (is_blank(r) ||
             text_equals(r->table.lines.line, (span){r->header.data, r->header.size}));
    return STOKER_OK;
}

static bool row_is_whole(const csv_reader *r)
{
    for (int i = 0; i < field_input_count(r->table.fields); i++)
        if (r->layout.columns[i] >= csv_count(&r->record) && r->layout.columns[i] != COLUMN_IN_PATH)
            return false;
    return csv_filled_count(&r->record) <= r->layout.width;
}

static span cell_of_input(const csv_reader *r, int input)
{
    if (r->layout.columns[input] != COLUMN_IN_PATH)
        return csv_cell(&r->record, r->layout.columns[input]);
    span name = text_of(field_input_at(r->table.fields, input)->name);
    return bytes_of(&partition_find(&r->partitions, name)->value);
}

static void note(first_cell *w, int64_t line, span cell)
{
    if (!w->line) {
        w->line = line;
        snprintf(w->text, sizeof w->text, "%.*s", SHOWN(text_trimmed(cell)));
    }
}

static void survey_number(csv_reader *r, span cell)
{
    if (!text_has(cell, ',') && (r->point.line || !text_has(cell, '.')))
        return;
    parsed_number unused;
    bool by_point = number_read(cell, NUMBER_POINT, &unused);
    bool by_comma = number_read(cell, NUMBER_COMMA, &unused);
    /* Where decimal commas are at home, 1.234 may be a thousand and more; elsewhere it is not. */
    bool in_doubt = text_has(cell, ',') || r->layout.dialect.separator == ';';
    if (by_point != by_comma)
        note(by_point ? &r->point : &r->comma, r->line, cell);
    else if (by_point && in_doubt)
        note(&r->either, r->line, cell);
}

/* Files with these separators are often written with no regard for quotes. */
static bool may_lack_quoting(const csv_reader *r)
{
    return r->table.options->quotes == TRISTATE_AUTO && r->layout.dialect.quotes &&
           !text_has(text_of(",;"), r->layout.dialect.separator);
}

static bool swallows_rows(const csv_reader *r)
{
    size_t separators = 0, lines = (size_t)(r->table.lines.number - r->line);
    for (size_t i = 0; lines > 0 && i < r->record.text.size; i++)
        separators += r->record.text.data[i] == (uint8_t)r->layout.dialect.separator;
    return separators > 0 && separators >= lines * (r->layout.width - 1);
}

static bool reads_numbers(const field_set *fields, int input)
{
    return input < fields->first_condition
               ? field_is_number(field_input_at(fields, input)->spec)
               : condition_has_numbers(&fields->conditions[input - fields->first_condition]);
}

static stoker_status survey(csv_reader *r, stoker_error *err)
{
    r->point = r->comma = r->either = (first_cell){0};
    r->swallowing_line = 0;
    TRY(go_to_first_row(r, err));
    stoker_status status;
    while ((status = next_row(r, err)) == STOKER_OK) {
        if (!r->swallowing_line && may_lack_quoting(r) && swallows_rows(r))
            r->swallowing_line = r->line;
        bool is_whole = row_is_whole(r);
        for (int i = 0; is_whole && i < field_input_count(r->table.fields); i++)
            if (reads_numbers(r->table.fields, i))
                survey_number(r, cell_of_input(r, i));
    }
    return status == STOKER_END ? STOKER_OK : status;
}

static stoker_status settle_quotes(csv_reader *r, stoker_error *err)
{
    stoker_status status = survey(r, err);
    /* A stream has nowhere to warn, so there the error stands, and names the option. */
    if (r->quotes_are_broken && may_lack_quoting(r) && r->table.input->builder) {
        r->layout.dialect.quotes = false;
        if (!format_warn(r->table.input,
                         "%s:%" PRId64 ": these quotes do not enclose a cell, so all quotes in the "
                         "file are read as text; `quotes: false` says so",
                         r->table.input->name, r->line))
            return FAIL_MEMORY(err);
        return survey(r, err);
    }
    if (status == STOKER_OK && r->swallowing_line)
        return FAIL_AT_LINE(&r->table.lines, r->swallowing_line, err,
                            "a quote here either opens a cell of several lines or is part of the "
                            "text; set `quotes` to true or false");
    return status;
}

static stoker_status settle_decimal(csv_reader *r, stoker_error *err)
{
    decimal_mark given = r->table.options->decimal;
    bool comma = given == DECIMAL_AUTO ? r->comma.line > 0 : given == DECIMAL_COMMA;
    r->style = comma ? NUMBER_COMMA : NUMBER_POINT;
    if (given != DECIMAL_AUTO)
        return STOKER_OK;
    if (r->point.line && r->comma.line)
        return FAIL_AT_LINE(&r->table.lines, r->comma.line, err,
                            "'%s' has a decimal comma, but '%s' on line %" PRId64
                            " has a decimal point; set `decimal` to point or comma",
                            r->comma.text, r->point.text, r->point.line);
    if (r->either.line && !r->point.line && !r->comma.line)
        return FAIL_AT_LINE(&r->table.lines, r->either.line, err,
                            "the mark in '%s' may be a decimal one or stand between thousands; set "
                            "`decimal` to point or comma",
                            r->either.text);
    return STOKER_OK;
}

static stoker_status add_broken_row(csv_reader *r, record_block *block, stoker_error *err)
{
    char problem[256];
    size_t count = csv_count(&r->record);
    snprintf(problem, sizeof problem, "the row has %zu cell%s, and the table %zu columns%s", count,
             count == 1 ? "" : "s", r->layout.width,
             count < r->layout.width ? ""
                                     : "; put quotes around a cell that holds the separator, such "
                                       "as a decimal comma, or set `separator`");
    return text_table_add_bad(&r->table, block, r->line, problem, err);
}

/* White space is nothing, except as text. */
static column_value value_of_cell(const field_input *input, span cell)
{
    bool is_text = input->spec && input->spec->as == AS_TEXT;
    return value_of_bytes((is_text ? cell : text_trimmed(cell)).size ? HOLDS_TEXT : HOLDS_NOTHING,
                          cell);
}

static stoker_status read_csv(void *reader, record_block *block, stoker_error *err)
{
    csv_reader *r = reader;
    if (text_table_ends_block(&r->table, block))
        return STOKER_OK;
    TRY(next_row(r, err));
    if (!row_is_whole(r))
        return add_broken_row(r, block, err);
    for (int i = 0; i < field_input_count(r->table.fields); i++)
        r->table.cells[i] = value_of_cell(field_input_at(r->table.fields, i), cell_of_input(r, i));
    return text_table_add(&r->table, block, r->line, r->style, err);
}

static stoker_status open_csv(void *reader, format_input *in, int64_t offset, stoker_error *err)
{
    csv_reader *r = reader;
    TRY(text_table_open(&r->table, in, 0, err));
    partitions_of_path(in->files->shards.files.files[in->shard].path, &r->partitions);
    TRY(csv_layout_find(&r->table, &r->partitions, &r->layout, err));
    TRY(settle_quotes(r, err));
    TRY(settle_decimal(r, err));
    TRY(go_to_first_row(r, err));
    while (r->table.lines.number < offset)
        TRY(line_reader_next(&r->table.lines, err));
    return STOKER_OK;
}

static void close_csv(void *reader)
{
    csv_reader *r = reader;
    text_table_free(&r->table);
    free(r->layout.columns);
    csv_free(&r->record);
    buffer_free(&r->header);
}

const record_format csv_format = {
    .reader_size = sizeof(csv_reader), .open = open_csv, .read = read_csv, .close = close_csv};
