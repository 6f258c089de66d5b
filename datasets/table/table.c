/* The `table` dataset: CSV, TSV and JSON Lines manifests. */
#include <stdlib.h>

#include "base/random.h"
#include "datasets/records/record_dataset.h"
#include "datasets/table/text_table.h"

/* The formats of tables. Each is NAME_format, and the first takes what no other recognises. */
#define FORMATS(X) X(csv) X(jsonl)

#define DECLARATION(name) extern const record_format name##_format;
#define ADDRESS(name) &name##_format,
#define WORD(name) "|" #name
FORMATS(DECLARATION)
static const record_format *const formats[] = {FORMATS(ADDRESS)};

typedef struct settings {
    const char *type;
    const value *path;
    const value *fields;
    const char *root;
    const char *separator;
    int format; /* 0 for `auto`, and then the formats */
    table_options table;
    stream_options stream;
    image_options image;
} settings;

static const option options[] = {
    {"type", OPTION_TEXT, offsetof(settings, type), .help = "`table`", .required = true},
    {"path", OPTION_VALUE, offsetof(settings, path),
     .help = "the tables, gzipped or not: a file, a list, a glob or a brace range",
     .required = true},
    {"fields", OPTION_VALUE, offsetof(settings, fields),
     .help = "for each field a map, such as `{from: file_name, as: image}`, with the keys below",
     .required = true},
    {"root", OPTION_TEXT, offsetof(settings, root),
     .help = "the folder that file names in the table start from; the table's own by default"},
    {"format", OPTION_CHOICE, offsetof(settings, format), "auto",
     "`csv`, with any separator, or `jsonl`", .words = "auto" FORMATS(WORD)},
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
    IMAGE_OPTIONS(settings),
    {0},
};

static const option field_options[] = {
    FIELD_OPTION(from, OPTION_VALUE,
                 "the column: a name, a number from 0, or in JSON a path such as `a.b`; the "
                 "field's own name by default"),
    FIELD_OPTION(
        as, OPTION_CHOICE,
        "`image`, `audio` or `bytes`, for which the cell names a file; `array`, a .npy file's name "
        "or a list of numbers; `text`, `int`, `float`, `class` or `classes`. Every field needs it",
        .words = FIELD_USES),
    FIELD_DTYPE_OPTION,
    FIELD_SHAPE_OPTION,
    FIELD_OPTION(classes, OPTION_VALUE,
                 "for `class`, `classes` and `int`, the names in the order of their labels: a "
                 "list, or braces such as `\"{0..11}\"`"),
    FIELD_OPTION(separator, OPTION_TEXT,
                 "for `classes`, what stands between the names in a cell: a text, `tab` or "
                 "`space`; without it the cell is a list"),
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

static stoker_status read_fields(const value *map, field_set *fields, stoker_error *err)
{
    TRY(field_set_read(map, field_options, fields, err));
    for (const field_spec *spec = fields->specs; spec < fields->specs + fields->count; spec++)
        if (spec->as == AS_UNSET)
            return FAIL_AT(spec->config, err,
                           "say what it is read as, as in {from: %s, as: text}: image, audio, "
                           "array, text, bytes, int, float, class or classes",
                           column_name(spec));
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

static stoker_status read_config(const value *config, record_files *files, stoker_error *err)
{
    settings set = {0};
    TRY(options_read(options, config, &set, err));
    TRY(read_separator(config, &set, err));
    if (set.table.encoding)
        TRY(encoding_check(value_get(config, "encoding"), err));
    TRY(read_fields(set.fields, &files->fields, err));
    if (set.root)
        TRY(folder_resolve(value_get(config, "root"), files->root, err));
    if (!(files->options = malloc(sizeof set.table)))
        return FAIL_MEMORY(err);
    *(table_options *)files->options = set.table;
    files->options_hash = hash_settings(&set, &files->fields);
    files->formats = set.format ? &formats[set.format - 1] : formats;
    files->format_count = set.format ? 1 : COUNT_OF(formats);
    files->fails_early = true;
    files->stream = set.stream;
    files->image = set.image;
    return shard_list_of_files(set.path, &files->shards, err);
}

static uint64_t fingerprint(const shard_list *shards, int64_t length)
{
    return file_list_fingerprint(&shards->files, (uint64_t)length);
}

static stoker_status open_table(const value *config, const dataset_context *context,
                                stoker_dataset *out, stoker_error *err)
{
    static const record_dataset_type type = {"table", "indexing tables", read_config, fingerprint};
    return record_dataset_open(&type, config, context, out, err);
}

const dataset_type table_dataset_type = {
    .name = "table",
    .help = "A manifest in CSV, TSV or JSON Lines, with a sample in each row.",
    .options = options,
    .item_title = "A field of a `table`",
    .item_options = field_options,
    .open = open_table,
    .can_drop_fields = true,
};
