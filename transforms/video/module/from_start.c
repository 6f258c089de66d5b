/* For a video whose packets do not tell its frames: one decode to count them, and one to take them.
 */
#include "base/error.h"
#include "base/sizes.h"
#include "transforms/video/module/decoding.h"

typedef struct pass {
    listener listener;
    decoding *d;
    frame_choice choice; /* what is left of it */
    int64_t frames;      /* so far */
} pass;

static void mark_damage(listener *self, int64_t packet)
{
    packet_at(((pass *)self)->d->index, packet)->is_damaged = true;
}

/* A listener stops it with STOKER_END, which is passed on. */
static stoker_status decode_all(pass *p, stoker_error *err)
{
    TRY(container_open(p->d->container, err));
    TRY(decoding_begin(p->d, err));
    for (int64_t packet = 0; packet < packet_count(p->d->index); packet++)
        TRY(decoding_feed(p->d, packet, false, &p->listener, err));
    return decoding_drain(p->d, &p->listener, err);
}

static stoker_status list_frame(listener *self, int64_t packet, const AVFrame *frame,
                                stoker_error *err)
{
    (void)frame;
    video_index *index = ((pass *)self)->d->index;
    if (frame_count(&index->surveyed) == MAX_VIDEO_FRAMES)
        return FAIL_TOO_MANY_FRAMES(err);
    return packet_at(index, packet)->is_hidden ||
                   buffer_append(&index->surveyed.packets, &(int32_t){(int32_t)packet},
                                 sizeof(int32_t))
               ? STOKER_OK
               : FAIL_MEMORY(err);
}

static stoker_status survey(decoding *d, stoker_error *err)
{
    frame_list *frames = &d->index->surveyed;
    frames->packets.size = 0;
    TRY(decode_all(&(pass){{list_frame, mark_damage}, d}, err));
    if (frame_count(frames) == 0)
        return container_fail(d->container, AVERROR_INVALIDDATA,
                              "none of the video's frames decodes", err);
    return frame_list_time(frames, d->index, d->container, err);
}

/* Damage counts from the last key packet before the clip. */
static stoker_status check_damage(const video_index *index, frame_choice choice, stoker_error *err)
{
    int64_t first = INT64_MAX, last = 0;
    for (int64_t i = 0; i < choice.count; i++) {
        first = min_i64(first, packet_of_frame(&index->surveyed, choice.numbers[i]));
        last = max_i64(last, packet_of_frame(&index->surveyed, choice.numbers[i]));
    }
    while (first > 0 && !packet_at(index, first)->is_key)
        first--;
    for (int64_t packet = first; packet <= last; packet++)
        if (packet_at(index, packet)->is_damaged)
            return fail_damaged(&index->surveyed, packet, "", err);
    return STOKER_OK;
}

static stoker_status take_if_wanted(listener *self, int64_t packet, const AVFrame *frame,
                                    stoker_error *err)
{
    pass *p = (pass *)self;
    if (packet_at(p->d->index, packet)->is_hidden || p->frames++ != *p->choice.numbers)
        return STOKER_OK;
    TRY(p->d->taker->take(p->d->taker, rgb_frame_of(p->d->rgb, frame), err));
    p->choice.numbers++;
    return --p->choice.count > 0 ? STOKER_OK : STOKER_END;
}

stoker_status decode_from_start(decoding *d, stoker_error *err)
{
    pass p = {{take_if_wanted, mark_damage}, d};
    if (d->index->surveyed.times.size == 0)
        TRY(survey(d, err));
    TRY(d->taker->choose(d->taker, timeline_of(&d->index->surveyed), &p.choice, err));
    TRY(check_damage(d->index, p.choice, err));
    stoker_status status = decode_all(&p, err);
    if (status == STOKER_OK)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the video's frames differ from one reading to the next");
    return status == STOKER_END ? STOKER_OK : status;
}
