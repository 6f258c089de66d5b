/* The `table` dataset: rows of records, such as CSV, or of self-describing columns, such as
 * Parquet. */
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "datasets/columns/column_dataset.h"
#include "datasets/records/fields/places.h"
#include "datasets/records/record_dataset.h"
#include "datasets/table/table_folder.h"
#include "datasets/table/text_table.h"
#include "datasets/tfrecord/frames.h"
#include "datasets/tfrecord/tfrecord_fields.h"

/* The formats of records. Each is NAME_format, and the first takes what no other recognises. */
#define FORMATS(X) X(csv) X(tfrecord) X(jsonl)

#define DECLARATION(name) extern const record_format name##_format;
#define ADDRESS(name) &name##_format,
#define WORD(name) "|" #name
FORMATS(DECLARATION)
static const record_format *const formats[] = {FORMATS(ADDRESS)};

typedef struct settings {
    const char *type;
    const value *path;
    const value *fields;
    const value *where;
    const char *index;
    folder_choice choice;
    const char *split, *config;
    const char *root;
    const char *separator;
    int format; /* 0 for `auto`, then the formats of records, and then those of columns */
    table_options table;
    stream_options stream;
    image_options image;
} settings;

static const option options[] = {
    {"type", OPTION_TEXT, offsetof(settings, type), .help = "`table`", .required = true},
    {"path", OPTION_VALUE, offsetof(settings, path),
     .help = "the tables: a file, a folder, a list, a glob or a brace range", .required = true},
    {"fields", OPTION_VALUE, offsetof(settings, fields),
     .help = "for each field a map, such as `{from: file_name, as: image}`, with the keys below. "
             "For Parquet, Arrow and TFRecord it may be a list of columns, and is all of them by "
             "default"},
    {"where", OPTION_VALUE, offsetof(settings, where),
     .help = "which rows are samples: for each column a value, a list of values, or a map with "
             "`min`, `max` or `not`"},
    {"split", OPTION_TEXT, offsetof(settings, split),
     .help = "in a folder that has splits, the one to read; by default `train`, or the only one"},
    {"config", OPTION_TEXT, offsetof(settings, config),
     .help = "in a Hugging Face repository that has several datasets, the one to read"},
    {"root", OPTION_TEXT, offsetof(settings, root),
     .help = "the folder that file names in the table start from; the table's own by default"},
    {"format", OPTION_CHOICE, offsetof(settings, format), "auto",
     "by default each file's name or first bytes tell; `csv` takes any separator",
     .words = "auto" FORMATS(WORD) COLUMN_FORMATS(WORD)},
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
    {"stream", OPTION_BOOL, offsetof(settings, stream.on), "false",
     "read the tables from start to end, with no index; a field of classes then needs `classes`"},
    SHUFFLE_OPTIONS(settings),
    INDEX_OPTION(settings),
    IMAGE_OPTIONS(settings),
    {0},
};

static const option field_options[] = {
    FIELD_OPTION(from, OPTION_VALUE,
                 "the column: a name, a number from 0, or a path such as `a.b.0.c`; the field's "
                 "own name by default. A list of columns makes a vector"),
    FIELD_OPTION(
        as, OPTION_CHOICE,
        "`image`, `audio`, `video` or `bytes`, for which the cell names a file; `array`, a .npy "
        "file's name "
        "or a list of numbers; `text`, `int`, `float`, `class` or `classes`; `boxes`, `keypoints` "
        "or `class_list`, with an entry for each object. Only Parquet, "
        "Arrow and TFRecord tell it by themselves",
        .words = FIELD_USES),
    {"default", OPTION_VALUE, offsetof(field_spec, fallback),
     .help = "what stands for a null or an empty cell, which is otherwise a bad sample"},
    FIELD_DTYPE_OPTION,
    FIELD_SHAPE_OPTION,
    FIELD_PLACES_OPTIONS,
    FIELD_OPTION(classes, OPTION_VALUE,
                 "for labels and for `keypoints`, the names in the order of their labels: a "
                 "list, or braces such as `\"{0..11}\"`"),
    FIELD_OPTION(separator, OPTION_TEXT,
                 "for `classes`, what stands between the names in a cell: a text, `tab` or "
                 "`space`; without it the cell is a list"),
    FIELD_OPTION(offset, OPTION_VALUE,
                 "for `audio` and `video`, the column that says at which second of the file a row "
                 "begins; at 0 where it is empty"),
    FIELD_OPTION(
        duration, OPTION_VALUE,
        "the column that says for how many seconds it lasts; to the end where it is empty"),
    FIELD_OPTION(end, OPTION_VALUE, "or the column that says at which second it ends"),
    {0},
};

