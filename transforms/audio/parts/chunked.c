/* Formats that are a list of chunks, one of which has the samples. The length of the whole list is
 * not relied on, since many writers get it wrong. */
#include "base/sizes.h"
#include "transforms/audio/parts/extent.h"
#include "transforms/audio/parts/filler.h"
#include "transforms/audio/parts/formats.h"

typedef struct layout {
    const char *magic, *samples_id;
    byte_order order;
    size_t mark_at, first_chunk;
    size_t id_size, size_size, alignment;
    size_t counted_header; /* bytes of a chunk's header that its size includes */
    size_t preamble;       /* bytes in the chunk of samples before them */
    bool size_is_ignored;  /* by libsndfile, which takes all that follows for samples */
} layout;

static const layout layouts[] = {
    {"RIFF", "data", LITTLE, 8, 12, 4, 4, 2},
    {"RF64", "data", LITTLE, 8, 12, 4, 4, 2},
    {"RIFX", "data", BIG, 8, 12, 4, 4, 2},
    {"riff", "data", LITTLE, 24, 40, 16, 8, 8, .counted_header = 24, .size_is_ignored = true},
    {"FORM", "SSND", BIG, 8, 12, 4, 4, 2, .preamble = 8},
    {"caff", "data", BIG, 8, 8, 4, 8, 1, .preamble = 4},
};

/* RF64 has the sizes of the whole and of the samples in its first chunk. */
enum { DS64_AT = 12, DS64_WHOLE_AT = 20, DS64_SIZE_AT = 28 };

typedef struct chunk {
    size_t size_at, size_size;
    size_t body;
    uint64_t size;
} chunk;

static const layout *layout_of(span file)
{
    static const layout amiga = {"FORM", "BODY", BIG, 8, 12, 4, 4, 2, .size_is_ignored = true};
    if (has_at(file, 0, "FORM") && (has_at(file, 8, "8SVX") || has_at(file, 8, "16SV")))
        return &amiga;
    for (const layout *l = layouts; l < layouts + COUNT_OF(layouts); l++)
        if (has_at(file, 0, l->magic))
            return l;
    return NULL;
}

bool is_chunked(span file)
{
    return layout_of(file) != NULL;
}

static chunk chunk_at(const layout *l, span file, size_t at)
{
    chunk c = {at + l->id_size, l->size_size, at + l->id_size + l->size_size};
    c.size = number_at(file, c.size_at, c.size_size, l->order);
    c.size = c.size > l->counted_header ? c.size - l->counted_header : 0;
    return c;
}

static bool has_id(span file, size_t at)
{
    for (size_t i = 0; i < 4; i++)
        if (byte_at(file, at + i) < ' ' || byte_at(file, at + i) > '~')
            return false;
    return true;
}

static bool has_chunk(const layout *l, span file, size_t at)
{
    chunk c = chunk_at(l, file, at);
    return fits(file, c.body, c.size) && (l->id_size > 4 || has_id(file, at));
}

/* For a chunk that is whole. Some writers leave its padding out. */
static size_t after_chunk(const layout *l, span file, chunk c)
{
    size_t end = c.body + c.size, padded = c.body + round_up(c.size, l->alignment);
    if (padded == end || has_chunk(l, file, padded))
        return byte_at(file, end) && has_chunk(l, file, end) ? end : padded;
    bool is_left_out = has_id(file, end) || skip_tag(file, end) > end;
    return is_left_out || padded > file.size ? end : padded;
}

/* The offset of the first such chunk's header, or 0. */
static size_t find_chunk(const layout *l, span file, const char *id)
{
    for (size_t at = l->first_chunk; at < file.size;) {
        chunk c = chunk_at(l, file, at);
        if (has_at(file, at, id))
            return at;
        if (!fits(file, c.body, c.size))
            break;
        at = after_chunk(l, file, c);
    }
    return 0;
}

static bool has_tag_chunk(span file, size_t at)
{
    return has_at(file, at, "LIST") || has_at(file, at, "id3 ") || has_at(file, at, "ID3 ");
}

/* Passes chunks that hold no sound. The sound is whole even if a closing chunk of tags is not. */
static size_t skip_metadata(const layout *l, span file, size_t at)
{
    while (at < file.size && !has_at(file, at, l->samples_id) && skip_tag(file, at) == at &&
           !is_chunked(bytes_between(file, at, file.size))) {
        if (!has_chunk(l, file, at))
            return has_tag_chunk(file, at) ? file.size : at;
        at = after_chunk(l, file, chunk_at(l, file, at));
    }
    return at;
}

/* Where chunks begin that reach exactly to the file's end; or that end. */
static size_t find_closing_chunks(const layout *l, span file, size_t start)
{
    enum { REACH = 4096 };
    static const char *const ids[] = {"LIST", "id3 ", "ID3 ", "cue "};
    if (has_chunk(l, file, start) && l->id_size == 4 && skip_metadata(l, file, start) == file.size)
        return start;
    size_t first = file.size, from = file.size - start > REACH ? file.size - REACH : start;
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        size_t at = find_text(file, from, ids[i]);
        if (at < first && has_chunk(l, file, at) && skip_metadata(l, file, at) == file.size)
            first = at;
    }
    return first;
}

