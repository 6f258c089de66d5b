#include "datasets/table/csv_layout.h"

#include <stdlib.h>

#include "datasets/records/file_names.h"
#include "datasets/table/part_columns.h"

/* By how seldom each occurs in text. A space is tried only when none of them will do. */
#define SEPARATORS "\t|;,"

enum { PREVIEW_LINES = 64, PREVIEW_BYTES = 1 << 20 };

typedef struct preview_line {
    int64_t number;
    size_t start, size;
} preview_line;

typedef struct finder {
    text_table *table;
    const partitions *folders;
    buffer text;
    preview_line lines[PREVIEW_LINES]; /* those that are not blank */
    int line_count;
    csv_record record;
    bool out_of_memory;
} finder;

/* A line as a header. */
typedef struct candidate {
    int line;
    char separator;
    int matches;
    size_t cells;
} candidate;

static stoker_status read_preview(finder *f, stoker_error *err)
{
    line_reader *lines = &f->table->lines;
    stoker_status status = STOKER_OK;
    while (f->line_count < PREVIEW_LINES && f->text.size < PREVIEW_BYTES &&
           (status = line_reader_next(lines, err)) == STOKER_OK) {
        if (text_trimmed(lines->line).size == 0)
            continue;
        f->lines[f->line_count++] = (preview_line){lines->number, f->text.size, lines->line.size};
        if (!buffer_append(&f->text, lines->line.data, lines->line.size))
            return FAIL_MEMORY(err);
    }
    return status == STOKER_END && f->line_count > 0 ? STOKER_OK : status;
}

static span line_text(const finder *f, int line)
{
    return (span){f->text.data + f->lines[line].start, f->lines[line].size};
}

static size_t split_as(finder *f, int line, csv_dialect dialect)
{
    csv_clear(&f->record);
    f->out_of_memory |= !csv_feed(&f->record, dialect, line_text(f, line), (span){0});
    return csv_count(&f->record);
}

/* Leaves the line's cells in `record`, and returns their count. */
static size_t split(finder *f, int line, char separator)
{
    csv_dialect dialect = {separator, f->table->options->quotes != TRISTATE_FALSE, .padded = true};
    size_t count = split_as(f, line, dialect);
    dialect.quotes = false;
    return f->record.in_quotes || f->record.stray_quote ? split_as(f, line, dialect) : count;
}

static bool is_padded(finder *f, int line, char separator)
{
    split_as(f, line, (csv_dialect){separator, f->table->options->quotes != TRISTATE_FALSE});
    size_t count = csv_filled_count(&f->record);
    for (size_t i = 1; i < count; i++)
        if (!text_starts_with(csv_cell(&f->record, i), " "))
            return separator == ' ';
    return count > 1 || separator == ' ';
}

/* Setting `header` says that columns go by number. */
static bool column_number(const finder *f, const field_input *input, size_t *column)
{
    if (input->numbering == IS_NAME ||
        (input->numbering == MAY_BE_POSITION && f->table->options->header == TRISTATE_AUTO))
        return false;
    *column = input->position;
    return true;
}

/* Returns how many cells of `record` have the name, exactly or else loosely. */
static int find_column(const finder *f, const field_input *input, size_t *column)
{
    int found = 0;
    for (int exact = 1; exact >= 0 && found == 0; exact--) {
        for (size_t i = 0; i < csv_count(&f->record); i++) {
            if ((exact ? text_equals : names_are_alike)(csv_cell(&f->record, i),
                                                        text_of(input->name))) {
                *column = i;
                found++;
            }
        }
    }
    return found;
}

static bool may_be_in_path(const finder *f, const field_input *input)
{
    size_t unused;
    return !column_number(f, input, &unused) && partition_find(f->folders, text_of(input->name));
}

/* Whether a header must have it. */
static bool is_sought(const finder *f, const field_input *input)
{
    size_t unused;
    return !column_number(f, input, &unused) && !may_be_in_path(f, input);
}

static int count_inputs(const finder *f, bool (*counts)(const finder *, const field_input *))
{
    const field_set *fields = f->table->fields;
    int count = 0;
    for (int i = 0; i < field_input_count(fields); i++)
        count += counts(f, field_input_at(fields, i));
    return count;
}

/* ---- Columns by name: the header is the first line that has them all --------------------------
 */

static candidate try_header(finder *f, int line, char separator)
{
    candidate c = {line, separator, .cells = split(f, line, separator)};
    size_t column;
    for (int i = 0; i < field_input_count(f->table->fields); i++) {
        const field_input *input = field_input_at(f->table->fields, i);
        c.matches += is_sought(f, input) && find_column(f, input, &column) > 0;
    }
    return c;
}

