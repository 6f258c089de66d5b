/* The steps that leave one channel. */
#include <inttypes.h>

#include "base/error.h"
#include "transforms/audio/steps/audio_step.h"

static stoker_status predict_one_channel(audio_step *step, forecast *known, const value *item,
                                         stoker_error *err)
{
    (void)step, (void)item, (void)err;
    known->field.ndim = 1;
    known->field.shape[1] = 0;
    return STOKER_OK;
}

static stoker_status apply_mono(const audio_step *step, audio_work *w, stoker_error *err)
{
    (void)step, (void)err;
    sound_mix_to_mono(&w->sound);
    return STOKER_OK;
}

const audio_step_type mono_step = {
    {"mono", "Audio: the mean of the channels. The shape becomes [frames].", (const option[]){{0}}},
    TAKES_SOUND,
    predict_one_channel,
    apply_mono};

static const option channel_options[] = {
    {"number", OPTION_INT, offsetof(audio_step, channel), NULL, "the channel, from 0; or `random`",
     true, .words = "random", .max = SOUND_MAX_CHANNELS - 1},
    {0},
};

static stoker_status apply_channel(const audio_step *step, audio_work *w, stoker_error *err)
{
    int channels = w->sound.channels;
    if (step->channel >= channels)
        return FAIL(err, STOKER_ERROR_DATA,
                    "there is no channel %" PRId64 ": the sound has %d, and they count from 0",
                    step->channel, channels);
    sound_keep_channel(&w->sound, step->channel == OPTION_FIRST_WORD
                                      ? (int)rng_below(&w->random, (uint64_t)channels)
                                      : (int)step->channel);
    return STOKER_OK;
}

const audio_step_type channel_step = {
    {"channel", "Audio: one of the channels. The shape becomes [frames].", channel_options},
    TAKES_SOUND,
    predict_one_channel,
    apply_channel};
