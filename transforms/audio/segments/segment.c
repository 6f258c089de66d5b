#include "transforms/audio/segments/segment.h"

#include <math.h>
#include <string.h>

#include "base/sizes.h"
#include "transforms/audio/audio_pipeline.h"
#include "transforms/audio/decode.h"
#include "transforms/audio/format_names.h"
#include "transforms/audio/parts/formats.h"
#include "transforms/video/ffmpeg.h"

/* Manifests round their times, and decoders differ in what they trim. */
#define SECONDS_OF_GRACE 0.5

enum { SMALL_FILE_BYTES = 2 * SOURCE_HEAD_BYTES, KEPT_ROOM_BYTES = 16 << 20 };

/* `out` has the sound from frame `origin` on. */
static stoker_status keep_segment(const file_source *source, int64_t origin, sound *out,
                                  stoker_error *err)
{
    frame_range wanted = frames_of_segment(source, out->rate);
    int64_t first = min_i64(wanted.first - origin, out->frames);
    return sound_cut(out, first, min_i64(wanted.count, out->frames - first), err);
}

static stoker_status read_by_map(segment_reader *r, const sound_map *map, file_source *source,
                                 sound *out, stoker_error *err)
{
    frame_range wanted = frames_of_segment(source, map->mpeg.rate);
    int64_t origin;
    TRY(mpeg_map_cut(&map->mpeg, source, map->start, wanted.first, wanted.count, &r->room, &origin,
                     err));
    TRY(sound_decode((span){r->room.data, r->room.size}, out, err));
    return keep_segment(source, origin, out, err);
}

static stoker_status read_all(segment_reader *r, file_source *source, sound *out, stoker_error *err)
{
    span file;
    TRY(source_read_all(source, &r->room, &file, err));
    TRY(sound_decode(file, out, err));
    return keep_segment(source, 0, out, err);
}

static stoker_status decode(segment_reader *r, file_source *source, sound *out, stoker_error *err)
{
    uint8_t start[64];
    span head = {start, (size_t)min_i64(sizeof start, source->size)};
    TRY(source->read(source, 0, start, head.size, err));
    if (ffmpeg_takes_sound(head))
        return ffmpeg_decode_sound(source, foreign_sound_format(head), out, err);
    const sound_map *map;
    TRY(sound_maps_find(&r->maps, source, &r->room, &map, err));
    stoker_status status = STOKER_ERROR_DATA;
    if (map->how == BY_SEEKING)
        status = sound_decode_segment(source, map->start, &map->part, out, err);
    else if (map->how == BY_MPEG_MAP)
        status = read_by_map(r, map, source, out, err);
    /* A whole decoding either manages, or names the true cause. */
    return status == STOKER_ERROR_DATA ? read_all(r, source, out, err) : status;
}

static stoker_status check_length(const file_source *source, const sound *s, stoker_error *err)
{
    double seconds = (double)s->frames / s->rate;
    if (s->frames == 0 && source->offset > 0 && frames_of_segment(source, s->rate).count > 0)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the segment begins at %.10g s, and the sound ends before that; times must be "
                    "in seconds",
                    source->offset);
    if (isfinite(source->duration) && seconds < source->duration - SECONDS_OF_GRACE)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the segment lasts from %.10g to %.10g s, and the sound ends at %.3f s",
                    source->offset, source->offset + source->duration, source->offset + seconds);
    return STOKER_OK;
}

stoker_status segment_read(segment_reader *r, file_source *source, sound *out, stoker_error *err)
{
    file_source held;
    if (source->size < SMALL_FILE_BYTES) {
        span file;
        TRY(source_read_all(source, &r->small_file, &file, err));
        held = source_of_bytes(file);
        held.offset = source->offset;
        held.duration = source->duration;
        source = &held;
    }
    stoker_status status = decode(r, source, out, err);
    if (r->room.capacity > KEPT_ROOM_BYTES)
        buffer_free(&r->room);
    return status == STOKER_OK ? check_length(source, out, err) : status;
}

void segment_reader_free(segment_reader *r)
{
    sound_maps_free(&r->maps);
    buffer_free(&r->small_file);
    buffer_free(&r->room);
}

/* ---- As a file ---- */

static stoker_status write_wav(const sound *s, cell *c, stoker_error *err)
{
    enum { HEADER_SIZE = 44, FORMAT_SIZE = 16, FLOATS = 3 };
    uint64_t frame = (uint64_t)s->channels * sizeof(float), size = s->store.size;
    const uint64_t numbers[][3] = {/* where, how many bytes, and what */
                                   {4, 4, size + HEADER_SIZE - 8},
                                   {16, 4, FORMAT_SIZE},
                                   {20, 2, FLOATS},
                                   {22, 2, (uint64_t)s->channels},
                                   {24, 4, (uint64_t)s->rate},
                                   {28, 4, frame * (uint64_t)s->rate},
                                   {32, 2, frame},
                                   {34, 2, 8 * sizeof(float)},
                                   {40, 4, size}};
    TRY(cell_reserve(c, (int64_t[STOKER_MAX_DIMS]){(int64_t)size + HEADER_SIZE}, err));
    uint8_t *file = c->data;
    memcpy(file, "RIFF    WAVEfmt                     data    ", HEADER_SIZE);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        write_number(file + numbers[i][0], numbers[i][1], LITTLE, numbers[i][2]);
    memcpy(file + HEADER_SIZE, s->store.data, size);
    c->source = NULL;
    return STOKER_OK;
}

stoker_status segment_make_file(cell *c, stoker_error *err)
{
    segment_reader r = {0};
    sound s = {0};
    stoker_status status = segment_read(&r, c->source, &s, err);
    if (status == STOKER_OK)
        status = write_wav(&s, c, err);
    buffer_free(&s.store);
    segment_reader_free(&r);
    return status;
}
