/* JSON Lines: an object a line. Each wanted value becomes a cell of text, as in a delimited file.
 */
#include <jansson.h>
#include <stdio.h>

#include "base/numbers.h"
#include "datasets/records/fields/json_escapes.h"
#include "datasets/table/part_columns.h"
#include "datasets/records/text_set.h"

enum { LONGEST_SAFE_INTEGER = 18, SHORT_REAL_DIGITS = 15, KEYS_REMEMBERED = 1024 };

typedef struct jsonl_reader {
    table_input *in;
    buffer repaired;
    buffer cells;
    text_set plain_keys; /* known to mark no part of a file */
} jsonl_reader;

/* The size of the string, the bare word or the single mark that `text` starts with. */
static size_t token_size(span text)
{
    size_t size = 1;
    span marks = text_of("{}[],:\" \t");
    if (text.data[0] == '"') {
        while (size < text.size && text.data[size] != '"')
            size += text.data[size] == '\\' ? 2 : 1;
        return size < text.size ? size + 1 : text.size;
    }
    while (!text_has(marks, text.data[0]) && size < text.size && !text_has(marks, text.data[size]))
        size++;
    return size;
}

/* Python writes NaN, Infinity and integers of any size, which jansson refuses. As strings they keep
 * their meaning here. */
static bool quote_odd_numbers(span line, buffer *out)
{
    out->size = 0;
    for (span token; line.size > 0; line = text_from(line, token.size)) {
        token = (span){line.data, token_size(line)};
        parsed_number number;
        bool odd = text_is_among(token, "NaN Infinity -Infinity") ||
                   (token.size > LONGEST_SAFE_INTEGER &&
                    number_read(token, NUMBER_PLAIN, &number) && number.spelt_as_integer);
        if (!buffer_append(out, "\"", odd) || !buffer_append(out, token.data, token.size) ||
            !buffer_append(out, "\"", odd))
            return false;
    }
    return true;
}

/* Leaves `*root` NULL, and the row's problem, for a line that is not JSON. */
static stoker_status parse_line(jsonl_reader *r, span line, json_t **root, stoker_error *err)
{
    json_error_t why;
    errno = 0; /* jansson may report a failed allocation as bad syntax */
    if ((*root = json_loadb((const char *)line.data, line.size, JSON_ALLOW_NUL, &why)))
        return STOKER_OK;
    if (!text_is_utf8(line))
        return FAIL_AT_LINE(&r->in->lines, r->in->row.line, err,
                            "the line is not UTF-8; " ENCODING_ADVICE);
    if (errno == ENOMEM || !quote_odd_numbers(line, &r->repaired))
        return FAIL_MEMORY(err);
    json_replace_lone_surrogates(r->repaired.data, r->repaired.size);
    if ((*root =
             json_loadb((const char *)r->repaired.data, r->repaired.size, JSON_ALLOW_NUL, &why)))
        return STOKER_OK;
    snprintf(r->in->row.problem, sizeof r->in->row.problem,
             "the line is not one whole JSON object (%s)", why.text);
    return errno == ENOMEM ? FAIL_MEMORY(err) : STOKER_OK;
}

static json_t *member_like(json_t *object, span name)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        if (names_are_alike(text_of(json_object_iter_key(at)), name))
            return json_object_iter_value(at);
    return NULL;
}

/* Dots lead into nested objects, unless a key has them itself. */
static json_t *find_value(json_t *object, const char *name)
{
    for (;;) {
        json_t *found = json_object_get(object, name);
        found = found ? found : member_like(object, text_of(name));
        const char *dot = strchr(name, '.');
        if (found || !dot)
            return found;
        object = member_like(object, (span){(const uint8_t *)name, (size_t)(dot - name)});
        name = dot + 1;
    }
}

static int append_dumped(const char *text, size_t size, void *out)
{
    return buffer_append(out, text, size) ? 0 : -1;
}

/* So that 0.1 stays 0.1. */
static size_t precision_for(const json_t *item)
{
    char text[32] = "";
    size_t flag = JSON_REAL_PRECISION(SHORT_REAL_DIGITS);
    bool exact = json_is_real(item) &&
                 json_dumpb(item, text, sizeof text - 1, JSON_ENCODE_ANY | flag) > 0 &&
                 strtod_plain(text, NULL) == json_real_value(item);
    return exact ? flag : 0;
}

