/* JSON Lines: an object a line. A wanted value is read as the same text in a cell would be. */
#include <stdio.h>

#include "datasets/records/file_names.h"
#include "datasets/records/json_cells.h"
#include "datasets/records/partitions.h"
#include "datasets/records/row.h"
#include "datasets/table/part_columns.h"

enum { KEYS_REMEMBERED = 1024 };

typedef struct jsonl_reader {
    text_table table;
    char problem[512]; /* of the line in hand; else empty */
    buffer repaired;
    buffer cells;
    partitions partitions;
    text_set plain_keys; /* known to mark no part of a file */
} jsonl_reader;

/* Leaves `*root` NULL, and the line's problem, for a line that is not JSON. */
static stoker_status parse_line(jsonl_reader *r, span line, json_t **root, stoker_error *err)
{
    json_error_t why;
    if (!json_cells_parse(line, &r->repaired, root, &why))
        return FAIL_MEMORY(err);
    if (!*root && !text_is_utf8(line))
        return FAIL_AT_LINE(&r->table.lines, r->table.lines.number, err,
                            "the line is not UTF-8; " ENCODING_ADVICE);
    if (!*root)
        snprintf(r->problem, sizeof r->problem, "the line is not one whole JSON object (%s)",
                 why.text);
    return STOKER_OK;
}

static void report_missing_key(jsonl_reader *r, json_t *object, const field_input *input)
{
    size_t capacity = sizeof r->problem;
    size_t used = (size_t)snprintf(r->problem, capacity, "no key '%s' for %s %s", input->name,
                                   field_input_user(input).text,
                                   json_object_size(object) ? "among" : "in an empty object");
    void *first = json_object_iter(object);
    for (void *at = first; at && used < capacity; at = json_object_iter_next(object, at))
        used += (size_t)snprintf(r->problem + used, capacity - used, "%s '%s'",
                                 at == first ? "" : ",", json_object_iter_key(at));
}

static bool is_read(const field_set *fields, json_t *root, const json_t *item)
{
    for (int i = 0; i < field_input_count(fields); i++)
        if (json_cells_find(root, field_input_at(fields, i)->name) == item)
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
    return json_is_null(item) || is_read(r->table.fields, root, item) ||
           warn_of_part_column(&r->table, key);
}

/* Every row is searched, since a manifest may give an offset only where it is not 0. */
static bool seek_part_keys(jsonl_reader *r, json_t *root, json_t *object)
{
    bool ok = true;
    for (void *at = json_object_iter(object); ok && at && seeks_part_columns(&r->table);
         at = json_object_iter_next(object, at)) {
        json_t *item = json_object_iter_value(at);
        ok = json_is_object(item)
                 ? is_read(r->table.fields, root, item) || seek_part_keys(r, root, item)
                 : examine_key(r, root, text_of(json_object_iter_key(at)), item);
    }
    return ok;
}

/* Gives the table its cells, or else the line its problem. */
static stoker_status take_cells(jsonl_reader *r, json_t *root, stoker_error *err)
{
    const field_set *fields = r->table.fields;
    column_value *cells = r->table.cells;
    r->cells.size = 0;
    if (!json_is_object(root)) {
        snprintf(r->problem, sizeof r->problem,
                 "the line is a JSON array, not an object; `jq -c '.[]'` makes JSON Lines of it");
        return STOKER_OK;
    }
    const field_input *missing = NULL;
    for (int i = 0; i < field_input_count(fields); i++) {
        const field_input *input = field_input_at(fields, i);
        if (!json_cells_gather(root, input->name, input->spec))
            return FAIL_MEMORY(err);
        const json_t *item = json_cells_find(root, input->name);
        const partition *folder =
            item ? NULL : partition_find(&r->partitions, text_of(input->name));
        if (!item && !folder && !missing && input->spec && !input->fallback)
            missing = input;
        if (!item && !folder && !warn_of_missing_bound(&r->table, input))
            return FAIL_MEMORY(err);
        int64_t start = (int64_t)r->cells.size;
        if (!buffer_reserve(&r->cells, 1) ||
            !(folder ? buffer_append(&r->cells, folder->value.data, (size_t)folder->value.size)
                     : json_cell_append(&r->cells, item)))
            return FAIL_MEMORY(err);
        cells[i] = (column_value){folder                              ? folder->value.holds
                                  : json_cell_is_nothing(input, item) ? HOLDS_NOTHING
                                                                      : HOLDS_TEXT,
                                  .size = (int64_t)r->cells.size - start, .offset = start};
    }
    for (int i = 0; i < field_input_count(fields); i++)
        cells[i].data = r->cells.data + cells[i].offset;
    if (missing && row_passes(fields, cells, NUMBER_PLAIN))
        report_missing_key(r, root, missing);
    return missing || seek_part_keys(r, root, root) ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status next_filled_line(line_reader *lines, span *line, stoker_error *err)
{
    do {
        TRY(line_reader_next(lines, err));
        *line = text_trimmed(lines->line);
    } while (line->size == 0);
    return STOKER_OK;
}

static stoker_status read_jsonl(void *reader, record_block *block, stoker_error *err)
{
    jsonl_reader *r = reader;
    line_reader *lines = &r->table.lines;
    if (text_table_ends_block(&r->table, block))
        return STOKER_OK;
    span line;
    TRY(next_filled_line(lines, &line, err));
    if (text_equals(line, text_of("[")))
        return FAIL_AT_LINE(lines, lines->number, err,
                            "the file is one JSON array; `jq -c '.[]'` makes JSON Lines of it");
    r->problem[0] = '\0';
    json_t *root;
    TRY(parse_line(r, line, &root, err));
    stoker_status status = root ? take_cells(r, root, err) : STOKER_OK;
    json_decref(root);
    TRY(status);
    return r->problem[0] ? text_table_add_bad(&r->table, block, lines->number, r->problem, err)
                         : text_table_add(&r->table, block, lines->number, NUMBER_PLAIN, err);
}

/* By the name, or else by the first line that is not blank. */
static stoker_status is_jsonl(format_input *in, bool *yes, stoker_error *err)
{
    span name = text_of(in->name), line = {0};
    name.size -= text_ends_with(name, ".gz") ? strlen(".gz") : 0;
    if ((*yes = text_is_among(file_extension(name), "jsonl ndjson json")))
        return STOKER_OK;
    text_table table = {0};
    stoker_status status = text_table_open(&table, in, 0, err);
    if (status == STOKER_OK)
        status = next_filled_line(&table.lines, &line, err);
    *yes = status == STOKER_OK && text_starts_with(line, "{") && text_ends_with(line, "}");
    text_table_free(&table);
    return status == STOKER_END ? STOKER_OK : status;
}

static stoker_status open_jsonl(void *reader, format_input *in, int64_t offset, stoker_error *err)
{
    jsonl_reader *r = reader;
    partitions_of_path(in->files->shards.files.files[in->shard].path, &r->partitions);
    return text_table_open(&r->table, in, offset, err);
}

static void close_jsonl(void *reader)
{
    jsonl_reader *r = reader;
    text_table_free(&r->table);
    buffer_free(&r->repaired);
    buffer_free(&r->cells);
    text_set_free(&r->plain_keys);
}

const record_format jsonl_format = {.reader_size = sizeof(jsonl_reader),
                                    .recognises = is_jsonl,
                                    .open = open_jsonl,
                                    .read = read_jsonl,
                                    .close = close_jsonl};
