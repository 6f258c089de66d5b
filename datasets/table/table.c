/* The `table` dataset: CSV, TSV and JSON Lines manifests. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "datasets/records/class_names.h"
#include "datasets/records/file_names.h"
#include "datasets/records/fields/inline_array.h"
#include "datasets/table/table_index.h"
#include "storage/path_spelling.h"
#include "storage/sample_file.h"

typedef struct settings {
    const char *type;
    const value *path;
    const value *fields;
    const char *root;
    const char *separator;
    table_options table;
    image_options image;
} settings;

static const option options[] = {
    {"type", OPTION_TEXT, offsetof(settings, type), .help = "`table`", .required = true},
    {"path", OPTION_VALUE, offsetof(settings, path),
     .help = "the tables, gzipped or not: a file, a list, a glob or a brace range",
     .required = true},
    {"fields", OPTION_VALUE, offsetof(settings, fields),
     .help = "for each field a map, such as `{from: file_name, as: image}`; it may add `dtype`, "
             "`shape`, `classes` and `separator`",
     .required = true},
    {"root", OPTION_TEXT, offsetof(settings, root),
     .help = "the folder that file names in the table start from; the table's own by default"},
    {"format", OPTION_CHOICE, offsetof(settings, table.format), "auto",
     "`csv`, with any separator, or `jsonl`", .words = "auto|csv|jsonl"},
    {"encoding", OPTION_TEXT, offsetof(settings, table.encoding),
     .help = "of a file that is neither UTF-8 nor UTF-16, such as `windows-1252`"},
    {"separator", OPTION_TEXT, offsetof(settings, separator), "auto",
     "one character, `tab` or `space`"},
    {"header", OPTION_CHOICE, offsetof(settings, table.header), "auto",
     "where all columns go by number: whether the first row is a header",
     .words = "auto|true|false"},
    {"skip_rows", OPTION_INT, offsetof(settings, table.skip_rows), "0",
     "lines to leave out at the top of each file"},
    {"quotes", OPTION_CHOICE, offsetof(settings, table.quotes), "auto",
     "`true` if double quotes enclose cells, `false` if they are part of the text",
     .words = "auto|true|false"},
    {"decimal", OPTION_CHOICE, offsetof(settings, table.decimal), "auto",
     "`point` as in 1,234.5, or `comma` as in 1.234,5", .words = "auto|point|comma"},
    EXIF_OPTION(settings),
    ALLOW_TRUNCATED_OPTION(settings),
    BACKGROUND_OPTION(settings),
    {0},
};

typedef struct table_data {
    file_list tables;
    field_set fields;
    dataset_index index;
    char root[PATH_MAX]; /* empty for each table's own folder */
    int64_t run_start;
    buffer content; /* of the array file in hand */
} table_data;

typedef struct file_path {
    char text[2 * PATH_MAX];
    size_t name; /* where the cell's part starts */
} file_path;

static bool names_file(const field_spec *spec, const table_record *record, int field)
{
    return spec->as == AS_IMAGE || spec->as == AS_AUDIO || spec->as == AS_BYTES ||
           (spec->as == AS_ARRAY && !is_inline_array(record->cells[field]));
}

static void find_path(const table_data *table, const table_record *record, int field,
                      file_path *path)
{
    span cell = record->cells[field], folder = text_of(table->root);
    if (folder.size == 0) {
        folder = text_of(table->tables.files[record->table].path);
        folder.size -= after_last(folder, '/').size + 1;
    }
    path->name = text_starts_with(cell, "/") ? 0 : folder.size + 1;
    snprintf(path->text, sizeof path->text, "%.*s%s%.*s", path->name ? (int)folder.size : 0,
             (const char *)folder.data, path->name ? "/" : "", (int)cell.size,
             (const char *)cell.data);
}

/* A name whose first folder is there starts from the right place. */
static bool may_need_root(const table_data *table, const file_path *path)
{
    if (!path->name || table->root[0])
        return false;
    const char *name = path->text + path->name;
    size_t size = path->name + strspn(name, "./");
    size += strcspn(path->text + size, "/");
    char first[sizeof path->text];
    snprintf(first, sizeof first, "%.*s", (int)size, path->text);
    return access(first, F_OK) != 0;
}

static stoker_status open_named_file(const table_data *table, file_path *path, sample_file *file,
                                     stoker_error *err)
{
    stoker_error why;
    *file = (sample_file){path->text, -1, table->run_start};
    stoker_status status = sample_file_open(file, &why);
    if (status == STOKER_OK)
        return STOKER_OK;
    bool absent = why.system_errno == ENOENT || why.system_errno == ENAMETOOLONG;
    if (absent && path_respell(path->text, path->name, sizeof path->text) &&
        sample_file_open(file, &why) == STOKER_OK)
        return STOKER_OK;
    if (why.system_errno == ENOENT && may_need_root(table, path))
        error_append(&why, " (`root` sets the folder that names start from)");
    return error_copy(err, &why);
}