static candidate best_header(finder *f, const char *separators, int wanted)
{
    candidate best = {.matches = -1};
    for (int line = 0; line < f->line_count && best.matches < wanted; line++) {
        for (const char *separator = separators; *separator; separator++) {
            candidate c = try_header(f, line, *separator);
            if (c.matches > best.matches ||
                (c.matches == best.matches && c.line == best.line && c.cells > best.cells))
                best = c;
        }
    }
    return best;
}

static stoker_status fail_no_column(finder *f, const field_input *input, int line,
                                    stoker_error *err)
{
    stoker_fail(err, STOKER_ERROR_CONFIG, "%s:%" PRId64 ": no column '%s' for %s among",
                f->table->input->name, f->lines[line].number, input->name,
                field_input_user(input).text);
    for (size_t i = 0; i < csv_count(&f->record) && i < 20; i++)
        error_append(err, "%s '%.*s'", i ? "," : "", SHOWN(csv_cell(&f->record, i)));
    if (!text_is_utf8(line_text(f, line)))
        error_append(err, "; the line is not UTF-8, so " ENCODING_ADVICE);
    else
        error_append(err, "; set `from` to one of them, or with no header to a column's number, "
                          "from 0; or set `separator` or `skip_rows`");
    return STOKER_ERROR_CONFIG;
}

static stoker_status find_by_name(finder *f, int wanted, csv_layout *out, stoker_error *err)
{
    const char given[] = {f->table->options->separator, '\0'};
    candidate header = best_header(f, *given ? given : SEPARATORS, wanted);
    if (header.matches < wanted && !*given) {
        candidate spaced = best_header(f, " ", wanted);
        header = spaced.matches == wanted && spaced.line == 0 ? spaced : header;
    }
    out->dialect.separator = header.cells > 1 ? header.separator : *given;
    out->dialect.padded = is_padded(f, header.line, out->dialect.separator);
    out->header_line = f->lines[header.line].number;
    out->width = split(f, header.line, header.separator);
    for (int i = 0; i < field_input_count(f->table->fields); i++) {
        const field_input *input = field_input_at(f->table->fields, i);
        int found =
            column_number(f, input, &out->columns[i]) ? 1 : find_column(f, input, &out->columns[i]);
        if (found == 0 && !may_be_in_path(f, input))
            return fail_no_column(f, input, header.line, err);
        if (found > 1)
            return FAIL_AT_LINE(&f->table->lines, out->header_line, err,
                                "%d columns are named '%s'; set `from` to a column's number, from "
                                "0, and `header: true`",
                                found, input->name);
    }
    return STOKER_OK;
}

/* ---- Columns by number: the separator is the one that cuts most lines alike -------------------
 */

/* Gives the commonest count of cells, and in `matches` how many lines have it. */
static candidate try_separator(finder *f, char separator)
{
    size_t counts[PREVIEW_LINES];
    candidate best = {.separator = separator};
    for (int line = 0; line < f->line_count; line++) {
        counts[line] = split(f, line, separator);
        int alike = 0;
        for (int other = 0; other <= line; other++)
            alike += counts[other] == counts[line];
        if (alike > best.matches || (alike == best.matches && counts[line] > best.cells))
            best = (candidate){line, separator, alike, counts[line]};
    }
    return best;
}

static candidate best_separator(finder *f, size_t last_column)
{
    candidate best = {.cells = 1};
    if (f->table->options->separator)
        return try_separator(f, f->table->options->separator);
    for (const char *separator = SEPARATORS " "; *separator; separator++) {
        if (*separator == ' ' && (best.separator || last_column == 0))
            break;
        candidate c = try_separator(f, *separator);
        /* Where one column would do, a comma in most lines may be just a comma. */
        int enough = last_column == 0 ? f->line_count : (f->line_count + 1) / 2;
        if (c.cells > last_column && c.cells > 1 && c.matches >= enough && c.matches > best.matches)
            best = c;
    }
    return best;
}

/* Whether the cell is a number or a file's name, as its field expects. */
static bool looks_like_data(finder *f, int line, const csv_layout *layout, int input)
{
    if (split(f, line, layout->dialect.separator) <= layout->columns[input])
        return false;
    span cell = csv_cell(&f->record, layout->columns[input]);
    parsed_number number;
    const field_spec *spec = field_input_at(f->table->fields, input)->spec;
    field_use use = spec ? spec->as : AS_TEXT;
    if (use == AS_INT || use == AS_FLOAT)
        return number_read(cell, NUMBER_POINT, &number) || number_read(cell, NUMBER_COMMA, &number);
    return use == AS_TEXT || use == AS_CLASS || use == AS_CLASSES || file_extension(cell).size > 0;
}

