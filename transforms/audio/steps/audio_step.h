/* What a step for sound, or for its features, implements. */
#ifndef STOKER_TRANSFORMS_AUDIO_STEPS_AUDIO_STEP_H
#define STOKER_TRANSFORMS_AUDIO_STEPS_AUDIO_STEP_H

#include "base/random.h"
#include "base/sample.h"
#include "transforms/audio/features/log_mel.h"
#include "transforms/audio/resampler.h"
#include "transforms/step_list.h"

enum { MAX_SPEEDS = 64 };
enum { MELS_FIRST, FRAMES_FIRST };

/* The value in hand: a sound, until a step makes features of it. */
typedef struct audio_work {
    sound sound;
    features features;
    bool has_features;
    int64_t length; /* how many of its frames are no padding */

    rng random;
    cell *output;
    bool may_use_output; /* features may lie there, since their shape and dtype will not change */
    buffer stores[2];    /* or else in these by turns */
    int turn;
    resampler resampler;
    mel_extractor extractor;
} audio_work;

/* Makes `w->features` room of this size. The features before stay readable. */
stoker_status audio_work_make_features(audio_work *w, features size, stoker_error *err);

/* What is known of every value on opening. */
typedef struct forecast {
    stoker_field field;
    int64_t rate;    /* or 0 */
    bool lacks_rate; /* no sample has one either, since it came as an array */
    bool has_features;
    int layout;              /* of features */
    bool wants_true_lengths; /* in the batch */
    bool has_true_lengths;   /* no user's step has changed the number of frames since */
} forecast;

static inline int time_axis(const forecast *known)
{
    return known->has_features && known->layout == MELS_FIRST;
}

typedef struct audio_step {
    const struct audio_step_type *type;
    union {
        int64_t channel;
        struct {
            int64_t rate, from;
        } resample;
        struct {
            const value *written;
            int count, thousandths[MAX_SPEEDS];
        } speed;
        struct {
            int64_t frames;
            double seconds;
            int crop;
            bool gives_lengths;
        } fixed;
        struct {
            mel_options options;
            int layout;
        } mel;
        struct {
            int64_t freq_masks, freq_width, time_masks, time_width;
            double time_share, p;
            const char *written_fill;
            float fill; /* NaN for the mean */
            int layout;
        } masks;
        struct {
            int64_t count; /* 1, or the mels */
            float mean[MAX_MELS], std[MAX_MELS];
        } normalize;
    };
} audio_step;

typedef enum step_input { TAKES_SOUND, TAKES_FEATURES, TAKES_EITHER } step_input;

typedef struct audio_step_type {
    step_syntax syntax; /* first, so that a pointer to it is one to the type */
    step_input takes;
    /* Checks and completes the options, and takes the forecast through the step. */
    stoker_status (*predict)(audio_step *step, forecast *known, const value *item,
                             stoker_error *err);
    stoker_status (*apply)(const audio_step *step, audio_work *w, stoker_error *err);
} audio_step_type;

extern const audio_step_type mono_step, channel_step;                      /* channels.c */
extern const audio_step_type resample_step, speed_step, fixed_length_step; /* timing.c */
extern const audio_step_type log_mel_step, normalize_features_step;        /* spectra.c */
extern const audio_step_type spec_augment_step;                            /* masking.c */

/* Fails for a sound that came as an array, and has no rate. */
stoker_status forecast_need_rate(const forecast *known, const value *item, stoker_error *err);

/* The key of an item's options, if they are a map and have it; else NULL. */
static inline const value *step_key(const value *item, const char *key)
{
    return item->type == VALUE_MAP ? value_get(item->items[0], key) : NULL;
}

#endif
