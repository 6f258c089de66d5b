#include "transforms/video/module/container.h"

#include <libavutil/avstring.h>
#include <libavutil/intreadwrite.h>

#include "base/error.h"
#include "base/sizes.h"
#include "transforms/video/module.h"

enum { BUFFER_BYTES = 32 << 10 };

/* Those that hold their streams themselves. Playlists and scripts name other files. */
#define CONTAINERS                                                                                 \
    "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,nut,ivf,yuv4mpegpipe,gif,h264,hevc,aac"

/* ---- FFmpeg's way to the bytes ---- */

static bool may_stay_unread(const container *c, const uint8_t *to, int64_t size)
{
    bool is_buffered = to >= c->io->buffer && to < c->io->buffer + c->io->buffer_size;
    return !is_buffered && c->position >= c->unread_start && c->position + size <= c->unread_end;
}

static int read_bytes(void *user, uint8_t *to, int wanted)
{
    container *c = user;
    int64_t size = min_i64(wanted, c->file->size - c->position);
    if (c->failure.status != STOKER_OK)
        return AVERROR(EIO);
    if (size <= 0)
        return AVERROR_EOF;
    if (!may_stay_unread(c, to, size) &&
        (c->failure.status = c->file->read(c->file, c->position, to, (size_t)size, &c->failure)))
        return AVERROR(EIO);
    c->position += size;
    return (int)size;
}

static int64_t seek_bytes(void *user, int64_t offset, int whence)
{
    container *c = user;
    if (whence == AVSEEK_SIZE)
        return c->file->size;
    return whence == SEEK_SET && offset >= 0 ? (c->position = offset) : AVERROR(EINVAL);
}

static int refuse_to_open(AVFormatContext *format, AVIOContext **io, const char *url, int flags,
                          AVDictionary **options)
{
    (void)format, (void)io, (void)url, (void)flags, (void)options;
    return AVERROR(EPERM);
}

/* ---- Opening ---- */

static const char *noun_of(const container *c)
{
    return c->type == AVMEDIA_TYPE_VIDEO ? "video" : "sound";
}

stoker_status container_fail(const container *c, int code, const char *what, stoker_error *err)
{
    char text[AV_ERROR_MAX_STRING_SIZE];
    if (c->failure.status != STOKER_OK)
        return error_copy(err, &c->failure);
    av_strerror(code, text, sizeof text);
    /* Also for ENOMEM, which FFmpeg gives for the absurd sizes of a damaged file. */
    return FAIL(err, STOKER_ERROR_DATA, "%s (%s)", what, c->heard.speaker ? c->heard.text : text);
}

static stoker_status find_format(container *c, const AVInputFormat **format, stoker_error *err)
{
    if (c->file->size == 0)
        return FAIL(err, STOKER_ERROR_DATA, "the %s file is empty", noun_of(c));
    av_probe_input_buffer2(c->io, format, "", NULL, 0, 0);
    if (c->failure.status != STOKER_OK)
        return error_copy(err, &c->failure);
    if (!*format)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the file holds no %s in a format that stoker reads, such as MP4 or WebM",
                    noun_of(c));
    if (av_match_list((*format)->name, CONTAINERS, ',') <= 0)
        return FAIL(
            err, STOKER_ERROR_DATA,
            "the file is of the format '%s', which stoker does not read; it takes MP4, WebM "
            "and the like, and follows no playlist",
            (*format)->name);
    return STOKER_OK;
}

static stoker_status open_format(container *c, stoker_error *err)
{
    const AVInputFormat *format = NULL;
    TRY(find_format(c, &format, err));
    if (!(c->format = avformat_alloc_context()) ||
        !(c->format->protocol_whitelist = av_strdup("none")))
        return FAIL_MEMORY(err);
    c->format->pb = c->io;
    c->format->io_open = refuse_to_open;
    int code = avformat_open_input(&c->format, "", format, NULL);
    c->is_mp4 = av_match_name("mov", format->name);
    /* Finding out decodes some frames. Of sound, these headers may state another rate. */
    bool header_tells =
        c->type == AVMEDIA_TYPE_VIDEO && (c->is_mp4 || av_match_name("matroska", format->name));
    if (code >= 0 && !header_tells)
        code = avformat_find_stream_info(c->format, NULL);
    return code < 0 || c->failure.status != STOKER_OK
               ? container_fail(c, code, "the file is truncated or damaged", err)
               : STOKER_OK;
}

/* The first that is marked as the default, or else the first; never a cover picture. */
static stoker_status choose_stream(container *c, stoker_error *err)
{
    for (unsigned i = 0; i < c->format->nb_streams; i++) {
        AVStream *s = c->format->streams[i];
        s->discard = AVDISCARD_ALL;
        if (s->codecpar->codec_type == c->type && !(s->disposition & AV_DISPOSITION_ATTACHED_PIC) &&
            (!c->stream || s->disposition & ~c->stream->disposition & AV_DISPOSITION_DEFAULT))
            c->stream = s;
    }
    if (!c->stream)
        return FAIL(err, STOKER_ERROR_DATA, "the file holds no %s", noun_of(c));
    c->stream->discard = AVDISCARD_DEFAULT;
    return STOKER_OK;
}

