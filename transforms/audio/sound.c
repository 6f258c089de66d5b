#include "transforms/audio/sound.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"

stoker_status sound_resize(sound *s, int64_t frames, stoker_error *err)
{
    if (frames > SOUND_MAX_SAMPLES / s->channels)
        return FAIL(err, STOKER_ERROR_DATA, "the sound takes more than the limit of %s as float32",
                    format_bytes(SOUND_MAX_SAMPLES * (int64_t)sizeof(float)).text);
    size_t bytes = (size_t)(frames * s->channels) * sizeof(float);
    if (!buffer_reserve(&s->store, bytes))
        return FAIL_MEMORY(err);
    s->store.size = bytes;
    s->frames = frames;
    return STOKER_OK;
}

/* Through a block of its own, since the vectoriser does not write where it reads. */
static void mix_pairs(float *samples, int64_t frames)
{
    float block[256];
    for (int64_t done = 0, count; done < frames; done += count) {
        count = min_i64(frames - done, COUNT_OF(block));
        for (int64_t i = 0; i < count; i++)
            block[i] = (samples[2 * (done + i)] + samples[2 * (done + i) + 1]) / 2;
        memcpy(samples + done, block, (size_t)count * sizeof *block);
    }
}

static void mix(float *samples, int64_t frames, int channels)
{
    for (int64_t i = 0; i < frames; i++) {
        float sum = 0;
        for (int c = 0; c < channels; c++)
            sum += samples[i * channels + c];
        samples[i] = sum / (float)channels;
    }
}

void sound_mix_to_mono(sound *s)
{
    if (s->channels == 2)
        mix_pairs(sound_samples(s), s->frames);
    else if (s->channels > 2)
        mix(sound_samples(s), s->frames, s->channels);
    s->channels = 1;
    s->store.size = (size_t)s->frames * sizeof(float);
}

void sound_keep_channel(sound *s, int channel)
{
    float *samples = sound_samples(s);
    for (int64_t i = 0; s->channels > 1 && i < s->frames; i++)
        samples[i] = samples[i * s->channels + channel];
    s->channels = 1;
    s->store.size = (size_t)s->frames * sizeof(float);
}

stoker_status sound_cut(sound *s, int64_t first, int64_t frames, stoker_error *err)
{
    size_t frame_bytes = (size_t)s->channels * sizeof(float);
    size_t kept = (size_t)min_i64(s->frames - first, frames) * frame_bytes;
    if (first > 0)
        memmove(s->store.data, s->store.data + (size_t)first * frame_bytes, kept);
    TRY(sound_resize(s, frames, err));
    memset(s->store.data + kept, 0, s->store.size - kept);
    return STOKER_OK;
}

frame_range frames_of_segment(const file_source *source, int rate)
{
    const double beyond_any_sound = 0x1p60;
    return (frame_range){llround(fmin(source->offset * rate, beyond_any_sound)),
                         llround(fmin(source->duration * rate, beyond_any_sound))};
}
