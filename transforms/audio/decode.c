#include "transforms/audio/decode.h"

#include "base/error.h"

#ifndef HAVE_SNDFILE

const char *sound_decoder_version(void)
{
    return NULL;
}

stoker_status sound_decode(span file, sound *out, stoker_error *err)
{
    (void)file;
    (void)out;
    return FAIL(err, STOKER_ERROR_UNSUPPORTED, "this build lacks libsndfile");
}

stoker_status sound_decode_segment(file_source *source, int64_t start, const sound_part *part,
                                   sound *out, stoker_error *err)
{
    (void)source, (void)start, (void)part;
    return sound_decode((span){0}, out, err);
}

#else

#include <inttypes.h>

#include "base/sizes.h"
#include "transforms/audio/format_names.h"
#include "transforms/audio/virtual_file.h"
#include "transforms/video/ffmpeg.h"

/* A header's count of frames may be unknown or false, so memory grows with what is decoded. */
enum { SAMPLES_AT_ONCE = 1 << 20 };
enum { OPUS_SETTLING_SECONDS = 1 };

const char *sound_decoder_version(void)
{
    return sf_version_string();
}

/* Appends up to `wanted` frames. */
static stoker_status read_frames(SNDFILE *decoder, int64_t wanted, sound *out, stoker_error *err)
{
    for (int64_t asked = 0, got = 0; got == asked && wanted > 0; wanted -= got) {
        int64_t done = out->frames;
        asked = min_i64(wanted, SAMPLES_AT_ONCE / out->channels);
        TRY(sound_resize(out, done + asked, err));
        got = max_i64(sf_readf_float(decoder, sound_samples(out) + done * out->channels, asked), 0);
        if (sf_error(decoder) != SF_ERR_NO_ERROR)
            return FAIL(err, STOKER_ERROR_DATA, "the sound file is truncated or damaged: %s",
                        sf_strerror(decoder));
        TRY(sound_resize(out, done + got, err));
    }
    return STOKER_OK;
}

/* The first part with frames sets the rate and the channels. */
static stoker_status adopt_format(const SF_INFO *info, sound *out, stoker_error *err)
{
    if (info->samplerate < 1 || info->samplerate > SOUND_MAX_RATE)
        return FAIL(err, STOKER_ERROR_DATA, "the sample rate of %d Hz is past the limit of %d",
                    info->samplerate, SOUND_MAX_RATE);
    if (out->frames > 0 && info->samplerate != out->rate)
        return FAIL(err, STOKER_ERROR_DATA, "the sample rate changes from %d to %d Hz", out->rate,
                    info->samplerate);
    if (out->frames > 0 && info->channels != out->channels)
        return FAIL(err, STOKER_ERROR_DATA, "the number of channels changes from %d to %d",
                    out->channels, info->channels);
    out->channels = info->channels;
    out->rate = info->samplerate;
    return sound_resize(out, out->frames, err);
}

static stoker_status append_sound(SNDFILE *decoder, const SF_INFO *info, sound *out,
                                  stoker_error *err)
{
    TRY(adopt_format(info, out, err));
    int64_t before = out->frames;
    bool known = info->frames != SF_COUNT_MAX;
    if (known && info->frames > SOUND_MAX_SAMPLES / out->channels)
        return sound_resize(out, info->frames, err);
    TRY(read_frames(decoder, info->frames, out, err));
    if (known && out->frames - before < info->frames)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the sound file is truncated: it has %" PRId64 " of %" PRId64 " frames",
                    out->frames - before, (int64_t)info->frames);
    return STOKER_OK;
}

static stoker_status explain_refusal(span bytes, stoker_error *err)
{
    if (errno == ENOMEM)
        return FAIL_MEMORY(err);
    const char *name = foreign_sound_format(bytes);
    if (name)
        return FAIL(err, STOKER_ERROR_DATA,
                    "cannot decode the sound file: it is %s, which libsndfile does not read; "
                    "convert it to FLAC or WAV",
                    name);
    /* Here libsndfile would say that the file does not exist. */
    if (bytes.size > 0 && bytes.data[0] == 0xff && sf_error(NULL) != SF_ERR_UNRECOGNISED_FORMAT)
        return FAIL(err, STOKER_ERROR_DATA,
                    "cannot decode the sound file: its MPEG frames are too few, or damaged");
    return FAIL(err, STOKER_ERROR_DATA, "cannot decode the sound file: %s", sf_strerror(NULL));
}