static stoker_status read_array_file(table_data *table, file_path *path, span *content,
                                     stoker_error *err)
{
    sample_file file;
    TRY(open_named_file(table, path, &file, err));
    table->content.size = 0;
    TRY(sample_file_read(&file, buffer_extend(&table->content, (size_t)file.size), err));
    *content = (span){table->content.data, table->content.size};
    return STOKER_OK;
}

static stoker_status fill_from_file(table_data *table, const table_record *record, int field,
                                    stoker_sample *sample, stoker_error *err)
{
    file_path path;
    find_path(table, record, field, &path);
    if (field_takes_bytes(&table->fields.specs[field])) {
        sample_file file;
        TRY(open_named_file(table, &path, &file, err));
        return sample_file_fill(&file, sample, field, err);
    }
    span content;
    TRY(read_array_file(table, &path, &content, err));
    stoker_status status = field_put_file(&table->fields, field, content, sample, err);
    if (status != STOKER_OK)
        error_prefix(err, "%s", path.text);
    return status;
}

static stoker_status fill_inline_array(const field_set *fields, int field, span cell,
                                       stoker_sample *sample, stoker_error *err)
{
    const stoker_field *declared = &fields->fields[field];
    array_view view;
    if (!inline_array_measure(cell, &view))
        return FAIL_RECORD(err);
    for (; view.shape[0] == 0 && view.ndim < declared->ndim; view.ndim++)
        view.shape[view.ndim] = max_i64(declared->shape[view.ndim], 0);
    void *room;
    TRY(field_reserve_array(fields, field, &view, sample, &room, err));
    if (!inline_array_store(cell, declared->dtype, room))
        return FAIL(err, STOKER_ERROR_DATA,
                    "the array does not fit field '%s' (%s); one in a cell takes the `dtype` "
                    "int32, int64, float32 or float64",
                    declared->name, stoker_dtype_name(declared->dtype));
    return STOKER_OK;
}

static stoker_status fill_classes(const table_data *table, int field, span cell,
                                  stoker_sample *sample, stoker_error *err)
{
    const stoker_field *declared = &table->fields.fields[field];
    void *entries = stoker_sample_data(sample, field);
    memset(entries, 0, (size_t)declared->class_count * stoker_dtype_size(declared->dtype));
    for (int64_t label; cell.size > 0;) {
        if (!table_label_read(&table->index, field, &cell, &label) ||
            (uint64_t)label >= (uint64_t)declared->class_count)
            return FAIL_RECORD(err);
        number_store((parsed_number){.real = 1, .integer = 1}, declared->dtype, entries,
                     (size_t)label);
    }
    return STOKER_OK;
}

static stoker_status fill_field(table_data *table, const table_record *record, int field,
                                stoker_sample *sample, stoker_error *err)
{
    const field_set *fields = &table->fields;
    if (names_file(&fields->specs[field], record, field))
        return fill_from_file(table, record, field, sample, err);
    switch (fields->specs[field].as) {
    case AS_CLASS:
        *(int64_t *)stoker_sample_data(sample, field) = record->labels[field];
        return STOKER_OK;
    case AS_CLASSES:
        return fill_classes(table, field, record->cells[field], sample, err);
    case AS_ARRAY:
        return fill_inline_array(fields, field, record->cells[field], sample, err);
    case AS_TEXT:
        return field_put_file(fields, field, record->cells[field], sample, err);
    default:
        return field_put_number(fields, field, record->cells[field], record->style, sample, err);
    }
}

static stoker_status fill(void *user, int64_t index, stoker_sample *sample, stoker_error *err)
{
    table_data *table = user;
    table_record record;
    if (!table_record_read(&table->index, &table->fields, index, &record))
        return FAIL_RECORD(err);
    stoker_status status = STOKER_OK;
    if (record.problem.size > 0)
        status = FAIL(err, STOKER_ERROR_DATA, "%.*s", (int)record.problem.size,
                      (const char *)record.problem.data);
    for (int i = 0; status == STOKER_OK && i < table->fields.count; i++)
        status = fill_field(table, &record, i, sample, err);
    if (status != STOKER_OK)
        error_prefix(err, "%s:%" PRId64, table->tables.files[record.table].path, record.line);
    return status;
}

/* "train.csv:12, cats/7.jpg" */
static void describe(void *user, int64_t index, char *text, size_t capacity)
{
    const table_data *table = user;
    table_record record;
    if (!table_record_read(&table->index, &table->fields, index, &record)) {
        snprintf(text, capacity, "a damaged record");
        return;
    }
    size_t used = (size_t)snprintf(text, capacity, "%s:%" PRId64,
                                   table->tables.files[record.table].path, record.line);
    for (int i = 0; used < capacity && record.problem.size == 0 && i < table->fields.count; i++)
        if (names_file(&table->fields.specs[i], &record, i))
            used +=
                (size_t)snprintf(text + used, capacity - used, ", %.*s", SHOWN(record.cells[i]));
}

static void read_ahead(void *user, int64_t index)
{
    const table_data *table = user;
    table_record record;
    if (!table_record_read(&table->index, &table->fields, index, &record) ||
        record.problem.size > 0)
        return;
    for (int i = 0; i < table->fields.count; i++) {
        if (names_file(&table->fields.specs[i], &record, i)) {
            file_path path;
            find_path(table, &record, i, &path);
            file_read_ahead(path.text, 0, 0);
        }
    }
}

