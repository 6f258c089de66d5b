/* The `tar` dataset: WebDataset shards, indexed or streamed. */
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/io.h"
#include "base/random.h"
#include "base/sizes.h"
#include "datasets/tar/tar_index.h"
#include "datasets/records/stream.h"
#include "storage/open_files.h"
#include "storage/sample_file.h"

typedef struct settings {
    const char *type;
    const value *path;
    const value *fields;
    int key_ends;
    bool stream;
    const char *pipe;
    int64_t shuffle_buffer;
    int64_t shuffle_bytes;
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
             "a map with `from`, `as`, `dtype`, `shape` and `classes`",
     .required = true},
    {"key_ends", OPTION_CHOICE, offsetof(settings, key_ends), "first_dot",
     "where a member's key ends and its extension begins: `first_dot`, as in WebDataset, or "
     "`last_dot`",
     .words = "first_dot|last_dot"},
    {"stream", OPTION_BOOL, offsetof(settings, stream),
     .help = "read the shards from start to end, with no index; gzipped shards and commands are "
             "always read so"},
    {"pipe", OPTION_TEXT, offsetof(settings, pipe),
     .help =
         "a command that writes the shard named `{}`, such as `aws s3 cp {} -`; `path` may then "
         "hold URLs"},
    {"shuffle_buffer", OPTION_INT, offsetof(settings, shuffle_buffer), "1000",
     "how many samples a stream's lane mixes at a time, under `shuffle`", .max = 1 << 24},
    {"shuffle_bytes", OPTION_BYTES, offsetof(settings, shuffle_bytes), "512MiB",
     "the most memory for that in each lane; half holds the samples that come next"},
    EXIF_OPTION(settings),
    ALLOW_TRUNCATED_OPTION(settings),
    BACKGROUND_OPTION(settings),
    {0},
};

typedef struct tar_data {
    shard_list shards;
    tar_fields fields;
    tar_stream stream;

    dataset_index index;
    member_reader members;
    open_files own_files, *open_files; /* the second is the first, or a mix's */
    const data_file *in_hand;
    int fd; /* of that */
} tar_data;

static stoker_status take_shard(tar_data *tar, size_t shard, stoker_error *err)
{
    tar->in_hand = &tar->shards.files.files[shard];
    return open_files_get(tar->open_files, tar->in_hand, &tar->fd, err);
}

static stoker_status read_in_hand(void *user, int64_t offset, void *data, size_t size,
                                  stoker_error *err)
{
    const tar_data *tar = user;
    if (offset < 0 || offset > tar->in_hand->size)
        return FAIL_RECORD(err);
    return fd_read_exact_at(tar->fd, data, size, offset, err);
}

static stoker_status find_sample(const tar_data *tar, int64_t index, tar_slot *slots,
                                 tar_sample *out, size_t *shard, stoker_error *err)
{
    if (!tar_record_read(record_index_at(&tar->index, index, shard), &tar->fields, slots, out))
        return FAIL_RECORD(err);
    out->shard = shard_name(&tar->shards, *shard);
    return STOKER_OK;
}

static stoker_status fill(void *user, int64_t index, stoker_sample *sample, stoker_error *err)
{
    tar_data *tar = user;
    tar_slot slots[MAX_FIELDS];
    tar_sample from;
    size_t shard;
    TRY(find_sample(tar, index, slots, &from, &shard, err));
    TRY(take_shard(tar, shard, err));
    from.path = tar->in_hand->path;
    from.fd = tar->fd;
    stoker_status status = tar_sample_fill(&tar->fields, &from, &tar->members, sample, err);
    /* After the read, so that bytes written during it cannot pass; and by the path, since an open
     * descriptor outlives its file. */
    TRY(data_file_check(tar->in_hand, -1, err));
    return status;
}

static void describe(void *user, int64_t index, char *text, size_t capacity)
{
    tar_slot slots[MAX_FIELDS];
    tar_sample from;
    size_t shard;
    if (find_sample(user, index, slots, &from, &shard, NULL) == STOKER_OK)
        snprintf(text, capacity, "%s: %.*s", from.shard, SHOWN(from.key));
    else
        snprintf(text, capacity, "a damaged record");
}

static void read_ahead(void *user, int64_t index)
{
    const tar_data *tar = user;
    tar_slot slots[MAX_FIELDS];
    tar_sample from;
    size_t shard;
    if (find_sample(tar, index, slots, &from, &shard, NULL) != STOKER_OK)
        return;
    for (int i = 0; i < tar->fields.set.count; i++)
        if ((slots[i].state == SLOT_PLAIN || slots[i].state == SLOT_GZIPPED) && slots[i].size > 0)
            file_read_ahead(tar->shards.files.files[shard].path, slots[i].offset, slots[i].size);
}

static stoker_status probe_index(tar_data *tar, stoker_error *err)
{
    int64_t count = record_index_count(&tar->index);
    for (int64_t i = 0; i < count; i += divide_up(count, ARRAYS_PROBED)) {
        tar_slot slots[MAX_FIELDS];
        tar_sample from;
        size_t shard;
        TRY(find_sample(tar, i, slots, &from, &shard, err));
        TRY(take_shard(tar, shard, err));
        TRY(tar_sample_probe(&tar->fields, &from, &tar->members, err));
    }
    open_files_close_all(tar->open_files);
    return STOKER_OK;
}