static stoker_status measure_samples(const layout *l, span file, chunk samples, found_part *out,
                                     stoker_error *err)
{
    size_t start = samples.body + l->preamble;
    TRY(check_stated_size(file, start, 0, err));
    size_t next = find_next_header(file, start, l->mark_at);
    span room = bytes_between(file, 0, end_before_tags(file, start, next));
    size_t end = find_closing_chunks(l, room, start);
    uint64_t size = end - samples.body + l->counted_header;
    if (samples.size_size == 4 && size > UINT32_MAX)
        return FAIL(err, STOKER_ERROR_DATA, "the sound file is past its format's limit of 4 GiB");
    out->part.bytes = bytes_between(file, 0, end);
    patch_number(&out->part, samples.size_at, samples.size_size, l->order, size);
    /* Where libsndfile cannot seek back to finish the header, it writes it again at the end. */
    out->end = file.size - next == start ? file.size : next;
    return STOKER_OK;
}

static stoker_status take_samples(const layout *l, span file, chunk samples, found_part *out,
                                  stoker_error *err)
{
    TRY(check_stated_size(file, samples.body, samples.size, err));
    out->end = skip_metadata(l, file, after_chunk(l, file, samples));
    /* The chunks that follow may describe the samples. */
    out->part.bytes =
        bytes_between(file, 0, l->size_is_ignored ? samples.body + samples.size : out->end);
    return STOKER_OK;
}

/* One of the 16-bit numbers that describe a WAV's samples; 0 in other formats. */
static size_t format_number(const layout *l, span file, size_t offset)
{
    size_t at = find_chunk(l, file, "fmt ");
    return at ? number_at(file, chunk_at(l, file, at).body + offset, 2, l->order) : 0;
}

/* The decoder has the last word on a file with no chunk of samples, unless it is too short. */
static stoker_status leave_to_decoder(const layout *l, span file, found_part *out,
                                      stoker_error *err)
{
    chunk whole = chunk_at(l, file, 0);
    if (has_at(file, DS64_AT, "ds64"))
        whole.size = number_at(file, DS64_WHOLE_AT, 8, LITTLE);
    if (!size_is_unknown(file, whole.body, whole.size) && !fits(file, whole.body, whole.size))
        return FAIL_TRUNCATED(err, "it ends before its samples do");
    *out = (found_part){{file}, PART_OPEN_ENDED, file.size};
    return STOKER_OK;
}

static chunk samples_at(const layout *l, span file, size_t at)
{
    chunk samples = chunk_at(l, file, at);
    if (has_at(file, DS64_AT, "ds64") && samples.size == UINT32_MAX)
        return (chunk){DS64_SIZE_AT, 8, samples.body, number_at(file, DS64_SIZE_AT, 8, LITTLE)};
    return samples;
}

static bool holds_mpeg(const layout *l, span file)
{
    enum { CODEC_AT = 0, MPEG = 0x50, MPEG_LAYER_3 = 0x55 };
    size_t codec = format_number(l, file, CODEC_AT);
    return !l->preamble && (codec == MPEG || codec == MPEG_LAYER_3);
}

stoker_status find_chunked_part(span file, found_part *out, stoker_error *err)
{
    const layout *l = layout_of(file);
    size_t at = find_chunk(l, file, l->samples_id);
    if (!at)
        return leave_to_decoder(l, file, out, err);
    chunk samples = samples_at(l, file, at);
    bool unknown = samples.size <= l->preamble || size_is_unknown(file, samples.body, samples.size);
    if (unknown)
        TRY(measure_samples(l, file, samples, out, err));
    else
        TRY(take_samples(l, file, samples, out, err));
    enum { FRAME_SIZE_AT = 12 };
    out->frame_size = format_number(l, file, FRAME_SIZE_AT);
    if (holds_mpeg(l, file)) {
        out->kind = PART_OF_MPEG;
        out->part.bytes = bytes_between(
            file, samples.body, unknown ? out->part.bytes.size : samples.body + samples.size);
    }
    return STOKER_OK;
}

bool chunked_looks_whole(const glimpse *g)
{
    const layout *l = layout_of(g->head);
    size_t at = find_chunk(l, g->head, l->samples_id);
    chunk samples = samples_at(l, g->head, at);
    if (!at || holds_mpeg(l, g->head) || samples.body > g->size ||
        samples.size > g->size - samples.body)
        return false;
    uint64_t rest = g->size - samples.body - samples.size;
    if (rest == 0 || l->size_is_ignored || rest > g->tail.size)
        return rest == 0;
    span closing = bytes_between(g->tail, g->tail.size - rest, g->tail.size);
    size_t padding = byte_at(closing, 0) == 0 ? samples.size % l->alignment : 0;
    return skip_filler(closing, skip_metadata(l, closing, padding)) == closing.size;
}
