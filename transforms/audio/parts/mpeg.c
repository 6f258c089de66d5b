/* MPEG audio, layers I to III. A part is a run of frames of one kind. */
#include <inttypes.h>

#include "base/sizes.h"
#include "transforms/audio/parts/filler.h"
#include "transforms/audio/parts/formats.h"
#include "transforms/audio/parts/mpeg_frames.h"

enum { SMALLEST_FRAME = 24, LARGEST_FRAME = 3460 };

typedef struct run {
    mpeg_frame first;
    size_t free_size; /* of a frame without padding, if the bit rate is free */
    size_t end, largest;
    uint64_t count;
    bool has_tags; /* between its frames */
} run;

/* The distance to the next header, less the padding; or 0. */
static size_t measure_free_frame(span file, const mpeg_frame *first)
{
    mpeg_frame next;
    for (size_t at = 2 * MPEG_HEADER_SIZE + first->padding; at <= LARGEST_FRAME; at++)
        if (mpeg_read_frame(file, at, &next) && next.kind == first->kind)
            return at - first->padding;
    return 0;
}

bool is_mpeg(span file)
{
    mpeg_frame f;
    return mpeg_read_frame(file, 0, &f) && (f.size > 0 || measure_free_frame(file, &f) > 0);
}

static size_t size_in(const run *r, const mpeg_frame *f)
{
    return f->size ? f->size : r->free_size + f->padding;
}

/* Reads the header of the run's next frame, which may lie after a tag. False if the run ends. */
static bool find_next_frame(span file, const mpeg_summary *s, run *r, mpeg_frame *f)
{
    size_t at = byte_at(file, r->end) == 0xff ? r->end : skip_id3v2(file, r->end);
    if (!mpeg_read_frame(file, at, f) || f->kind != r->first.kind)
        return false;
    bool is_complete = s->count > 0 && r->count == s->count && (s->size <= r->end || at > r->end);
    if (mpeg_borrowed(file, at, f) == 0 &&
        (is_complete || mpeg_read_summary(file, at, size_in(r, f), f).is_there))
        return false;
    r->has_tags |= at > r->end;
    r->end = at;
    return true;
}

static bool goes_on_after_gap(span file, const run *r)
{
    mpeg_frame f;
    size_t at = skip_filler(file, r->end);
    return mpeg_read_frame(file, at, &f) && f.kind == r->first.kind &&
           mpeg_borrowed(file, at, &f) > 0;
}

static stoker_status count_frames(span file, const mpeg_summary *s, run *r, stoker_error *err)
{
    r->end = r->largest = size_in(r, &r->first);
    r->count = !s->is_there;
    for (mpeg_frame f; find_next_frame(file, s, r, &f); r->count++) {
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
    mpeg_frame f;
    for (size_t at = 0; mpeg_read_frame(frames, at, &f);
         at = skip_id3v2(frames, at + size_in(r, &f)))
        if (!buffer_append(copy, frames.data + at, size_in(r, &f)))
            return false;
    return true;
}

stoker_status find_mpeg_part(span file, found_part *out, stoker_error *err)
{
    enum { ID3V1_SIZE = 128 };
    run r = {0};
    mpeg_read_frame(file, 0, &r.first);
    r.free_size = r.first.size ? 0 : measure_free_frame(file, &r.first);
    mpeg_summary s = mpeg_read_summary(file, 0, size_in(&r, &r.first), &r.first);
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
    out->part.zeros = (r.count + 1) * (r.largest + MPEG_HEADER_SIZE) + ID3V1_SIZE;
    out->part.frames = (int64_t)(r.count * r.first.samples);
    return STOKER_OK;
}
