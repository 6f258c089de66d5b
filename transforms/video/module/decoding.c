#include "transforms/video/module/decoding.h"

#include <inttypes.h>

#include "base/error.h"

/* Passing so many packets costs less than a seek. */
enum { NEAR_PACKETS = 16 };

stoker_status decoding_begin(decoding *d, stoker_error *err)
{
    decoding_end(d);
    if (!(d->frame = av_frame_alloc()))
        return FAIL_MEMORY(err);
    return container_decoder(d->container, d->index->reordering, &d->decoder, err);
}

void decoding_end(decoding *d)
{
    avcodec_free_context(&d->decoder);
    av_frame_free(&d->frame);
}

/* ---- Going to a packet ---- */

/* A seek is only as exact as the container's own index, so the packet must be recognised. */
static bool seek_to(container *c, const video_index *index, int64_t number)
{
    const indexed_packet *wanted = packet_at(index, number);
    if (wanted->position < 0 || !container_seek(c, wanted->time))
        return false;
    while (container_read(c, NULL) == STOKER_OK && c->packet->pos <= wanted->position) {
        if (is_same_packet(wanted, c->packet)) {
            c->next = number + 1;
            return true;
        }
    }
    return false;
}

static stoker_status read_on_to(container *c, const video_index *index, int64_t number,
                                stoker_error *err)
{
    stoker_status status = STOKER_OK;
    while (status == STOKER_OK && c->next < number)
        status = container_glance(c, err);
    if (status == STOKER_OK)
        status = container_read(c, err);
    if (status == STOKER_END ||
        (status == STOKER_OK && !is_same_packet(packet_at(index, number), c->packet)))
        return FAIL(err, STOKER_ERROR_DATA,
                    "the video's packets differ from one reading to the next");
    return status;
}

static stoker_status read_packet(container *c, const video_index *index, int64_t number,
                                 stoker_error *err)
{
    bool is_near = c->next != LOST && c->next <= number && number - c->next <= NEAR_PACKETS;
    if (!is_near && number > 0 && seek_to(c, index, number))
        return STOKER_OK;
    if (is_near) {
        bool has_sought = c->has_sought;
        stoker_status status = read_on_to(c, index, number, err);
        if (status == STOKER_OK || !has_sought)
            return status;
    }
    TRY(container_open(c, err));
    return read_on_to(c, index, number, err);
}

/* ---- Decoding ---- */

/* In HEVC, a frame that its own layer does not refer to may still serve a higher one. */
static bool can_skip(const AVCodecContext *decoder)
{
    enum { LAYERS_AT = 21 }; /* in the configuration record */
    if (decoder->codec_id == AV_CODEC_ID_HEVC)
        return decoder->extradata_size > LAYERS_AT && decoder->extradata[0] == 1 &&
               (decoder->extradata[LAYERS_AT] >> 3 & 7) == 1;
    return decoder->codec_id == AV_CODEC_ID_H264 || decoder->codec_id == AV_CODEC_ID_MPEG4 ||
           decoder->codec_id == AV_CODEC_ID_MPEG2VIDEO;
}

static stoker_status note_result(const decoding *d, int code, int64_t packet, listener *l,
                                 stoker_error *err)
{
    if (code == AVERROR(ENOMEM))
        return FAIL_MEMORY(err);
    /* This decoder only logs its errors. Others also log what does no harm. */
    bool has_complained =
        d->decoder->codec_id == AV_CODEC_ID_HEVC && d->container->heard.speaker == d->decoder;
    if ((code < 0 && code != AVERROR(EAGAIN) && code != AVERROR_EOF) || has_complained)
        l->damage(l, packet);
    return STOKER_OK;
}

static stoker_status pass_on_frames(decoding *d, listener *l, stoker_error *err)
{
    int code;
    while ((code = avcodec_receive_frame(d->decoder, d->frame)) >= 0) {
        const AVFrame *f = d->frame;
        int64_t packet = f->pts >= 0 && f->pts < packet_count(d->index) ? f->pts : d->fed;
        if (f->decode_error_flags || f->flags & AV_FRAME_FLAG_CORRUPT)
            l->damage(l, packet);
        TRY(l->frame(l, packet, f, err));
    }
    return note_result(d, code, d->fed, l, err);
}

stoker_status decoding_feed(decoding *d, int64_t packet, bool may_skip, listener *l,
                            stoker_error *err)
{
    container *c = d->container;
    TRY(read_packet(c, d->index, packet, err));
    AVPacket *p = c->packet;
    d->fed = packet;
    if (p->size == 0) /* which would tell the decoder that the stream has ended */
        return STOKER_OK;
    if (packet_at(d->index, packet)->is_corrupt)
        l->damage(l, packet);
    p->pts = packet; /* which its frame carries out of the decoder */
    p->dts = AV_NOPTS_VALUE;
    p->flags &= ~AV_PKT_FLAG_DISCARD;
    d->decoder->skip_frame =
        may_skip && can_skip(d->decoder) ? AVDISCARD_NONREF : AVDISCARD_DEFAULT;
    c->heard.speaker = NULL;
    TRY(note_result(d, avcodec_send_packet(d->decoder, p), packet, l, err));
    return pass_on_frames(d, l, err);
}

stoker_status decoding_drain(decoding *d, listener *l, stoker_error *err)
{
    d->container->heard.speaker = NULL;
    avcodec_send_packet(d->decoder, NULL);
    TRY(pass_on_frames(d, l, err));
    avcodec_flush_buffers(d->decoder);
    return STOKER_OK;
}

stoker_status fail_damaged(const frame_list *frames, int64_t packet, const char *cause,
                           stoker_error *err)
{
    int64_t frame = 0;
    while (frame < frame_count(frames) - 1 && packet_of_frame(frames, frame) < packet)
        frame++;
    return FAIL(err, STOKER_ERROR_DATA,
                "the video is damaged near frame %" PRId64 ", at %.2f s%s%s", frame,
                timeline_of(frames).times[frame], *cause ? ": " : "", cause);
}
