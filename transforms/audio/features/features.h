/* Features of sound, in memory that is not theirs. */
#ifndef STOKER_TRANSFORMS_AUDIO_FEATURES_FEATURES_H
#define STOKER_TRANSFORMS_AUDIO_FEATURES_FEATURES_H

#include "stoker.h"

typedef struct features {
    float *values;
    int64_t mels, frames;
    bool frames_first; /* [frames, mels], and otherwise [mels, frames] */
} features;

typedef struct feature_shape {
    int64_t axes[STOKER_MAX_DIMS];
} feature_shape;

static inline feature_shape features_shape(features f)
{
    return f.frames_first ? (feature_shape){{f.frames, f.mels}}
                          : (feature_shape){{f.mels, f.frames}};
}

static inline float *feature_at(features f, int64_t mel, int64_t frame)
{
    return f.values + (f.frames_first ? frame * f.mels + mel : mel * f.frames + frame);
}

/* Sets a block of `mels` by `frames`, from that mel and that frame on, to one number. */
static inline void features_fill(features f, int64_t mel, int64_t mels, int64_t frame,
                                 int64_t frames, float number)
{
    int64_t rows = f.frames_first ? frames : mels, width = f.frames_first ? mels : frames;
    for (int64_t row = 0; row < rows; row++) {
        float *to = feature_at(f, mel, frame) + row * (f.frames_first ? f.mels : f.frames);
        for (int64_t i = 0; i < width; i++)
            to[i] = number;
    }
}

#endif