static stoker_status decode_part(void *out, const sound_part *part, size_t *reached,
                                 stoker_error *err)
{
    file_source source = source_of_bytes(part->bytes);
    virtual_file file = {&source, 0, part, err};
    SF_INFO info = {0};
    SNDFILE *decoder = virtual_file_open(&file, &info);
    if (!decoder)
        return explain_refusal(part->bytes, err);
    if (part->frames > 0)
        info.frames = part->frames;
    stoker_status status = append_sound(decoder, &info, out, err);
    *reached = (size_t)file.at;
    sf_close(decoder);
    return status;
}

stoker_status sound_decode(span file, sound *out, stoker_error *err)
{
    if (file.size == 0)
        return FAIL(err, STOKER_ERROR_DATA, "the sound file is empty");
    if (ffmpeg_takes_sound(file)) {
        file_source whole = source_of_bytes(file);
        return ffmpeg_decode_sound(&whole, foreign_sound_format(file), out, err);
    }
    out->frames = 0;
    return sound_parts_read(file, decode_part, out, err);
}

/* ---- Segments ---- */

/* Where to begin, so that the decoder is in the same state at `first` as after all that is before.
 */
static int64_t frame_to_seek(const SF_INFO *info, const sound_part *part, int64_t first)
{
    if (!info->seekable || part->cannot_seek)
        return 0;
    bool remembers = (info->format & SF_FORMAT_SUBMASK) == SF_FORMAT_OPUS;
    return max_i64(first - (remembers ? OPUS_SETTLING_SECONDS * (int64_t)info->samplerate : 0), 0);
}

static stoker_status read_exactly(SNDFILE *decoder, int64_t count, sound *out, stoker_error *err)
{
    out->frames = 0;
    TRY(read_frames(decoder, count, out, err));
    return out->frames == count ? sound_resize(out, count, err)
                                : FAIL(err, STOKER_ERROR_DATA, "the sound file is truncated");
}

static stoker_status read_segment(SNDFILE *decoder, const SF_INFO *info, const virtual_file *file,
                                  sound *out, stoker_error *err)
{
    out->frames = 0;
    TRY(adopt_format(info, out, err));
    frame_range wanted = frames_of_segment(file->source, info->samplerate);
    int64_t count = min_i64(wanted.count, info->frames - wanted.first);
    if (count <= 0)
        return STOKER_OK;
    int64_t at = frame_to_seek(info, file->part, wanted.first);
    if (info->frames == SF_COUNT_MAX || (at > 0 && sf_seek(decoder, at, SEEK_SET) != at))
        return FAIL(err, STOKER_ERROR_DATA, "cannot seek in the sound file");
    int64_t bytes = mul_div((uint64_t)(wanted.first + count - at), file->part->bytes.size,
                            (uint64_t)info->frames);
    file->source->will_stream(file->source, file->start + file->at + bytes + bytes / 8);
    for (; at < wanted.first; at += out->frames)
        TRY(read_exactly(decoder, min_i64(wanted.first - at, SAMPLES_AT_ONCE / out->channels), out,
                         err));
    return read_exactly(decoder, count, out, err);
}

stoker_status sound_decode_segment(file_source *source, int64_t start, const sound_part *part,
                                   sound *out, stoker_error *err)
{
    stoker_error read_failure;
    virtual_file file = {source, start, part, &read_failure};
    SF_INFO info = {0};
    SNDFILE *decoder = virtual_file_open(&file, &info);
    stoker_status status =
        decoder ? read_segment(decoder, &info, &file, out, err) : explain_refusal((span){0}, err);
    if (decoder)
        sf_close(decoder);
    buffer_free(&file.window);
    source->will_stream(source, 0);
    return file.status == STOKER_OK ? status : error_copy(err, &read_failure);
}

#endif
