/* MPEG audio, layers I to III. A part is a run of frames of one kind. Its first frame may hold no
 * sound, but a Xing or VBRI header that counts the others. */
#include <inttypes.h>

#include "base/sizes.h"
#include "transforms/audio/parts/filler.h"
#include "transforms/audio/parts/formats.h"

enum { HEADER_SIZE = 4, SMALLEST_FRAME = 24, LARGEST_FRAME = 3460 };

typedef struct frame {
    uint32_t kind; /* the version, layer, rate, and whether it is mono or free in its bit rate */
    int layer;
    bool is_version_1, is_mono, has_checksum;
    size_t samples, padding;
    size_t size; /* 0 if the bit rate is free */
} frame;

typedef struct summary {
    bool is_there;
    size_t count_at;      /* 0 unless the decoder goes by this count */
    uint64_t count, size; /* 0 if unknown */
} summary;

typedef struct run {
    frame first;
    size_t free_size; /* of a frame without padding, if the bit rate is free */
    size_t end, largest;
    uint64_t count;
    bool has_tags; /* between its frames */
} run;

static size_t kilobits_of(const frame *f, unsigned code)
{
    static const uint16_t kilobits[5][15] = {
        {0, 32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448},
        {0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384},
        {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320},
        {0, 32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256},
        {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}};
    return kilobits[f->is_version_1 ? f->layer - 1 : f->layer == 1 ? 3 : 4][code];
}

static bool read_frame(span file, size_t at, frame *f)
{
    static const size_t rates[] = {44100, 48000, 32000};
    uint32_t bits = fits(file, at, HEADER_SIZE) ? (uint32_t)number_at(file, at, 4, BIG) : 0;
    unsigned version = bits >> 19 & 3, layer = bits >> 17 & 3;
    unsigned speed = bits >> 12 & 15, rate = bits >> 10 & 3;
    if (bits >> 21 != 0x7ff || version == 1 || layer == 0 || speed == 15 || rate == 3)
        return false;
    f->layer = 4 - (int)layer;
    f->is_version_1 = version == 3;
    f->is_mono = (bits >> 6 & 3) == 3;
    f->has_checksum = !(bits >> 16 & 1);
    f->kind = (bits & 0x1e0c00) | (uint32_t)f->is_mono << 1 | (speed == 0);
    f->samples = f->layer == 1 ? 384 : f->layer == 3 && !f->is_version_1 ? 576 : 1152;
    size_t slot = f->layer == 1 ? 4 : 1, hertz = rates[rate] >> (version ? 3 - version : 2);
    f->padding = (bits >> 9 & 1) * slot;
    f->size =
        speed ? f->samples * 125 * kilobits_of(f, speed) / hertz / slot * slot + f->padding : 0;
    return true;
}

/* The distance to the next header, less the padding; or 0. */
static size_t measure_free_frame(span file, const frame *first)
{
    frame next;
    for (size_t at = 2 * HEADER_SIZE + first->padding; at <= LARGEST_FRAME; at++)
        if (read_frame(file, at, &next) && next.kind == first->kind)
            return at - first->padding;
    return 0;
}

bool is_mpeg(span file)
{
    frame f;
    return read_frame(file, 0, &f) && (f.size > 0 || measure_free_frame(file, &f) > 0);
}

static size_t size_in(const run *r, const frame *f)
{
    return f->size ? f->size : r->free_size + f->padding;
}

static summary read_summary(span file, size_t at, size_t size, const frame *f)
{
    enum { HAS_COUNT = 1, HAS_SIZE = 2, VBRI_AT = 36 };
    size_t side_info = f->is_version_1 ? (f->is_mono ? 17 : 32) : (f->is_mono ? 9 : 17);
    file.size = (size_t)min_i64((int64_t)file.size, (int64_t)(at + size));
    size_t xing = at + HEADER_SIZE + side_info, vbri = at + VBRI_AT;
    if (f->layer == 3 && has_at(file, vbri, "VBRI"))
        return (summary){true, 0, number_at(file, vbri + 14, 4, BIG),
                         number_at(file, vbri + 10, 4, BIG)};
    if (f->layer != 3 || !(has_at(file, xing, "Xing") || has_at(file, xing, "Info")))
        return (summary){0};
    uint64_t flags = number_at(file, xing + 4, 4, BIG);
    summary s = {true, flags & HAS_COUNT && fits(file, xing + 8, 4) ? xing + 8 : 0};
    s.count = s.count_at ? number_at(file, s.count_at, 4, BIG) : 0;
    s.size = flags & HAS_SIZE ? number_at(file, xing + (s.count_at ? 12 : 8), 4, BIG) : 0;
    return s;
}