static bool has_whole_frames(enum AVCodecID codec)
{
    return codec == AV_CODEC_ID_H264 || codec == AV_CODEC_ID_HEVC || codec == AV_CODEC_ID_VP9 ||
           codec == AV_CODEC_ID_AV1 || codec == AV_CODEC_ID_MPEG4 || codec == AV_CODEC_ID_MJPEG ||
           codec == AV_CODEC_ID_PRORES;
}

stoker_status container_open(container *c, stoker_error *err)
{
    container_close(c);
    complaints_listen(&c->heard);
    uint8_t *room = av_malloc(BUFFER_BYTES);
    if (!room ||
        !(c->io = avio_alloc_context(room, BUFFER_BYTES, 0, c, read_bytes, NULL, seek_bytes))) {
        av_free(room);
        return FAIL_MEMORY(err);
    }
    if (!(c->packet = av_packet_alloc()))
        return FAIL_MEMORY(err);
    c->file->will_stream(c->file, c->file->size);
    TRY(open_format(c, err));
    TRY(choose_stream(c, err));
    if ((c->can_glance = c->is_mp4 && has_whole_frames(c->stream->codecpar->codec_id)))
        c->format->flags |= AVFMT_FLAG_NOPARSE | AVFMT_FLAG_NOFILLIN;
    return STOKER_OK;
}

void container_close(container *c)
{
    avformat_close_input(&c->format);
    if (c->io)
        av_freep(&c->io->buffer);
    avio_context_free(&c->io);
    av_packet_free(&c->packet);
    complaints_listen(NULL);
    *c = (container){c->file, c->type, .failure = c->failure};
}

/* ---- Packets ---- */

/* An AVI that is cut between two packets ends without a word from FFmpeg. */
static bool is_short_riff(container *c)
{
    uint8_t head[8];
    return strcmp(c->format->iformat->name, "avi") == 0 &&
           !(c->failure.status = c->file->read(c->file, 0, head, sizeof head, &c->failure)) &&
           AV_RL32(head + 4) != UINT32_MAX && AV_RL32(head + 4) > c->file->size;
}

static bool is_cut_off(const container *c)
{
    const AVPacket *p = c->packet;
    return p->flags & AV_PKT_FLAG_CORRUPT && p->pos + p->size >= c->file->size - BUFFER_BYTES &&
           avio_feof(c->io);
}

stoker_status container_read(container *c, stoker_error *err)
{
    int code;
    c->heard.speaker = NULL;
    do {
        av_packet_unref(c->packet);
        code = av_read_frame(c->format, c->packet);
    } while (code >= 0 && c->packet->stream_index != c->stream->index);
    bool is_short = code == AVERROR_EOF ? is_short_riff(c) : code >= 0 && is_cut_off(c);
    if (is_short || (code < 0 && code != AVERROR_EOF) || c->heard.speaker == c->format ||
        c->failure.status != STOKER_OK)
        return container_fail(c, is_short ? AVERROR_EOF : code, "the file is truncated or damaged",
                              err);
    c->next += c->next != LOST;
    return code == AVERROR_EOF ? STOKER_END : STOKER_OK;
}

/* An MP4's header has all that a packet's times follow from, but FFmpeg tells them only with the
 * packet. So it is let believe that it has read the bytes. */
stoker_status container_glance(container *c, stoker_error *err)
{
    const AVIndexEntry *entry =
        c->can_glance ? avformat_index_get_entry(c->stream, (int)c->next) : NULL;
    if (entry) {
        c->unread_start = entry->pos;
        c->unread_end = entry->pos + entry->size;
        c->io->direct = 1;
    }
    stoker_status status = container_read(c, err);
    c->unread_end = c->io->direct = 0;
    return status;
}

bool container_seek(container *c, int64_t time)
{
    c->next = LOST;
    c->has_sought = true;
    return av_seek_frame(c->format, c->stream->index, time, AVSEEK_FLAG_BACKWARD) >= 0;
}

stoker_status container_decoder(container *c, int reordering, AVCodecContext **out,
                                stoker_error *err)
{
    const AVCodecParameters *coding = c->stream->codecpar;
    const AVCodec *codec = avcodec_find_decoder(coding->codec_id);
    if (!codec)
        return FAIL(err, STOKER_ERROR_UNSUPPORTED, "this FFmpeg cannot decode the %s's codec (%s)",
                    noun_of(c), avcodec_get_name(coding->codec_id));
    AVCodecContext *decoder = *out = avcodec_alloc_context3(codec);
    if (!decoder || avcodec_parameters_to_context(decoder, coding) < 0)
        return FAIL_MEMORY(err);
    decoder->thread_count = 1;
    decoder->max_pixels = MAX_FRAME_PIXELS;
    decoder->pkt_timebase = c->stream->time_base;
    decoder->flags |= AV_CODEC_FLAG_UNALIGNED; /* or a crop on the left might stay undone */
    /* Else the decoder would guess it, and drop frames until it guesses right. */
    if (coding->codec_id == AV_CODEC_ID_H264)
        decoder->has_b_frames = FFMAX(decoder->has_b_frames, reordering);
    c->heard.speaker = NULL;
    int code = avcodec_open2(decoder, codec, NULL);
    return code < 0 ? container_fail(c, code, "the stream's header is damaged", err) : STOKER_OK;
}
