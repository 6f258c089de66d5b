#include "transforms/video/module/video_index.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"

enum {
    MOST_REORDERING = 16,  /* in H.264 and HEVC; times that ask for more are wrong */
    MOST_EMPTY_BYTES = 19, /* an MPEG-4 packet this small may say that there is no frame */
    VP8_IS_SHOWN = 0x10
};

static bool is_hidden(const container *c)
{
    const AVPacket *p = c->packet;
    return p->flags & AV_PKT_FLAG_DISCARD || (c->stream->codecpar->codec_id == AV_CODEC_ID_VP8 &&
                                              p->size > 0 && !(p->data[0] & VP8_IS_SHOWN));
}

static bool gives_a_frame_for_each_packet(enum AVCodecID codec)
{
    const AVCodecDescriptor *facts = avcodec_descriptor_get(codec);
    return codec == AV_CODEC_ID_H264 || codec == AV_CODEC_ID_HEVC || codec == AV_CODEC_ID_VP8 ||
           codec == AV_CODEC_ID_VP9 || codec == AV_CODEC_ID_AV1 || codec == AV_CODEC_ID_MPEG4 ||
           codec == AV_CODEC_ID_MPEG2VIDEO || (facts && facts->props & AV_CODEC_PROP_INTRA_ONLY);
}

/* Whether it has a time, and decoding may begin at any key packet after it. */
static bool is_plain(const container *c)
{
    const AVPacket *p = c->packet;
    bool is_mpeg4 = c->stream->codecpar->codec_id == AV_CODEC_ID_MPEG4;
    return p->pts != AV_NOPTS_VALUE && p->size > (is_mpeg4 ? MOST_EMPTY_BYTES : 0) &&
           !av_packet_get_side_data(p, AV_PKT_DATA_NEW_EXTRADATA, NULL) &&
           !av_packet_get_side_data(p, AV_PKT_DATA_PALETTE, NULL);
}

static stoker_status list_packets(video_index *index, container *c, bool allow_truncated,
                                  bool *are_plain, stoker_error *err)
{
    stoker_status status;
    while ((status = container_glance(c, err)) == STOKER_OK) {
        const AVPacket *p = c->packet;
        indexed_packet found = {p->pos,
                                p->pts,
                                p->size,
                                .is_key = p->flags & AV_PKT_FLAG_KEY,
                                .is_hidden = is_hidden(c),
                                .is_corrupt = p->flags & AV_PKT_FLAG_CORRUPT};
        if (packet_count(index) == MAX_VIDEO_FRAMES)
            return FAIL_TOO_MANY_FRAMES(err);
        if (!buffer_append(&index->packets, &found, sizeof found))
            return FAIL_MEMORY(err);
        *are_plain &= is_plain(c);
    }
    if (status == STOKER_END)
        return STOKER_OK;
    if (c->failure.status != STOKER_OK || packet_count(index) == 0)
        return status;
    return allow_truncated
               ? STOKER_OK
               : FAIL(err, status, "%s; set allow_truncated: true to use the frames before that",
                      err->message);
}

/* Sorts the packets by insertion, since each is near its place. False if the times cannot be those
 * of the frames. A frame before the first key is one that a decoder may drop. */
static bool order_by_time(video_index *index, int32_t *order, int64_t *count)
{
    for (int64_t number = 0; number < packet_count(index); number++) {
        const indexed_packet *p = packet_at(index, number);
        if (p->is_hidden)
            continue;
        int64_t at = (*count)++;
        for (; at > 0 && packet_at(index, order[at - 1])->time > p->time; at--)
            order[at] = order[at - 1];
        order[at] = (int32_t)number;
        if (*count - 1 - at > MOST_REORDERING || p->time < packet_at(index, 0)->time ||
            (at > 0 && packet_at(index, order[at - 1])->time == p->time))
            return false;
    }
    return *count > 0 && packet_at(index, 0)->is_key;
}

/* Hidden packets count too, since the decoder gives their frames. */
static int find_reordering(const video_index *index)
{
    int most = 0;
    for (int64_t number = 0; number < packet_count(index); number++) {
        int64_t time = packet_at(index, number)->time;
        int later = 0;
        for (int64_t i = max_i64(number - 2 * MOST_REORDERING, 0); i < number; i++)
            later += time != AV_NOPTS_VALUE && packet_at(index, i)->time > time;
        most = later > most ? later : most;
    }
    return most < MOST_REORDERING ? most : MOST_REORDERING;
}

stoker_status video_index_scan(video_index *index, container *c, bool allow_truncated,
                               stoker_error *err)
{
    bool are_plain = gives_a_frame_for_each_packet(c->stream->codecpar->codec_id);
    TRY(list_packets(index, c, allow_truncated, &are_plain, err));
    if (packet_count(index) == 0)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the video has no frames, or keeps them in another file, which stoker does not "
                    "open");
    index->reordering = find_reordering(index);
    buffer *order = &index->promised.packets;
    int64_t count = 0;
    if (are_plain && !buffer_reserve(order, (size_t)packet_count(index) * sizeof(int32_t)))
        return FAIL_MEMORY(err);
    if (!are_plain || !order_by_time(index, (int32_t *)order->data, &count))
        return STOKER_OK;
    order->size = (size_t)count * sizeof(int32_t);
    return frame_list_time(&index->promised, index, c, err);
}

static bool has_rising_times(const frame_list *frames, const video_index *index)
{
    int64_t last = AV_NOPTS_VALUE; /* which is below all others */
    for (int64_t i = 0; i < frame_count(frames); i++) {
        int64_t time = packet_at(index, packet_of_frame(frames, i))->time;
        if (time <= last)
            return false;
        last = time;
    }
    return true;
}

stoker_status frame_list_time(frame_list *frames, const video_index *index, const container *c,
                              stoker_error *err)
{
    int64_t count = frame_count(frames);
    double *times = buffer_extend(&frames->times, (size_t)(count + 1) * sizeof *times);
    if (!times)
        return FAIL_MEMORY(err);
    AVRational rate =
        c->stream->avg_frame_rate.num > 0 ? c->stream->avg_frame_rate : c->stream->r_frame_rate;
    double period = rate.num > 0 && rate.den > 0 ? 1 / av_q2d(rate) : 1 / 25.0;
    double tick = av_q2d(c->stream->time_base);
    double origin = (double)packet_at(index, packet_of_frame(frames, 0))->time;
    bool has_times = has_rising_times(frames, index);
    for (int64_t i = 0; i < count; i++) {
        double time = (double)packet_at(index, packet_of_frame(frames, i))->time;
        times[i] = has_times ? (time - origin) * tick : (double)i * period;
    }
    times[count] = times[count - 1] + (count > 1 ? times[count - 1] / (double)(count - 1) : period);
    frames->slack = fmin(tick, 1e-3) + 1e-6;
    return STOKER_OK;
}

size_t video_index_bytes(const video_index *index)
{
    return index->packets.capacity + index->promised.packets.capacity +
           index->promised.times.capacity + index->surveyed.packets.capacity +
           index->surveyed.times.capacity;
}

void video_index_free(video_index *index)
{
    buffer_free(&index->packets);
    buffer_free(&index->promised.packets);
    buffer_free(&index->promised.times);
    buffer_free(&index->surveyed.packets);
    buffer_free(&index->surveyed.times);
    *index = (video_index){0};
}