static stoker_status find_by_number(finder *f, csv_layout *out, stoker_error *err)
{
    const field_set *fields = f->table->fields;
    size_t last_column = 0;
    for (int i = 0; i < field_input_count(fields); i++)
        if (column_number(f, field_input_at(fields, i), &out->columns[i]) &&
            out->columns[i] > last_column)
            last_column = out->columns[i];
    candidate best = best_separator(f, last_column);
    out->dialect.separator = best.separator;
    out->dialect.padded = is_padded(f, best.line, best.separator);
    out->width = best.cells;
    out->header_line = f->table->options->header == TRISTATE_TRUE ? f->lines[0].number : 0;
    bool in_doubt = f->table->options->header == TRISTATE_AUTO && f->line_count > 1;
    for (int i = 0; in_doubt && i < field_input_count(fields); i++)
        if (!looks_like_data(f, 0, out, i) && looks_like_data(f, f->line_count - 1, out, i))
            return FAIL_AT_LINE(&f->table->lines, f->lines[0].number, err,
                                "'%.*s' looks like a header or a title; set `header` to true or "
                                "false, or set `skip_rows`",
                                SHOWN(line_text(f, 0)));
    return STOKER_OK;
}

static bool is_read(const finder *f, const csv_layout *layout, size_t column)
{
    for (int i = 0; i < field_input_count(f->table->fields); i++)
        if (layout->columns[i] == column)
            return true;
    return false;
}

static void seek_part_columns(finder *f, const csv_layout *layout)
{
    int header = 0;
    while (f->lines[header].number != layout->header_line)
        header++;
    size_t count = split(f, header, layout->dialect.separator);
    for (size_t i = 0; seeks_part_columns(f->table) && i < count; i++)
        if (marks_a_part(csv_cell(&f->record, i)) && !is_read(f, layout, i))
            f->out_of_memory |= !warn_of_part_column(f->table, csv_cell(&f->record, i));
}

static stoker_status find(finder *f, csv_layout *out, stoker_error *err)
{
    const field_set *fields = f->table->fields;
    int named = count_inputs(f, is_sought);
    bool has_header = named > 0 || (count_inputs(f, may_be_in_path) == field_input_count(fields) &&
                                    f->table->options->header != TRISTATE_FALSE);
    for (int i = 0; i < field_input_count(fields); i++)
        out->columns[i] = COLUMN_IN_PATH;
    if (named > 0 && f->table->options->header == TRISTATE_FALSE)
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "under `header: false`, each field's `from` is a column's number, from 0");
    TRY(read_preview(f, err));
    TRY(has_header ? find_by_name(f, named, out, err) : find_by_number(f, out, err));
    for (int i = 0; i < field_input_count(fields); i++)
        if (out->columns[i] >= out->width && out->columns[i] != COLUMN_IN_PATH)
            return FAIL(err, STOKER_ERROR_CONFIG,
                        "%s: %s reads column %zu, but they count from 0 and the last is "
                        "%zu; check `from`, or set `separator`",
                        f->table->input->name, field_input_user(field_input_at(fields, i)).text,
                        out->columns[i], out->width - 1);
    if (out->header_line > 0)
        seek_part_columns(f, out);
    return STOKER_OK;
}

stoker_status csv_layout_find(text_table *table, const partitions *folders, csv_layout *out,
                              stoker_error *err)
{
    *out = (csv_layout){.dialect.quotes = table->options->quotes != TRISTATE_FALSE};
    if (!(out->columns = calloc((size_t)field_input_count(table->fields), sizeof *out->columns)))
        return FAIL_MEMORY(err);
    finder f = {table, folders};
    stoker_status status = find(&f, out, err);
    buffer_free(&f.text);
    csv_free(&f.record);
    return f.out_of_memory ? FAIL_MEMORY(err) : status;
}

static void guess(finder *f, csv_layout *out)
{
    candidate best = best_separator(f, 1);
    best = best.separator == ' ' ? (candidate){.cells = 1} : best; /* that is likelier prose */
    out->width = best.cells;
    out->dialect = (csv_dialect){best.separator, true, is_padded(f, best.line, best.separator)};
    for (int line = 0; line < f->line_count && out->dialect.quotes; line++) {
        split_as(f, line, out->dialect);
        out->dialect.quotes = !f->record.stray_quote;
    }
}

stoker_status csv_layout_guess(text_table *table, csv_layout *out, stoker_error *err)
{
    finder f = {.table = table};
    *out = (csv_layout){0};
    stoker_status status = read_preview(&f, err);
    if (status == STOKER_OK)
        guess(&f, out);
    buffer_free(&f.text);
    csv_free(&f.record);
    return f.out_of_memory ? FAIL_MEMORY(err) : status;
}