/* Whether a frame keeps some of its data in earlier ones, and so starts no file. */
static bool leans_back(span file, size_t at, const frame *f)
{
    size_t side_info = at + HEADER_SIZE + (f->has_checksum ? 2 : 0);
    return f->layer == 3 && number_at(file, side_info, 2, BIG) >> (f->is_version_1 ? 7 : 8) != 0;
}

/* Reads the header of the run's next frame, which may lie after a tag. False if the run ends. */
static bool find_next_frame(span file, const summary *s, run *r, frame *f)
{
    size_t at = byte_at(file, r->end) == 0xff ? r->end : skip_id3v2(file, r->end);
    if (!read_frame(file, at, f) || f->kind != r->first.kind)
        return false;
    bool is_complete = s->count > 0 && r->count == s->count && (s->size <= r->end || at > r->end);
    if (!leans_back(file, at, f) &&
        (is_complete || read_summary(file, at, size_in(r, f), f).is_there))
        return false;
    r->has_tags |= at > r->end;
    r->end = at;
    return true;
}

static bool goes_on_after_gap(span file, const run *r)
{
    frame f;
    size_t at = skip_filler(file, r->end);
    return read_frame(file, at, &f) && f.kind == r->first.kind && leans_back(file, at, &f);
}

static stoker_status count_frames(span file, const summary *s, run *r, stoker_error *err)
{
    r->end = r->largest = size_in(r, &r->first);
    r->count = !s->is_there;
    for (frame f; find_next_frame(file, s, r, &f); r->count++) {
        r->end += size_in(r, &f);
        r->largest = (size_t)max_i64((int64_t)r->largest, (int64_t)size_in(r, &f));
    }
    if (r->end > file.size)
        return FAIL_TRUNCATED(err, "it ends within an MPEG frame");
    if (goes_on_after_gap(file, r))
        return FAIL(err, STOKER_ERROR_DATA,
                    "the sound file is damaged: it has a gap between MPEG frames");
    /* Some writers count the summary's own frame. */
    if (r->count + 1 < s->count || (r->count != s->count && r->end < s->size) || r->count == 0)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the sound file is truncated or damaged: it has %" PRIu64 " of %" PRIu64
                    " MPEG frames",
                    r->count, s->count);
    return STOKER_OK;
}

/* At a tag the decoder forgets the frames before it, which can be heard. */
static bool copy_without_tags(span frames, const run *r, buffer *copy)
{
    frame f;
    for (size_t at = 0; read_frame(frames, at, &f); at = skip_id3v2(frames, at + size_in(r, &f)))
        if (!buffer_append(copy, frames.data + at, size_in(r, &f)))
            return false;
    return true;
}

stoker_status find_mpeg_part(span file, found_part *out, stoker_error *err)
{
    enum { ID3V1_SIZE = 128 };
    run r = {0};
    read_frame(file, 0, &r.first);
    r.free_size = r.first.size ? 0 : measure_free_frame(file, &r.first);
    summary s = read_summary(file, 0, size_in(&r, &r.first), &r.first);
    TRY(count_frames(file, &s, &r, err));
    out->end = r.end;
    out->frame_size = SMALLEST_FRAME;
    span frames = bytes_between(file, 0, r.end);
    if (r.has_tags) {
        if (!copy_without_tags(frames, &r, &out->copy))
            return FAIL_MEMORY(err);
        frames = (span){out->copy.data, out->copy.size};
    }
    if (s.count_at) {
        out->part.bytes = frames;
        patch_number(&out->part, s.count_at, 4, BIG, r.count);
        return STOKER_OK;
    }
    out->part.bytes = bytes_between(frames, s.is_there ? size_in(&r, &r.first) : 0, frames.size);
    /* The decoder guesses the length from the sizes of the file and of its first frame, and never
     * reads past its guess. The zeros make it guess enough. */
    out->part.zeros = (r.count + 1) * (r.largest + HEADER_SIZE) + ID3V1_SIZE;
    out->part.frames = (int64_t)(r.count * r.first.samples);
    return STOKER_OK;
}
