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

#else

#include <inttypes.h>
#include <sndfile.h>
#include <string.h>

#include "base/sizes.h"
#include "transforms/audio/format_names.h"
#include "transforms/audio/parts/parts.h"

/* A header's count of frames may be unknown or false, so memory grows with what is decoded. */
enum { SAMPLES_AT_ONCE = 1 << 20 };

typedef struct memory_file {
    const sound_part *part;
    sf_count_t size, at;
} memory_file;

static sf_count_t memory_length(void *user)
{
    return ((memory_file *)user)->size;
}

static sf_count_t memory_tell(void *user)
{
    return ((memory_file *)user)->at;
}

static sf_count_t memory_seek(sf_count_t offset, int whence, void *user)
{
    memory_file *f = user;
    sf_count_t from = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? f->at : f->size, to;
    if (!checked_add(from, offset, &to) || to < 0)
        return -1;
    return f->at = to;
}

/* Of `size` bytes that lie at `from` in the file, copies those that a read of `count` covers. */
static sf_count_t copy_overlap(const memory_file *f, uint8_t *data, sf_count_t count,
                               const uint8_t *bytes, size_t from, size_t size)
{
    sf_count_t start = max_i64(f->at, (sf_count_t)from);
    sf_count_t overlap = min_i64(f->at + count, (sf_count_t)(from + size)) - start;
    if (overlap > 0)
        memcpy(data + (start - f->at), bytes + (start - (sf_count_t)from), (size_t)overlap);
    return max_i64(overlap, 0);
}

static sf_count_t memory_read(void *data, sf_count_t count, void *user)
{
    memory_file *f = user;
    const sound_part *p = f->part;
    count = min_i64(count, f->size - f->at);
    if (count <= 0)
        return 0;
    sf_count_t copied = copy_overlap(f, data, count, p->bytes.data, 0, p->bytes.size);
    if (copied < count)
        memset((uint8_t *)data + copied, 0, (size_t)(count - copied));
    if (f->at < (sf_count_t)(p->patch.at + p->patch.size))
        copy_overlap(f, data, count, p->patch.bytes, p->patch.at, p->patch.size);
    f->at += count;
    return count;
}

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
    memory_file file = {part, (sf_count_t)(part->bytes.size + part->zeros)};
    SF_VIRTUAL_IO io = {memory_length, memory_seek, memory_read, NULL, memory_tell};
    SF_INFO info = {0};
    errno = 0;
    SNDFILE *decoder = sf_open_virtual(&io, SFM_READ, &info, &file);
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
    out->frames = 0;
    return sound_parts_read(file, decode_part, out, err);
}

#endif
