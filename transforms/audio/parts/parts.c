#include "transforms/audio/parts/parts.h"

#include "base/sizes.h"
#include "transforms/audio/parts/filler.h"
#include "transforms/audio/parts/formats.h"

typedef struct format {
    bool (*starts)(span file);
    stoker_status (*find)(span file, found_part *out, stoker_error *err);
} format;

static const format formats[] = {
    {is_chunked, find_chunked_part},  {is_flac, find_flac_part}, {is_ogg, find_ogg_part},
    {is_mpeg, find_mpeg_part},        {is_au, find_au_part},     {is_sphere, find_sphere_part},
    {is_rare_format, find_rare_part},
};

typedef struct walk {
    span file;
    part_reader *read;
    void *user;
    int parts;
    size_t frame_size; /* of the last part */
} walk;

static const format *format_of(span bytes)
{
    for (const format *f = formats; f < formats + COUNT_OF(formats); f++)
        if (f->starts(bytes))
            return f;
    return NULL;
}

static size_t offset_in_file(const walk *w, span bytes)
{
    return (size_t)(bytes.data - w->file.data);
}

static span after_filler(span bytes, size_t at)
{
    return bytes_between(bytes, skip_filler(bytes, at), bytes.size);
}

static stoker_status check_rest(const walk *w, span rest, stoker_error *err)
{
    if (find_soundless_end(rest, w->frame_size) == 0)
        return STOKER_OK;
    return FAIL(err, STOKER_ERROR_DATA,
                "the sound file has %zu bytes of unknown data, from byte %zu on: its header states "
                "too short a length, it is truncated or damaged, or something was appended",
                rest.size, offset_in_file(w, rest));
}

static stoker_status read_wrapped_mpeg(walk *w, span bytes, stoker_error *err);

/* Leaves `found->end` where the part ends. */
static stoker_status read_found(walk *w, found_part *found, stoker_error *err)
{
    if (found->kind == PART_OF_MPEG)
        return read_wrapped_mpeg(w, found->part.bytes, err);
    if (++w->parts > SOUND_MAX_PARTS)
        return FAIL(err, STOKER_ERROR_DATA, "the sound file has more than the limit of %d parts",
                    SOUND_MAX_PARTS);
    w->frame_size = found->frame_size;
    size_t reached = 0;
    TRY(w->read(w->user, &found->part, &reached, err));
    if (found->kind == PART_WITH_EXCESS)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the sound file has unknown data after the frames that its header states");
    if (found->kind == PART_OPEN_ENDED && reached > 0 && reached < found->end)
        found->end = reached;
    return STOKER_OK;
}

/* Moves `rest` past its first part, and the filler after that. */
static stoker_status read_next(walk *w, const format *f, span *rest, stoker_error *err)
{
    found_part found = {0};
    int before = w->parts;
    stoker_status status = f->find(*rest, &found, err);
    if (status == STOKER_OK)
        status = read_found(w, &found, err);
    buffer_free(&found.copy);
    if (status == STOKER_OK)
        *rest = after_filler(*rest, found.end);
    else if (before > 0 && found.kind != PART_OF_MPEG)
        error_prefix(err, "part %d, from byte %zu", before + 1, offset_in_file(w, *rest));
    return status;
}

static stoker_status read_wrapped_mpeg(walk *w, span bytes, stoker_error *err)
{
    static const format mpeg = {is_mpeg, find_mpeg_part};
    span rest = after_filler(bytes, 0);
    if (!is_mpeg(rest))
        return FAIL(err, STOKER_ERROR_DATA, "the sound file should hold MPEG audio, and does not");
    while (is_mpeg(rest))
        TRY(read_next(w, &mpeg, &rest, err));
    return check_rest(w, rest, err);
}

/* Some of libsndfile's formats have no mark, and may begin with zeros. */
static stoker_status find_unmarked_part(span file, found_part *out, stoker_error *err)
{
    if (has_at(file, 0, "ID3") && skip_id3v2(file, 0) == 0)
        return FAIL_TRUNCATED(err, "it ends within its ID3 tag");
    *out = (found_part){{file}, PART_OPEN_ENDED, file.size};
    return STOKER_OK;
}

stoker_status sound_parts_read(span file, part_reader *read, void *user, stoker_error *err)
{
    static const format unmarked = {NULL, find_unmarked_part};
    walk w = {file, read, user};
    span rest = after_filler(file, 0);
    const format *f = format_of(rest);
    if (!f) {
        f = &unmarked;
        rest = file;
    }
    for (; f; f = rest.size > 0 ? format_of(rest) : NULL)
        TRY(read_next(&w, f, &rest, err));
    return check_rest(&w, rest, err);
}