static bool append_cell(buffer *out, const json_t *item)
{
    if (json_is_string(item))
        return buffer_append(out, json_string_value(item), json_string_length(item));
    if (json_is_integer(item))
        return buffer_printf(out, "%lld", (long long)json_integer_value(item));
    return json_is_null(item) ||
           json_dump_callback(item, append_dumped, out, JSON_ENCODE_ANY | precision_for(item)) == 0;
}

static void report_missing_key(json_t *object, const field_spec *spec, table_row *row)
{
    size_t capacity = sizeof row->problem;
    size_t used = (size_t)snprintf(row->problem, capacity, "no key '%s' for field '%s' among",
                                   column_name(spec), spec->config->key);
    void *first = json_object_iter(object);
    for (void *at = first; at && used < capacity; at = json_object_iter_next(object, at))
        used += (size_t)snprintf(row->problem + used, capacity - used, "%s '%s'",
                                 at == first ? "" : ",", json_object_iter_key(at));
}

static bool is_read(const field_set *fields, json_t *root, const json_t *item)
{
    for (int i = 0; i < fields->count; i++)
        if (find_value(root, column_name(&fields->specs[i])) == item)
            return true;
    return false;
}

static bool examine_key(jsonl_reader *r, json_t *root, span key, const json_t *item)
{
    if (text_set_find(&r->plain_keys, key) >= 0)
        return true;
    if (!marks_a_part(key))
        return text_set_count(&r->plain_keys) == KEYS_REMEMBERED ||
               text_set_add(&r->plain_keys, key) >= 0;
    return json_is_null(item) || is_read(r->in->fields, root, item) ||
           warn_of_part_column(r->in, key);
}

/* Every row is searched, since a manifest may give an offset only where it is not 0. */
static bool seek_part_keys(jsonl_reader *r, json_t *root, json_t *object)
{
    bool ok = true;
    for (void *at = json_object_iter(object); ok && at && r->in->seeks_part_columns;
         at = json_object_iter_next(object, at)) {
        json_t *item = json_object_iter_value(at);
        ok = json_is_object(item)
                 ? is_read(r->in->fields, root, item) || seek_part_keys(r, root, item)
                 : examine_key(r, root, text_of(json_object_iter_key(at)), item);
    }
    return ok;
}

static stoker_status take_cells(jsonl_reader *r, json_t *root, stoker_error *err)
{
    const field_set *fields = r->in->fields;
    table_row *row = &r->in->row;
    size_t ends[MAX_FIELDS + 1] = {0};
    r->cells.size = 0;
    if (!json_is_object(root)) {
        snprintf(row->problem, sizeof row->problem,
                 "the line is a JSON array, not an object; `jq -c '.[]'` makes JSON Lines of it");
        return STOKER_OK;
    }
    for (int i = 0; i < fields->count; i++) {
        const json_t *item = find_value(root, column_name(&fields->specs[i]));
        if (!item) {
            report_missing_key(root, &fields->specs[i], row);
            return STOKER_OK;
        }
        if (!buffer_reserve(&r->cells, 1) || !append_cell(&r->cells, item))
            return FAIL_MEMORY(err);
        ends[i + 1] = r->cells.size;
    }
    for (int i = 0; i < fields->count; i++)
        row->cells[i] = (span){r->cells.data + ends[i], ends[i + 1] - ends[i]};
    return seek_part_keys(r, root, root) ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status read_rows(jsonl_reader *r, stoker_error *err)
{
    table_input *in = r->in;
    in->row.style = NUMBER_PLAIN;
    for (;;) {
        TRY(line_reader_next(&in->lines, err));
        span line = text_trimmed(in->lines.line);
        if (line.size == 0)
            continue;
        if (text_equals(line, text_of("[")))
            return FAIL_AT_LINE(&in->lines, in->lines.number, err,
                                "the file is one JSON array; `jq -c '.[]'` makes JSON Lines of it");
        in->row.line = in->lines.number;
        in->row.problem[0] = '\0';
        json_t *root;
        TRY(parse_line(r, line, &root, err));
        stoker_status status = root ? take_cells(r, root, err) : STOKER_OK;
        json_decref(root);
        TRY(status);
        TRY(in->take_row(in->user, &in->row, err));
    }
}

stoker_status jsonl_read_rows(table_input *in, stoker_error *err)
{
    jsonl_reader r = {.in = in};
    stoker_status status = read_rows(&r, err);
    buffer_free(&r.repaired);
    buffer_free(&r.cells);
    text_set_free(&r.plain_keys);
    return status == STOKER_END ? STOKER_OK : status;
}
