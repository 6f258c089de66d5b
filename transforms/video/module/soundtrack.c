#include "transforms/video/module/soundtrack.h"

#include <math.h>

#include "base/error.h"
#include "base/sizes.h"
#include "transforms/video/module/container.h"

/* Decoding starts this long before a part, so that the decoder's state has settled. */
#define LEAD_SECONDS 0.5
enum { OPUS_GRAIN = 120 }; /* all its packets last a multiple of so many samples */

/* Places are counted in samples of a plain decode from the start. */
typedef struct listening {
    container container;
    AVCodecContext *decoder;
    AVFrame *frame;
    sound *out;
    int64_t place, first, end; /* the last two are known once `out` has its rate */
    int64_t last_length;       /* of a frame */
} listening;

static float sample_at(const uint8_t *data, enum AVSampleFormat format, int64_t i)
{
    switch (format) {
    case AV_SAMPLE_FMT_U8:
        return (float)(data[i] - 128) * 0x1p-7F;
    case AV_SAMPLE_FMT_S16:
        return (float)((const int16_t *)data)[i] * 0x1p-15F;
    case AV_SAMPLE_FMT_S32:
        return (float)((const int32_t *)data)[i] * 0x1p-31F;
    case AV_SAMPLE_FMT_S64:
        return (float)((const int64_t *)data)[i] * 0x1p-63F;
    case AV_SAMPLE_FMT_DBL:
        return (float)((const double *)data)[i];
    default:
        return ((const float *)data)[i];
    }
}

static void copy_samples(const AVFrame *f, int64_t from, int64_t count, float *out)
{
    int channels = f->ch_layout.nb_channels;
    bool is_planar = av_sample_fmt_is_planar(f->format);
    enum AVSampleFormat format = av_get_packed_sample_fmt(f->format);
    for (int c = 0; c < channels; c++)
        for (int64_t i = 0; i < count; i++)
            out[i * channels + c] = is_planar
                                        ? sample_at(f->extended_data[c], format, from + i)
                                        : sample_at(f->data[0], format, (from + i) * channels + c);
}

static int64_t samples_in(double seconds, int rate)
{
    return llround(fmin(seconds * rate, 0x1p61));
}

static stoker_status take_form(listening *l, stoker_error *err)
{
    const AVFrame *f = l->frame;
    sound *out = l->out;
    if (out->rate == f->sample_rate && out->channels == f->ch_layout.nb_channels)
        return STOKER_OK;
    if (out->rate)
        return FAIL(err, STOKER_ERROR_DATA, "the sound's rate or channels change on the way");
    if (f->sample_rate < 1 || f->sample_rate > SOUND_MAX_RATE || f->ch_layout.nb_channels < 1)
        return FAIL(err, STOKER_ERROR_DATA, "the sound has no channels, or a rate past the limit");
    out->rate = f->sample_rate;
    out->channels = f->ch_layout.nb_channels;
    l->first = samples_in(l->container.file->offset, out->rate);
    l->end = l->first + samples_in(l->container.file->duration, out->rate);
    return STOKER_OK;
}

static stoker_status take_frame(listening *l, stoker_error *err)
{
    TRY(take_form(l, err));
    int64_t start = l->place, had = l->out->frames;
    l->place += l->last_length = l->frame->nb_samples;
    int64_t from = max_i64(start, l->first), count = min_i64(l->place, l->end) - from;
    if (count <= 0)
        return STOKER_OK;
    TRY(sound_resize(l->out, had + count, err));
    copy_samples(l->frame, from - start, count, sound_samples(l->out) + had * l->out->channels);
    return STOKER_OK;
}

/* NULL drains the decoder. */
static stoker_status decode_packet(listening *l, const AVPacket *packet, stoker_error *err)
{
    if (packet && packet->size == 0)
        return STOKER_OK;
    int code = avcodec_send_packet(l->decoder, packet);
    while (code >= 0 && (code = avcodec_receive_frame(l->decoder, l->frame)) >= 0)
        TRY(take_frame(l, err));
    if (code == AVERROR(EAGAIN) || code == AVERROR_EOF)
        return STOKER_OK;
    return container_fail(&l->container, code, "the sound is damaged", err);
}

/* Times may be rounded to milliseconds, but these codecs' packets begin at multiples of a known
 * length, and each gives its samples at once. 0 for others, which are decoded from the start. */
static int64_t grain_of(const listening *l)
{
    enum AVCodecID codec = l->decoder->codec_id;
    if (codec == AV_CODEC_ID_OPUS)
        return OPUS_GRAIN;
    return codec == AV_CODEC_ID_AAC || codec == AV_CODEC_ID_ALAC ? l->last_length : 0;
}

static bool is_worth_a_jump(const listening *l)
{
    const container *c = &l->container;
    /* The first frame may have lost samples at its start, so the second tells the length. */
    return l->place > l->last_length && grain_of(l) > 0 && c->packet->pts != AV_NOPTS_VALUE &&
           l->first - l->place > samples_in(2 * LEAD_SECONDS, l->out->rate) &&
           !(c->format->iformat->flags & (AVFMT_GENERIC_INDEX | AVFMT_TS_DISCONT));
}

/* The packet in hand begins at `place`. Leaves one in hand that begins shortly before the part. */
static stoker_status jump(listening *l, stoker_error *err)
{
    container *c = &l->container;
    AVRational tick = c->stream->time_base, sample = {1, l->out->rate};
    int64_t anchor = c->packet->pts, grain = grain_of(l), target;
    int64_t ahead = l->first - l->place - samples_in(LEAD_SECONDS, l->out->rate);
    if (!checked_add(anchor, av_rescale_q(ahead, sample, tick), &target) ||
        !container_seek(c, target))
        return STOKER_END;
    TRY(container_read(c, err));
    double grains =
        ((double)c->packet->pts - (double)anchor) * av_q2d(tick) * l->out->rate / (double)grain;
    if (!(grains >= 0 && grains <= (double)ahead / (double)grain + 1))
        return STOKER_END;
    l->place += llround(grains) * grain;
    avcodec_flush_buffers(l->decoder);
    return STOKER_OK;
}

/* STOKER_END means that a jump went astray. */
static stoker_status decode(listening *l, bool may_jump, stoker_error *err)
{
    container *c = &l->container;
    avcodec_free_context(&l->decoder);
    l->place = l->out->frames = l->out->rate = 0;
    TRY(container_open(c, err));
    TRY(container_decoder(c, 0, &l->decoder, err));
    while (!l->out->rate || l->place < l->end) {
        stoker_status status = container_read(c, err);
        if (status != STOKER_OK)
            return status == STOKER_END ? decode_packet(l, NULL, err) : status;
        if (may_jump && !c->has_sought && is_worth_a_jump(l))
            TRY(jump(l, err));
        TRY(decode_packet(l, c->packet, err));
    }
    return STOKER_OK;
}

stoker_status read_soundtrack(file_source *file, sound *out, stoker_error *err)
{
    listening l = {{file, AVMEDIA_TYPE_AUDIO}, .frame = av_frame_alloc(), .out = out};
    stoker_status status = l.frame ? decode(&l, true, err) : FAIL_MEMORY(err);
    if (status == STOKER_END)
        status = decode(&l, false, err);
    if (status == STOKER_OK)
        status = out->rate ? sound_resize(out, out->frames, err)
                           : FAIL(err, STOKER_ERROR_DATA, "the file holds no sound");
    avcodec_free_context(&l.decoder);
    av_frame_free(&l.frame);
    container_close(&l.container);
    return status;
}
