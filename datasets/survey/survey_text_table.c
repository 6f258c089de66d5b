/* CSV and JSON Lines: which columns are there, and what is in them? */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text/unicode.h"
#include "datasets/columns/column_formats.h"
#include "datasets/json_text.h"
#include "datasets/records/file_names.h"
#include "datasets/survey/column_guess.h"
#include "datasets/table/csv_layout.h"
#include "datasets/table/table_folder.h"
#include "datasets/tfrecord/frames.h"

enum { ROWS_SEEN = 20000, BYTES_SEEN = 8 << 20, DEEPEST_KEY = 4 };

#define LIKELIEST_ENCODING "windows-1252"

typedef struct table_look {
    const data_file *file;
    table_options options;
    text_table table; /* only its lines and options */
    table_guess guess;
    csv_record record;
    buffer scratch;
    bool is_utf8;
} table_look;

static stoker_status rewind_lines(table_look *t, stoker_error *err)
{
    return line_reader_open(&t->table.lines, t->file, t->options.encoding, err);
}

/* STOKER_END once enough has been seen. */
static stoker_status next_line(table_look *t, stoker_error *err)
{
    line_reader *lines = &t->table.lines;
    if (t->guess.rows >= ROWS_SEEN || (t->guess.rows > 0 && lines->bytes.offset > BYTES_SEEN))
        return STOKER_END;
    TRY(line_reader_next(lines, err));
    t->is_utf8 = t->is_utf8 && text_is_utf8(lines->line);
    return STOKER_OK;
}

/* ---- JSON Lines ---- */

static bool add_json_value(table_look *t, json_t *item)
{
    span key = {t->scratch.data, t->scratch.size};
    if (json_is_string(item) || json_is_null(item))
        return table_guess_add(
            &t->guess, key,
            (span){(const uint8_t *)json_string_value(item), json_string_length(item)},
            NUMBER_PLAIN);
    buffer text = {0};
    bool ok = json_append(item, JSON_ENCODE_ANY, &text) &&
              table_guess_add(&t->guess, key, (span){text.data, text.size}, NUMBER_PLAIN);
    buffer_free(&text);
    return ok;
}

/* `scratch` holds the path of keys so far. */
static bool add_json_object(table_look *t, json_t *object, int depth)
{
    size_t start = t->scratch.size;
    bool ok = true;
    for (void *at = json_object_iter(object); ok && at; at = json_object_iter_next(object, at)) {
        json_t *item = json_object_iter_value(at);
        t->scratch.size = start;
        ok = buffer_printf(&t->scratch, "%s%s", depth ? "." : "", json_object_iter_key(at)) &&
             (json_is_object(item) && depth < DEEPEST_KEY ? add_json_object(t, item, depth + 1)
                                                          : add_json_value(t, item));
    }
    return ok;
}

static stoker_status look_at_json_lines(table_look *t, stoker_error *err)
{
    for (;;) {
        json_t *root;
        TRY(next_line(t, err));
        t->scratch.size = 0;
        if (!json_text_parse(t->table.lines.line, JSON_ALLOW_NUL, &root, NULL))
            return FAIL_MEMORY(err);
        t->guess.rows += json_is_object(root);
        bool ok = add_json_object(t, root, 0);
        json_decref(root);
        if (!ok)
            return FAIL_MEMORY(err);
    }
}

/* ---- CSV ---- */

static stoker_status next_record(table_look *t, csv_dialect dialect, stoker_error *err)
{
    csv_clear(&t->record);
    do {
        TRY(next_line(t, err));
        if (!csv_feed(&t->record, dialect, t->table.lines.line, t->table.lines.ending))
            return FAIL_MEMORY(err);
    } while (t->record.in_quotes);
    return STOKER_OK;
}

/* pandas names an array's columns 0, 1, 2, perhaps after a blank for its index. */
static bool counts_columns(const csv_record *row)
{
    size_t first = csv_cell(row, 0).size == 0;
    for (size_t i = first; i < csv_count(row); i++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", i - first);
        if (!text_equals(csv_cell(row, i), text_of(number)))
            return false;
    }
    return csv_count(row) > first + 2;
}

static bool looks_like_header(const csv_record *row)
{
    enum { LONGEST_NAME = 64 };
    if (counts_columns(row))
        return true;
    for (size_t i = 0; i < csv_count(row); i++)
        if (csv_cell(row, i).size > LONGEST_NAME ||
            cell_type_of(text_trimmed(csv_cell(row, i)), NUMBER_POINT) != CELL_TEXT)
            return false;
    return true;
}

static number_style style_of(span cell, char separator)
{
    parsed_number unused;
    return separator != ',' && number_read(cell, NUMBER_COMMA, &unused) && text_has(cell, ',')
               ? NUMBER_COMMA
               : NUMBER_POINT;
}

static bool add_row(table_look *t, const csv_record *header, const csv_layout *layout)
{
    bool ok = true;
    t->guess.rows++;
    for (size_t i = 0; ok && i < layout->width; i++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", i);
        span cell = i < csv_count(&t->record) ? csv_cell(&t->record, i) : text_of("");
        ok =
            table_guess_add(&t->guess, header ? text_trimmed(csv_cell(header, i)) : text_of(number),
                            cell, style_of(cell, layout->dialect.separator));
    }
    return ok;
}

