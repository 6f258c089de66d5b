/* Decoded sound, in memory that is kept from sample to sample. */
#ifndef STOKER_TRANSFORMS_AUDIO_SOUND_H
#define STOKER_TRANSFORMS_AUDIO_SOUND_H

#include "base/file_source.h"

enum { SOUND_MAX_RATE = 1000000, SOUND_MAX_CHANNELS = 1024, SOUND_MAX_SAMPLES = 1 << 29 };

typedef struct sound {
    int64_t frames;
    int channels;
    int rate;
    buffer store; /* of floats, with a frame's channels side by side */
} sound;

static inline float *sound_samples(const sound *s)
{
    return (float *)(void *)s->store.data;
}

/* Sets the number of frames. It keeps the old ones, and leaves new ones uninitialised. */
stoker_status sound_resize(sound *s, int64_t frames, stoker_error *err);

/* Replaces each frame by the mean of its channels. */
void sound_mix_to_mono(sound *s);

void sound_keep_channel(sound *s, int channel);

/* Keeps `frames` frames from `first` on, with zeros for those past the end. */
stoker_status sound_cut(sound *s, int64_t first, int64_t frames, stoker_error *err);

typedef struct frame_range {
    int64_t first, count;
} frame_range;

/* The offset and the duration are each rounded to the nearest frame. */
frame_range frames_of_segment(const file_source *source, int rate);

#endif