static stoker_status open_indexed(tar_data *tar, const dataset_context *context,
                                  stoker_dataset *out, stoker_error *err)
{
    TRY(tar_index_open(&tar->shards.files, &tar->fields, context, &tar->index, err));
    tar->members = (member_reader){read_in_hand, tar};
    out->length = record_index_count(&tar->index);
    out->fill = fill;
    out->describe = describe;
    out->read_ahead = read_ahead;
    out->fingerprint = derive_seed(tar->shards.fingerprint, (uint64_t)out->length);
    return field_set_needs_probe(&tar->fields.set) ? probe_index(tar, err) : STOKER_OK;
}

static stoker_status open_lane(void *user, const stoker_lane *lane, void **cursor,
                               stoker_error *err)
{
    const tar_data *tar = user;
    return tar_lane_open(&tar->stream, lane, cursor, err);
}

static stoker_status open_streamed(tar_data *tar, const settings *set, stoker_dataset *out,
                                   stoker_error *err)
{
    tar->stream = (tar_stream){&tar->shards, &tar->fields, set->shuffle_buffer, set->shuffle_bytes};
    out->max_lanes = (int64_t)tar->shards.count;
    out->open_lane = open_lane;
    out->read = tar_lane_read;
    out->tell = tar_lane_tell;
    out->close_lane = tar_lane_close;
    /* All that decides where chunks end, since a saved position counts within one. */
    uint64_t chunking = derive_seed((uint64_t)set->shuffle_buffer, (uint64_t)set->shuffle_bytes);
    out->fingerprint =
        derive_seed(tar->shards.fingerprint, chunking ^ tar_fields_hash(&tar->fields));
    return field_set_needs_probe(&tar->fields.set)
               ? tar_stream_probe(&tar->stream, &tar->fields, err)
               : STOKER_OK;
}

static stoker_status starts_as_gzip(const data_file *file, bool *gzipped, stoker_error *err)
{
    int fd;
    uint8_t start[2];
    stoker_status status = data_file_open(file, &fd, err);
    *gzipped = status == STOKER_OK && fd_read_exact(fd, start, sizeof start, NULL) == STOKER_OK &&
               gzip_has_magic((span){start, sizeof start});
    fd_close(&fd);
    return status == STOKER_ERROR_IO ? STOKER_OK : status; /* that shows when the shard is read */
}

/* Looks inside only the first shard and those named so, since there may be thousands. */
static stoker_status must_stream(const shard_list *shards, bool *must, stoker_error *err)
{
    *must = shard_list_is_piped(shards);
    for (size_t i = 0; !*must && i < shards->files.count; i++) {
        const data_file *file = &shards->files.files[i];
        if (i == 0 || text_ends_with(text_of(file->path), "gz"))
            TRY(starts_as_gzip(file, must, err));
    }
    return STOKER_OK;
}

static stoker_status load(tar_data *tar, const value *config, const dataset_context *context,
                          stoker_dataset *out, stoker_error *err)
{
    settings set = {0};
    TRY(options_read(options, config, &set, err));
    tar->fields.key_ends_at_last_dot = set.key_ends;
    TRY(tar_fields_read(set.fields, &tar->fields, err));
    TRY(shard_list_resolve(set.path, value_get(config, "pipe"), &tar->shards, err));
    bool streamed = set.stream;
    if (!streamed)
        TRY(must_stream(&tar->shards, &streamed, err));
    if (streamed && !set.stream && value_get(config, "stream"))
        return FAIL_AT(value_get(config, "stream"), err,
                       "gzipped shards and commands cannot be indexed, only streamed");
    stoker_status status =
        streamed ? open_streamed(tar, &set, out, err) : open_indexed(tar, context, out, err);
    if (status != STOKER_OK) {
        value_locate(set.path, err);
        return status;
    }
    return field_set_declare(&tar->fields.set, set.image, err);
}

static void close_tar(void *user)
{
    tar_data *tar = user;
    open_files_close_all(tar->open_files);
    member_reader_free(&tar->members);
    index_close(&tar->index);
    field_set_free(&tar->fields.set);
    shard_list_free(&tar->shards);
    free(tar);
}

static stoker_status open_tar(const value *config, const dataset_context *context,
                              stoker_dataset *out, stoker_error *err)
{
    tar_data *tar = calloc(1, sizeof *tar);
    if (!tar)
        return FAIL_MEMORY(err);
    tar->open_files = context->open_files ? context->open_files : &tar->own_files;
    open_files_share(tar->open_files);
    stoker_status status = load(tar, config, context, out, err);
    if (status != STOKER_OK) {
        close_tar(tar);
        return status;
    }
    out->user = tar;
    out->fields = tar->fields.set.fields;
    out->field_count = tar->fields.set.count;
    out->close = close_tar;
    return STOKER_OK;
}

const dataset_type tar_dataset_type = {
    .name = "tar",
    .help = "WebDataset shards: tar archives whose members share a key, such as `17.jpg` and "
            "`17.cls`. A field's kind follows from its extension: images, audio, `cls` and `id` "
            "(int64), `txt` and `json` (text), `npy` (an array), and any other as bytes.",
    .options = options,
    .open = open_tar,
};
