/* Tar shards: which members does every sample have? */
#include "datasets/records/file_names.h"
#include "datasets/records/index/text_set.h"
#include "datasets/survey/surveyors.h"
#include "datasets/tar/tar_fields.h"
#include "datasets/tar/tar_reader.h"

enum { MEMBERS_SEEN = 600, BYTES_SEEN = 16 << 20 };

#define ANY_IMAGE "jpg;jpeg;png;webp;bmp"

typedef struct shard_start {
    text_set keys;
    text_set extensions; /* each with its count; all images count as ANY_IMAGE */
    bool is_cut_short;   /* so the last sample may lack members */
} shard_start;

static bool count_member(shard_start *seen, const char *path)
{
    member_name name;
    if (!tar_split_name(&(tar_options){0}, path, &name))
        return true;
    span extension = name_without_compression(name.extension);
    if (text_is_among(extension, "jpg jpeg png webp bmp"))
        extension = text_of(ANY_IMAGE);
    int64_t number = text_set_add(&seen->extensions, extension);
    if (number < 0 || text_set_add(&seen->keys, name.key) < 0)
        return false;
    ++*text_set_value(&seen->extensions, number);
    return true;
}

static stoker_status read_members(tar_reader *reader, shard_start *seen, stoker_error *err)
{
    for (int count = 0; count < MEMBERS_SEEN && (count < 30 || reader->bytes.offset < BYTES_SEEN);
         count++) {
        stoker_status status = tar_next(reader, err);
        if (status != STOKER_OK)
            return status == STOKER_END ? STOKER_OK : status;
        if (!count_member(seen, reader->member.name))
            return FAIL_MEMORY(err);
    }
    seen->is_cut_short = true;
    return STOKER_OK;
}

static stoker_status look_into(const char *path, shard_start *seen, stoker_error *err)
{
    file_list list = {0};
    tar_reader reader = {.bytes.cancel_fd = -1};
    TRY(file_list_of_one(path, &list, err));
    stoker_status status = byte_stream_open_file(&reader.bytes, list.files, err);
    if (status == STOKER_OK)
        status = error_name(read_members(&reader, seen, err), path, err);
    tar_reader_free(&reader);
    file_list_free(&list);
    return status;
}

/* The plain name for the first of its kind, and the extension for any other. */
static span field_name(span extension, field_use use, bool taken[])
{
    static const char *const names[FIELD_USE_COUNT] = {
        [AS_IMAGE] = "image", [AS_AUDIO] = "audio", [AS_TEXT] = "text", [AS_INT] = "label"};
    bool is_plain = !text_has(extension, '.') && !text_starts_with(extension, "js");
    if (!names[use] || taken[use] || !is_plain)
        return extension;
    taken[use] = true;
    return text_of(names[use]);
}

static void propose_field(proposal *out, span extension, bool is_in_all, bool taken[])
{
    field_use use = text_equals(extension, text_of(ANY_IMAGE)) ? AS_IMAGE : tar_use_of(extension);
    if (is_in_all && !taken[AS_VIDEO] && is_video_extension(extension)) {
        taken[AS_VIDEO] = true;
        propose(out, "    video: {from: %q, as: video}\n", extension);
        propose_role(out, ROLE_VIDEO, text_of("video"));
        return;
    }
    span name = field_name(extension, use, taken);
    propose(out, is_in_all ? "    %q: %q\n" : "    # %q: %q  # only some samples have this\n", name,
            extension);
    if (is_in_all && (use == AS_IMAGE || use == AS_AUDIO))
        propose_role(out, use == AS_IMAGE ? ROLE_IMAGE : ROLE_SOUND, name);
}

static stoker_status propose_fields(survey *s, const shard_start *seen, stoker_error *err)
{
    int64_t samples = text_set_count(&seen->keys), count = text_set_count(&seen->extensions);
    int64_t most = 0;
    for (int64_t i = 0; i < count; i++)
        most = max_i64(most, *text_set_value(&seen->extensions, i));
    if (samples == 0 || count > MAX_FIELDS)
        return FAIL(err, STOKER_ERROR_DATA,
                    "%s is no WebDataset shard, whose members are named like 17.jpg and 17.cls",
                    s->files.paths[0]);
    bool taken[FIELD_USE_COUNT] = {0};
    propose(s->out, "  fields:  # each is read from the members with this extension\n");
    for (int64_t i = 0; i < count; i++)
        propose_field(s->out, text_set_at(&seen->extensions, i),
                      *text_set_value(&seen->extensions, i) + seen->is_cut_short >=
                          min_i64(most, samples),
                      taken);
    return STOKER_OK;
}

stoker_status survey_tar(survey *s, stoker_error *err)
{
    shard_start seen = {0};
    propose_type_and_path(s, "tar");
    stoker_status status = look_into(s->files.paths[0], &seen, err);
    if (status == STOKER_OK)
        status = propose_fields(s, &seen, err);
    text_set_free(&seen.keys);
    text_set_free(&seen.extensions);
    return status;
}