static stoker_status add_rows(table_look *t, const csv_record *header, const csv_layout *layout,
                              stoker_error *err)
{
    if (!header && !add_row(t, NULL, layout))
        return FAIL_MEMORY(err);
    for (;;) {
        TRY(next_record(t, layout->dialect, err));
        if (csv_filled_count(&t->record) > 0 && !add_row(t, header, layout))
            return FAIL_MEMORY(err);
    }
}

static stoker_status look_at_csv(table_look *t, stoker_error *err)
{
    csv_layout layout;
    TRY(csv_layout_guess(&t->table, &layout, err));
    TRY(rewind_lines(t, err));
    do { /* past any title */
        t->options.skip_rows = t->table.lines.number;
        TRY(next_record(t, layout.dialect, err));
    } while (csv_count(&t->record) != layout.width || csv_filled_count(&t->record) == 0 ||
             (layout.width > 2 && csv_filled_count(&t->record) == 1));
    t->options.separator = layout.dialect.separator;
    t->options.quotes = layout.dialect.quotes ? TRISTATE_AUTO : TRISTATE_FALSE;
    if ((t->guess.is_by_number = !looks_like_header(&t->record)))
        return add_rows(t, NULL, &layout, err);
    csv_record header = t->record;
    t->record = (csv_record){0};
    stoker_status status = add_rows(t, &header, &layout, err);
    csv_free(&header);
    return status;
}

/* ---- Either ---- */

static stoker_status fail_config(const table_look *t, stoker_error *err)
{
    return FAIL(err, STOKER_ERROR_ARGUMENT,
                "%s looks like a config or a document, and not like data", t->file->path);
}

/* A comment or a key of YAML, in a file that is not named as a table. */
static bool looks_like_config(const table_look *t, span first)
{
    size_t key = 0;
    while (key < first.size && (islower(first.data[key]) || first.data[key] == '_'))
        key++;
    span rest = text_from(first, key);
    return !is_table_name(t->file->path) &&
           (key > 0 ? text_starts_with(rest, ": ") || text_equals(rest, text_of(":"))
                    : text_has(text_of("#{"), first.data[0]) || text_starts_with(first, "---"));
}

static stoker_status look(table_look *t, stoker_error *err)
{
    line_reader *lines = &t->table.lines;
    table_guess_free(&t->guess);
    t->guess = (table_guess){0};
    t->is_utf8 = true;
    TRY(rewind_lines(t, err));
    do
        TRY(line_reader_next(lines, err));
    while (text_trimmed(lines->line).size == 0);
    span first = text_trimmed(lines->line);
    bool is_json = text_starts_with(first, "{") && text_ends_with(first, "}");
    bool is_named_json = text_is_among(file_extension(text_of(t->file->path)), "json");
    if (text_has(first, '\0') || (is_named_json && text_starts_with(first, "[")))
        return FAIL(err, STOKER_ERROR_CONFIG, "%s is no data that stoker reads%s", t->file->path,
                    is_named_json ? "; `jq -c '.[]'` makes JSON Lines of an array" : "");
    if ((is_named_json && !is_json) || (!is_json && looks_like_config(t, first)))
        return fail_config(t, err);
    TRY(rewind_lines(t, err));
    return is_json ? look_at_json_lines(t, err) : look_at_csv(t, err);
}

static void propose_options(const table_look *t, proposal *out)
{
    const table_options *o = &t->options;
    if (o->encoding)
        propose(out, "  encoding: %s  # a guess, since it is not UTF-8\n", o->encoding);
    if (o->quotes == TRISTATE_FALSE)
        propose(out, "  quotes: false\n");
    if (!t->guess.is_by_number)
        return;
    propose(out, "  header: false  # the first row looks like data, so columns go by number\n");
    if (o->separator)
        propose(out, "  separator: %q\n", (span){(const uint8_t *)&o->separator, 1});
    if (o->skip_rows > 0)
        propose(out, "  skip_rows: %d\n", o->skip_rows);
}

static stoker_status look_and_propose(table_look *t, survey *s, stoker_error *err)
{
    stoker_status status = look(t, err);
    if (status == STOKER_END && !t->is_utf8) {
        t->options.encoding = LIKELIEST_ENCODING;
        status = look(t, err);
    }
    if (status != STOKER_END)
        return status;
    if (t->guess.rows == 1 && text_set_find(&t->guess.names, text_of("dataset.type")) >= 0)
        return fail_config(t, err);
    if (!table_guess_add_partitions(&t->guess, &s->files))
        return FAIL_MEMORY(err);
    propose_type_and_path(s, "table");
    propose_options(t, s->out);
    return table_guess_propose(&t->guess, s, err);
}

stoker_status survey_text_table(survey *s, stoker_error *err)
{
    file_list list = {0};
    bool is_tfrecord;
    int format = NO_COLUMN_FORMAT;
    TRY(file_list_of_one(s->files.paths[0], &list, err));
    table_look t = {list.files};
    t.table.options = &t.options;
    stoker_status status = is_tfrecord_file(t.file, &is_tfrecord, err);
    if (status == STOKER_OK)
        status = column_format_find(t.file, &format, err);
    if (status == STOKER_OK)
        status = is_tfrecord                  ? survey_tfrecord(s, err)
                 : format != NO_COLUMN_FORMAT ? survey_columns(s, err)
                                              : look_and_propose(&t, s, err);
    line_reader_free(&t.table.lines);
    table_guess_free(&t.guess);
    csv_free(&t.record);
    buffer_free(&t.scratch);
    file_list_free(&list);
    return status;
}