static stoker_status read_separator(const value *config, settings *set, stoker_error *err)
{
    span given = text_of(separator_meant(set->separator));
    if (given.size == 1 && given.data[0] < 0x80 && !strchr("\"\r\n", given.data[0]))
        set->table.separator = (char)given.data[0];
    else if (!text_is_among(given, "auto"))
        return FAIL_AT(value_get(config, "separator"), err,
                       "expected one ASCII character other than a quote, or tab, space or auto");
    return STOKER_OK;
}

static stoker_status read_settings(const value *config, settings *set, stoker_error *err)
{
    TRY(options_read(options, config, set, err));
    set->choice = (folder_choice){value_get(config, "split"), value_get(config, "config")};
    return STOKER_OK;
}

/* ---- Records ---- */

static stoker_status check_array_default(const field_spec *spec, stoker_error *err)
{
    parsed_number unused;
    if (spec->as == AS_ARRAY && spec->fallback && spec->fallback->text &&
        number_read(text_of(spec->fallback->text), NUMBER_PLAIN, &unused))
        return FAIL_AT(spec->fallback, err, "expected a list, such as [] or [0, 0]");
    return STOKER_OK;
}

static stoker_status read_fields(const value *config, const settings *set, field_set *fields,
                                 stoker_error *err)
{
    if (!set->fields)
        return FAIL_AT(
            config, err,
            "'fields' is required, since only Parquet, Arrow and TFRecord files tell what their "
            "columns hold");
    TRY(field_set_read(set->fields, field_options, fields, err));
    TRY(field_set_list_inputs(fields, set->where, err));
    for (int i = 0; i < fields->count; i++)
        TRY(check_array_default(&fields->specs[i], err));
    for (const field_spec *spec = fields->specs; spec < fields->specs + fields->count; spec++)
        if (spec->as == AS_UNSET)
            return FAIL_AT(spec->config, err,
                           "say what it is read as, as in {from: %s, as: text}: image, audio, "
                           "array, text, bytes, int, float, class or classes",
                           column_name(spec));
    return STOKER_OK;
}

static bool tells_every_use(const value *fields)
{
    bool tells = fields && fields->type == VALUE_MAP;
    for (size_t i = 0; tells && i < fields->count; i++)
        tells = value_get(fields->items[i], "as") != NULL;
    return tells;
}

/* TFRecord files can tell what the config does not. */
static stoker_status find_fields(const value *config, settings *set, record_files *files,
                                 stoker_error *err)
{
    const data_file *first = files->shards.files.files;
    bool is_tfrecord = files->formats[0] == &tfrecord_format;
    if (tells_every_use(set->fields))
        return STOKER_OK;
    if (!set->format)
        TRY(is_tfrecord_file(first, &is_tfrecord, err));
    if (!is_tfrecord)
        return STOKER_OK;
    TRY(tfrecord_complete_fields(first, config, &files->found_fields, err));
    set->fields = files->found_fields;
    return STOKER_OK;
}

static uint64_t hash_settings(const settings *set, const field_set *fields)
{
    const table_options *t = &set->table;
    int64_t numbers[] = {t->skip_rows, set->format, t->header, t->quotes, t->decimal, t->separator};
    uint64_t hash = hash_text(0, t->encoding);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        hash = derive_seed(hash, (uint64_t)numbers[i]);
    for (int i = 0; i < fields->count; i++) /* 0 is a number, and "0" a name */
        hash = derive_seed(hash, fields->specs[i].from && fields->specs[i].from->quoted);
    return hash;
}

static bool names_columns(const char *path)
{
    char name[PATH_MAX];
    span bare = name_without_compression(text_of(path));
    snprintf(name, sizeof name, "%.*s", (int)bare.size, path);
    return column_format_by_name(name) != NO_COLUMN_FORMAT;
}

