/* The module's entry points, and what a reader remembers of the videos that it has read. */
#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"
#include "transforms/video/module/decoding.h"
#include "transforms/video/module/errors.h"
#include "transforms/video/module/memory_watch.h"
#include "transforms/video/module/soundtrack.h"

#define KEPT_BYTES (32 * MIB)
enum { KEPT_INDEXES = 1024 };

struct video_reader {
    bool allow_truncated;
    rgb_frame rgb;
    video_index indexes[KEPT_INDEXES]; /* each where its stamp puts it */
    size_t bytes, next_to_go;
};

static const char *start(error_setter *set)
{
    errors_start(set);
    complaints_start();
    return av_version_info();
}

static video_reader *reader_new(bool allow_truncated)
{
    video_reader *r = calloc(1, sizeof *r);
    if (r)
        r->allow_truncated = allow_truncated;
    return r;
}

static void reader_free(video_reader *r)
{
    for (size_t i = 0; i < KEPT_INDEXES; i++)
        video_index_free(&r->indexes[i]);
    rgb_frame_free(&r->rgb);
    free(r);
}

/* The newest stays even if it alone is too large. */
static void make_room(video_reader *r, const video_index *newest)
{
    while (r->bytes > KEPT_BYTES) {
        video_index *old = &r->indexes[r->next_to_go++ % KEPT_INDEXES];
        if (old != newest) {
            r->bytes -= video_index_bytes(old);
            video_index_free(old);
        }
    }
    r->bytes += video_index_bytes(newest);
}

/* The decoder keeps to the limit too, but would call such a frame damaged. */
static stoker_status check_size(const AVCodecParameters *coding, stoker_error *err)
{
    if ((int64_t)coding->width * coding->height <= MAX_FRAME_PIXELS)
        return STOKER_OK;
    return FAIL(err, STOKER_ERROR_DATA, "a frame of %dx%d is past the limit of %d pixels",
                coding->width, coding->height, MAX_FRAME_PIXELS);
}

static stoker_status decode(decoding *d, bool allow_truncated, stoker_error *err)
{
    uint64_t stamp = d->container->file->stamp;
    TRY(container_open(d->container, err));
    TRY(check_size(d->container->stream->codecpar, err));
    TRY(find_orientation(d->container->stream, &d->rgb->base.orientation, err));
    if (stamp == 0 || stamp != d->index->stamp) {
        video_index_free(d->index);
        TRY(video_index_scan(d->index, d->container, allow_truncated, err));
        d->index->stamp = stamp;
    }
    stoker_status status =
        frame_count(&d->index->promised) > 0 ? decode_by_seeking(d, err) : STOKER_END;
    return status == STOKER_END ? decode_from_start(d, err) : status;
}

static stoker_status try_video(memory_watch *watch, void *reader, stoker_error *err)
{
    video_reader *r = reader;
    container c = {&watch->file, AVMEDIA_TYPE_VIDEO};
    decoding d = {&c, &r->indexes[c.file->stamp % KEPT_INDEXES], &r->rgb, &watch->taker};
    r->bytes -= video_index_bytes(d.index);
    stoker_status status = decode(&d, r->allow_truncated, err);
    decoding_end(&d);
    container_close(&c);
    if (memory_ran_out(watch)) {
        video_index_free(d.index);
        rgb_frame_free(&r->rgb);
    }
    make_room(r, d.index);
    return status;
}

static stoker_status try_header(memory_watch *watch, void *header, stoker_error *err)
{
    video_frame *out = header;
    container c = {&watch->file, AVMEDIA_TYPE_VIDEO};
    stoker_status status = container_open(&c, err);
    /* FFmpeg leaves some codecs' sizes to their decoders. */
    if (status == STOKER_OK && c.stream->codecpar->width == 0)
        avformat_find_stream_info(c.format, NULL);
    if (status == STOKER_OK && c.failure.status != STOKER_OK)
        status = error_copy(err, &c.failure);
    if (status == STOKER_OK) {
        out->size = (extent){c.stream->codecpar->width, c.stream->codecpar->height};
        status = find_orientation(c.stream, &out->orientation, err);
    }
    container_close(&c);
    return status;
}

static stoker_status try_sound(memory_watch *watch, void *out, stoker_error *err)
{
    return read_soundtrack(&watch->file, out, err);
}

static stoker_status read_video(video_reader *r, file_source *file, frame_taker *taker,
                                stoker_error *err)
{
    return run_watching_memory(try_video, r, file, taker, err);
}

static stoker_status read_header(file_source *file, video_frame *out, stoker_error *err)
{
    return run_watching_memory(try_header, out, file, NULL, err);
}

static stoker_status read_sound(file_source *file, sound *out, stoker_error *err)
{
    return run_watching_memory(try_sound, out, file, NULL, err);
}

__attribute__((visibility("default"))) const ffmpeg_module stoker_ffmpeg_module = {
    STOKER_VERSION, start, reader_new, reader_free, read_video, read_header, read_sound};
