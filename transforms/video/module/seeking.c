/* Decoding only what a clip needs: runs of packets from a key packet to a wanted frame, without the
 * unwanted frames that nothing refers to. */
#include "base/error.h"
#include "base/sizes.h"
#include "transforms/video/module/decoding.h"

enum { NONE = -1, H264_444_PROFILE = 244 };

typedef struct run {
    listener listener;
    decoding *d;
    int64_t key, last;         /* packets */
    const int64_t *next, *end; /* its frames that are still to come */
    int64_t time;              /* of the last frame that came */
    bool has_key;              /* the key packet gave a frame that refers to no other */
    int64_t damaged;           /* the first such packet, or NONE */
    complaints cause;
} run;

static int64_t packet_of(const run *r, int64_t frame)
{
    return packet_of_frame(&r->d->index->promised, frame);
}

/* In an open group, such a frame refers to ones before the key, and no later one refers to it. */
static bool leads_the_key(const run *r, int64_t packet)
{
    return packet_at(r->d->index, packet)->time < packet_at(r->d->index, r->key)->time;
}

static void note_damage(listener *self, int64_t packet)
{
    run *r = (run *)self;
    if (r->damaged == NONE && !leads_the_key(r, packet)) {
        r->damaged = packet;
        r->cause = r->d->container->heard;
    }
}

/* Its two fields may lie in two packets. */
static bool is_interlaced(const AVFrame *frame)
{
#ifdef AV_FRAME_FLAG_INTERLACED
    return frame->flags & AV_FRAME_FLAG_INTERLACED;
#else
    return frame->interlaced_frame;
#endif
}

static stoker_status take_if_wanted(listener *self, int64_t packet, const AVFrame *frame,
                                    stoker_error *err)
{
    run *r = (run *)self;
    const indexed_packet *p = packet_at(r->d->index, packet);
    r->has_key |= packet == r->key && frame->pict_type == AV_PICTURE_TYPE_I;
    if (p->is_hidden || leads_the_key(r, packet))
        return STOKER_OK;
    if (p->time <= r->time || (is_interlaced(frame) && r->d->decoder->codec_id == AV_CODEC_ID_H264))
        return STOKER_END;
    r->time = p->time;
    if (r->next == r->end || packet != packet_of(r, *r->next))
        return STOKER_OK;
    r->next++;
    return r->d->taker->take(r->d->taker, rgb_frame_of(r->d->rgb, frame), err);
}

/* The frames to come are in the order of their times. */
static bool is_wanted(const run *r, int64_t packet)
{
    int64_t time = packet_at(r->d->index, packet)->time;
    const int64_t *frame = r->next;
    while (frame < r->end && packet_at(r->d->index, packet_of(r, *frame))->time < time)
        frame++;
    return frame < r->end && packet_of(r, *frame) == packet;
}

static stoker_status decode_run(run *r, stoker_error *err)
{
    file_source *file = r->d->container->file;
    const indexed_packet *last = packet_at(r->d->index, r->last);
    file->will_stream(file, last->position < 0 ? file->size : last->position + last->size);
    for (int64_t packet = r->key; packet <= r->last; packet++)
        TRY(decoding_feed(r->d, packet, packet > r->key && !is_wanted(r, packet), &r->listener,
                          err));
    TRY(decoding_drain(r->d, &r->listener, err));
    if (r->key > 0 && !r->has_key)
        return STOKER_END;
    if (r->damaged != NONE)
        return fail_damaged(&r->d->index->promised, r->damaged,
                            r->cause.speaker ? r->cause.text : "", err);
    return r->next == r->end ? STOKER_OK : STOKER_END;
}

/* The last key packet from which this one can be decoded; or `floor`, if there is none above it. */
static int64_t key_for(const video_index *index, int64_t packet, int64_t floor)
{
    int64_t key = packet, time = packet_at(index, packet)->time;
    while (key > floor && !(packet_at(index, key)->is_key && packet_at(index, key)->time <= time))
        key--;
    return key;
}

static run run_from(decoding *d, int64_t key, const int64_t *frames)
{
    return (run){
        {take_if_wanted, note_damage}, d, key, key, frames, frames, INT64_MIN, .damaged = NONE};
}

/* Takes frames until one's key lies beyond all that has to be decoded anyway. */
static run plan_run(decoding *d, const int64_t *frames, const int64_t *end)
{
    run r =
        run_from(d, key_for(d->index, packet_of_frame(&d->index->promised, *frames), 0), frames);
    for (; r.end < end && key_for(d->index, packet_of(&r, *r.end), r.last + 1) <= r.last + 1;
         r.end++)
        r.last = max_i64(r.last, packet_of(&r, *r.end));
    return r;
}

/* These decoders make up for the faults of an encoder that names itself in the first packet. */
static bool needs_first_packet(const AVCodecParameters *coding)
{
    bool is_444 = coding->profile == H264_444_PROFILE ||
                  (coding->extradata_size > 1 && coding->extradata[1] == H264_444_PROFILE);
    return coding->codec_id == AV_CODEC_ID_MPEG4 ||
           (coding->codec_id == AV_CODEC_ID_H264 && is_444);
}

stoker_status decode_by_seeking(decoding *d, stoker_error *err)
{
    frame_choice choice;
    TRY(d->taker->choose(d->taker, timeline_of(&d->index->promised), &choice, err));
    TRY(decoding_begin(d, err));
    const int64_t *end = choice.numbers + choice.count;
    for (const int64_t *frames = choice.numbers; frames < end;) {
        run r = plan_run(d, frames, end), first = run_from(d, 0, end);
        if (frames == choice.numbers && r.key > 0 &&
            needs_first_packet(d->container->stream->codecpar))
            TRY(decode_run(&first, err));
        TRY(decode_run(&r, err));
        frames = r.end;
    }
    return STOKER_OK;
}