static stoker_status read_config(const value *config, record_files *files, stoker_error *err)
{
    settings set = {0};
    TRY(read_settings(config, &set, err));
    TRY(read_separator(config, &set, err));
    if (set.table.encoding)
        TRY(encoding_check(value_get(config, "encoding"), err));
    if (set.root)
        TRY(folder_resolve(value_get(config, "root"), files->root, err));
    if (!(files->options = malloc(sizeof set.table)))
        return FAIL_MEMORY(err);
    *(table_options *)files->options = set.table;
    files->formats = set.format ? &formats[set.format - 1] : formats;
    files->format_count = set.format ? 1 : COUNT_OF(formats);
    files->fails_early = true;
    files->has_lines =
        set.table.skip_rows == 0 && (!set.format || files->formats[0] == &jsonl_format);
    files->stream = set.stream;
    files->image = set.image;
    TRY(table_files_resolve(set.path, set.choice, NULL, &files->shards, err));
    for (size_t i = 0; !set.format && i < files->shards.count; i++)
        if (names_columns(shard_name(&files->shards, i)))
            return FAIL_AT(set.path, err,
                           "%s is Parquet or Arrow, which can be neither packed whole nor read "
                           "with other formats",
                           shard_name(&files->shards, i));
    TRY(find_fields(config, &set, files, err));
    TRY(read_fields(config, &set, &files->fields, err));
    files->options_hash = hash_settings(&set, &files->fields);
    return STOKER_OK;
}

static uint64_t fingerprint(const shard_list *shards, int64_t length)
{
    return file_list_fingerprint(&shards->files, (uint64_t)length);
}

/* ---- Columns ---- */

static int column_format_asked(const settings *set)
{
    return set->format > (int)COUNT_OF(formats) ? set->format - (int)COUNT_OF(formats) - 1
                                                : NO_COLUMN_FORMAT;
}

/* Lists the files, unless the config shows that they hold records. */
static stoker_status find_if_columns(const settings *set, const stoker_hooks *hooks,
                                     shard_list *shards, bool *yes, stoker_error *err)
{
    const char *first = value_list_count(set->path) ? value_list_at(set->path, 0)->text : NULL;
    int format = column_format_asked(set);
    if (set->format
            ? format == NO_COLUMN_FORMAT
            : first && is_table_name(first) && column_format_by_name(first) == NO_COLUMN_FORMAT)
        return STOKER_OK;
    TRY(table_files_resolve(set->path, set->choice, hooks, shards, err));
    if (!set->format)
        TRY(column_format_find(&shards->files.files[0], &format, err));
    *yes = format != NO_COLUMN_FORMAT;
    return STOKER_OK;
}

static stoker_status check_keys_suit_columns(const value *config, const settings *set,
                                             const stoker_hooks *hooks, stoker_error *err)
{
    for (size_t i = 0; i < config->count; i++)
        if (config->items[i]->type != VALUE_NULL &&
            text_is_among(text_of(config->items[i]->key),
                          "encoding separator header skip_rows quotes decimal"))
            return FAIL_AT(config->items[i], err,
                           "this is for tables of text, and not for Parquet or Arrow");
    if (set->stream.on)
        log_message(
            hooks, STOKER_EVENT_NOTE,
            "`stream` is passed over, since Parquet and Arrow files are read where they lie, "
            "with no pass over their data first");
    return STOKER_OK;
}

/* ---- Either ---- */

static stoker_status open_table(const value *config, const dataset_context *context,
                                stoker_dataset *out, stoker_error *err)
{
    static const record_dataset_type type = {"table", "indexing tables", read_config, fingerprint};
    settings set = {0};
    shard_list shards = {0};
    bool has_columns = false;
    TRY(read_settings(config, &set, err));
    stoker_status status = find_if_columns(&set, context->hooks, &shards, &has_columns, err);
    if (status == STOKER_OK && has_columns)
        status = check_keys_suit_columns(config, &set, context->hooks, err);
    if (status == STOKER_OK && has_columns) {
        column_request request = {config, set.fields, set.where, field_options,
                                  column_format_asked(&set)};
        return column_dataset_open(&request, shards, value_get(config, "root"), set.image, context,
                                   out, err);
    }
    shard_list_free(&shards);
    TRY(status);
    TRY(record_dataset_open(&type, config, context, out, err));
    out->fingerprint =
        field_set_hash_conditions(&((const record_files *)out->user)->fields, out->fingerprint);
    return STOKER_OK;
}

/* Both datasets begin with their record_files. */
static dataset_extras extras(void *user)
{
    return ((const record_files *)user)->formats ? record_dataset_extras(user)
                                                 : column_dataset_extras(user);
}

const dataset_type table_dataset_type = {
    .name = "table",
    .help =
        "Tables in CSV, TSV, JSON Lines, Parquet, Arrow or TFRecord, with a sample in each row.",
    .options = options,
    .item_title = "A field of a `table`",
    .item_options = field_options,
    .open = open_table,
    .extras = extras,
    .can_drop_fields = true,
};