static stoker_status probe_cell(table_data *table, const table_record *record, int field,
                                stoker_error *err)
{
    file_path path;
    find_path(table, record, field, &path);
    span content;
    TRY(read_array_file(table, &path, &content, err));
    stoker_status status = field_probe_file(&table->fields.specs[field], content, err);
    if (status != STOKER_OK)
        error_prefix(err, "%s", path.text);
    return status;
}

/* At every open, since the index does not know when these files change. */
static stoker_status probe_array_files(table_data *table, stoker_error *err)
{
    field_set *fields = &table->fields;
    int64_t count = record_index_count(&table->index);
    for (int64_t row = 0; row < count; row += divide_up(count, ARRAYS_PROBED)) {
        table_record record;
        if (!table_record_read(&table->index, fields, row, &record) || record.problem.size > 0)
            continue;
        for (int i = 0; i < fields->count; i++) {
            stoker_error why;
            if (!field_needs_probe(&fields->specs[i]) ||
                !names_file(&fields->specs[i], &record, i) ||
                probe_cell(table, &record, i, &why) == STOKER_OK)
                continue;
            if (error_is_shortage(&why))
                return error_copy(err, &why);
            field_set_note_failure(fields, &why);
        }
    }
    return STOKER_OK;
}

static stoker_status read_separator(const value *config, settings *set, stoker_error *err)
{
    span given = text_of(set->separator);
    if (text_is_among(given, "tab \\t"))
        set->table.separator = '\t';
    else if (text_is_among(given, "space"))
        set->table.separator = ' ';
    else if (given.size == 1 && given.data[0] < 0x80 && !strchr("\"\r\n", given.data[0]))
        set->table.separator = set->separator[0];
    else if (!text_is_among(given, "auto"))
        return FAIL_AT(value_get(config, "separator"), err,
                       "expected one ASCII character other than a quote, or tab, space or auto");
    return STOKER_OK;
}

static stoker_status read_settings(table_data *table, const value *config, settings *set,
                                   stoker_error *err)
{
    TRY(options_read(options, config, set, err));
    TRY(read_separator(config, set, err));
    if (set->table.encoding)
        TRY(encoding_check(value_get(config, "encoding"), err));
    TRY(field_set_read(set->fields, &table->fields, err));
    for (int i = 0; i < table->fields.count; i++) {
        const field_spec *spec = &table->fields.specs[i];
        if (spec->as == AS_UNSET)
            return FAIL_AT(spec->config, err,
                           "say what it is read as, as in {from: %s, as: text}: image, audio, "
                           "array, text, bytes, int, float, class or classes",
                           column_name(spec));
    }
    return set->root ? folder_resolve(value_get(config, "root"), table->root, err) : STOKER_OK;
}

static stoker_status load(table_data *table, const value *config, const dataset_context *context,
                          stoker_error *err)
{
    settings set = {0};
    TRY(read_settings(table, config, &set, err));
    TRY(file_list_resolve(set.path, &table->tables, err));
    table->run_start = wall_clock();
    stoker_status status =
        table_index_open(&table->tables, &set.table, &table->fields, context, &table->index, err);
    if (status != STOKER_OK) {
        value_locate(set.path, err);
        return status;
    }
    TRY(probe_array_files(table, err));
    TRY(field_set_declare(&table->fields, set.image, err));
    for (int i = 0; i < table->fields.count; i++)
        if (!table->fields.specs[i].classes)
            class_order_warn(&table->fields.fields[i],
                             "on the field (or take a column of plain numbers `as: int`)",
                             context->hooks);
    return STOKER_OK;
}

static void close_table(void *user)
{
    table_data *table = user;
    buffer_free(&table->content);
    index_close(&table->index);
    field_set_free(&table->fields);
    file_list_free(&table->tables);
    free(table);
}

static stoker_status open_table(const value *config, const dataset_context *context,
                                stoker_dataset *out, stoker_error *err)
{
    table_data *table = calloc(1, sizeof *table);
    if (!table)
        return FAIL_MEMORY(err);
    stoker_status status = load(table, config, context, err);
    if (status != STOKER_OK) {
        close_table(table);
        return status;
    }
    out->user = table;
    out->fields = table->fields.fields;
    out->field_count = table->fields.count;
    out->length = record_index_count(&table->index);
    out->fill = fill;
    out->describe = describe;
    out->read_ahead = read_ahead;
    out->fingerprint = file_list_fingerprint(&table->tables, (uint64_t)out->length);
    out->close = close_table;
    return STOKER_OK;
}

const dataset_type table_dataset_type = {
    .name = "table",
    .help = "A manifest in CSV, TSV or JSON Lines, with a sample in each row. A field reads the "
            "column `from` (a name, or a number from 0) `as` one of: image, audio, bytes or array, "
            "for which the cell names a file; or text, int, float, class or classes.",
    .options = options,
    .open = open_table,
    .can_drop_fields = true,
};
