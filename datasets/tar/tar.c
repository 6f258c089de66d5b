/* The `tar` dataset: WebDataset shards, indexed or streamed. */
#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"
#include "datasets/records/file_names.h"
#include "datasets/records/record_dataset.h"
#include "datasets/tar/tar_fields.h"

typedef struct settings {
    const char *type;
    const value *path;
    const value *fields;
    int key_ends;
    const char *pipe, *index;
    stream_options stream;
    image_options image;
} settings;

static const option options[] = {
    {"type", OPTION_TEXT, offsetof(settings, type), .help = "`tar`", .required = true},
    {"path", OPTION_VALUE, offsetof(settings, path),
     .help = "the shards: a file, a list, a glob or a brace range; or `pipe:` and a command that "
             "writes one, with braces in one word",
     .required = true},
    {"fields", OPTION_VALUE, offsetof(settings, fields),
     .help = "each field's extensions, as in `{image: \"jpg;png\", label: cls, key: __key__}`; or "
             "a map with the keys below",
     .required = true},
    {"key_ends", OPTION_CHOICE, offsetof(settings, key_ends), "first_dot",
     "where a member's key ends and its extension begins: `first_dot`, as in WebDataset, or "
     "`last_dot`",
     .words = "first_dot|last_dot"},
    {"stream", OPTION_BOOL, offsetof(settings, stream.on),
     .help = "read the shards from start to end, with no index; compressed shards and commands are "
             "always read so, and by default remote shards that have no `index`"},
    {"pipe", OPTION_TEXT, offsetof(settings, pipe),
     .help =
         "a command that writes the shard named `{}`, such as `aws s3 cp {} -`; `path` may then "
         "hold URLs"},
    INDEX_OPTION(settings),
    SHUFFLE_OPTIONS(settings),
    IMAGE_OPTIONS(settings),
    {0},
};

static stoker_status starts_compressed(const data_file *file, bool *compressed, stoker_error *err)
{
    open_object shard = {0};
    uint8_t start[COMPRESSION_MAGIC_SIZE];
    stoker_status status = object_open_listed(file, &shard, err);
    *compressed = status == STOKER_OK &&
                  object_read(&shard, 0, start, sizeof start, NULL) == STOKER_OK &&
                  is_compressed((span){start, sizeof start});
    object_close(&shard);
    return status == STOKER_ERROR_IO ? STOKER_OK : status; /* that shows when the shard is read */
}

/* Looks inside only the first shard and those named so, since there may be thousands; and
 * inside no remote one, since that would hold up every start. */
static stoker_status must_stream(const shard_list *shards, bool *must, stoker_error *err)
{
    *must = shard_list_is_piped(shards);
    for (size_t i = 0; !*must && i < shards->files.count; i++) {
        const data_file *file = &shards->files.files[i];
        bool is_named = text_is_among(after_last(text_of(file->name), '.'), "gz tgz zst zstd tzst");
        if (store_of(file->path)->is_remote)
            *must = is_named;
        else if (i == 0 || is_named)
            TRY(starts_compressed(file, must, err));
    }
    return STOKER_OK;
}

static stoker_status read_config(const value *config, record_files *files, stoker_error *err)
{
    static const record_format *const formats[] = {&tar_format};
    settings set = {0};
    TRY(options_read(options, config, &set, err));
    if (!(files->options = malloc(sizeof(tar_options))))
        return FAIL_MEMORY(err);
    *(tar_options *)files->options = (tar_options){set.key_ends};
    files->options_hash = (uint64_t)set.key_ends;
    files->formats = formats;
    files->format_count = 1;
    files->stream = set.stream;
    files->image = set.image;
    TRY(tar_fields_read(set.fields, &files->fields, err));
    TRY(shard_list_resolve(set.path, value_get(config, "pipe"), &files->shards, err));
    if (!set.stream.on)
        TRY(must_stream(&files->shards, &files->stream.on, err));
    if (files->stream.on && !set.stream.on && value_get(config, "stream"))
        return FAIL_AT(value_get(config, "stream"), err,
                       "compressed shards and commands cannot be indexed, only streamed");
    return STOKER_OK;
}

static uint64_t fingerprint(const shard_list *shards, int64_t length)
{
    return derive_seed(shards->fingerprint, (uint64_t)length);
}

static stoker_status open_tar(const value *config, const dataset_context *context,
                              stoker_dataset *out, stoker_error *err)
{
    static const record_dataset_type type = {"tar", "indexing shards", read_config, fingerprint,
                                             .streams_when_remote = true};
    return record_dataset_open(&type, config, context, out, err);
}

const dataset_type tar_dataset_type = {
    .name = "tar",
    .help = "WebDataset shards: tar archives whose members share a key, such as `17.jpg` and "
            "`17.cls`. A field's kind follows from its extension: images, audio, `cls` and `id` "
            "(int64), `txt` and `json` (text), `npy` (an array), and any other as bytes.",
    .options = options,
    .item_title = "A field of a `tar` dataset",
    .item_options = tar_field_options,
    .open = open_tar,
    .extras = record_dataset_extras,
};
