/* The steps that change the number of frames. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "transforms/audio/steps/audio_step.h"

enum { CROP_START, CROP_CENTER, CROP_RANDOM };
enum { THOUSAND = 1000 };

stoker_status forecast_need_rate(const forecast *known, const value *item, stoker_error *err)
{
    if (!known->lacks_rate)
        return STOKER_OK;
    return FAIL_AT(item, err,
                   "field '%s' is an array, which has no sample rate; state it first, as in "
                   "`resample: {from: 44100, rate: 16000}`",
                   known->field.name);
}

static stoker_status resample(audio_work *w, int rate, stoker_error *err)
{
    w->length = divide_up(w->length * rate, w->sound.rate);
    return resampler_run(&w->resampler, &w->sound, rate, err);
}

/* ---- resample -------------------------------------------------------------------------------- */

static const option resample_options[] = {
    {"rate", OPTION_INT, offsetof(audio_step, resample.rate), NULL, "the new rate, in Hz", true,
     .min = 1, .max = SOUND_MAX_RATE},
    {"from", OPTION_INT, offsetof(audio_step, resample.from), NULL,
     "the rate of a sound that comes as an array, or that your own step has resampled", .min = 1,
     .max = SOUND_MAX_RATE},
    {0},
};

static stoker_status predict_resample(audio_step *step, forecast *known, const value *item,
                                      stoker_error *err)
{
    if (!step->resample.from)
        TRY(forecast_need_rate(known, item, err));
    int64_t from = step->resample.from ? step->resample.from : known->rate;
    int64_t *frames = &known->field.shape[0];
    bool is_fixed = from > 0 && *frames != STOKER_VARIABLE;
    *frames = is_fixed ? divide_up(*frames * step->resample.rate, from) : STOKER_VARIABLE;
    known->rate = step->resample.rate;
    known->lacks_rate = false;
    return STOKER_OK;
}

static stoker_status apply_resample(const audio_step *step, audio_work *w, stoker_error *err)
{
    if (step->resample.from)
        w->sound.rate = (int)step->resample.from;
    return resample(w, (int)step->resample.rate, err);
}

const audio_step_type resample_step = {
    {"resample", "Audio: band-limited resampling, as torchaudio's by default.", resample_options},
    TAKES_SOUND,
    predict_resample,
    apply_resample};

/* ---- speed ----------------------------------------------------------------------------------- */

static const option speed_options[] = {
    {"factors", OPTION_VALUE, offsetof(audio_step, speed.written), "[0.9, 1.0, 1.1]",
     "one is drawn for each sample; each is from 0.1 to 10, and counts to three decimals"},
    {0},
};

static stoker_status predict_speed(audio_step *step, forecast *known, const value *item,
                                   stoker_error *err)
{
    static const int usual[] = {900, 1000, 1100};
    const value *written = step->speed.written;
    size_t count = written ? value_list_count(written) : COUNT_OF(usual);
    if (count < 1 || count > MAX_SPEEDS)
        return FAIL_AT(item, err, "expected 1 to %d factors", MAX_SPEEDS);
    step->speed.count = (int)count;
    memcpy(step->speed.thousandths, usual, sizeof usual);
    for (size_t i = 0; written && i < count; i++) {
        double factor;
        TRY(value_to_real(value_list_at(written, i), 0.1, 10, &factor, err));
        step->speed.thousandths[i] = (int)lround(factor * THOUSAND);
    }
    known->field.shape[0] = STOKER_VARIABLE;
    return STOKER_OK;
}

static stoker_status apply_speed(const audio_step *step, audio_work *w, stoker_error *err)
{
    const int *speeds = step->speed.thousandths;
    int rate = w->sound.rate, speed = speeds[rng_below(&w->random, (uint64_t)step->speed.count)];
    for (int i = 0; w->output->is_measured && i < step->speed.count; i++)
        speed = speeds[i] < speed ? speeds[i] : speed;
    w->sound.rate = speed;
    TRY(resample(w, THOUSAND, err));
    w->sound.rate = rate;
    return STOKER_OK;
}

const audio_step_type speed_step = {
    {"speed",
     "Audio: plays the sound faster or slower, which also moves its pitch, as Kaldi's and "
     "torchaudio's speed perturbation do.",
     speed_options, .is_random = true},
    TAKES_SOUND,
    predict_speed,
    apply_speed};

/* ---- fixed_length ---------------------------------------------------------------------------- */

static const option fixed_length_options[] = {
    {"frames", OPTION_INT, offsetof(audio_step, fixed.frames), NULL,
     "the length; or give `seconds`", .min = 1, .max = SOUND_MAX_SAMPLES},
    {"seconds", OPTION_REAL, offsetof(audio_step, fixed.seconds), NULL,
     "the length, which makes a fixed shape only after `resample`", .min = 0.001, .max = 86400},
    {"crop", OPTION_CHOICE, offsetof(audio_step, fixed.crop), "start",
     "the part that is kept: `start`, `center` or `random`", .words = "start|center|random"},
    {"lengths", OPTION_BOOL, offsetof(audio_step, fixed.gives_lengths), "false",
     "adds NAME_lengths to the batch, with how many frames of each row are no padding"},
    {0},
};

static int64_t length_at(const audio_step *step, int64_t rate)
{
    return step->fixed.frames ? step->fixed.frames
                              : max_i64(llround(step->fixed.seconds * (double)rate), 1);
}

static stoker_status predict_fixed_length(audio_step *step, forecast *known, const value *item,
                                          stoker_error *err)
{
    if ((step->fixed.frames > 0) == (step->fixed.seconds > 0))
        return FAIL_AT(item, err, "fixed_length takes either `frames` or `seconds`");
    if (known->has_features && !step->fixed.frames)
        return FAIL_AT(item, err,
                       "features are cut to `frames`; or move this step before `log_mel`");
    if (!step->fixed.frames)
        TRY(forecast_need_rate(known, item, err));
    known->field.shape[time_axis(known)] =
        step->fixed.frames || known->rate > 0 ? length_at(step, known->rate) : STOKER_VARIABLE;
    known->wants_true_lengths |= step->fixed.gives_lengths;
    known->has_true_lengths |= step->fixed.gives_lengths;
    return STOKER_OK;
}

static stoker_status cut_features(audio_work *w, int64_t first, int64_t frames, stoker_error *err)
{
    features old = w->features;
    int64_t kept = min_i64(old.frames - first, frames);
    TRY(audio_work_make_features(w, (features){NULL, old.mels, frames, old.frames_first}, err));
    int64_t rows = old.frames_first ? 1 : old.mels, run = old.frames_first ? kept * old.mels : kept;
    for (int64_t row = 0; row < rows; row++)
        memcpy(feature_at(w->features, row, 0), feature_at(old, row, first),
               (size_t)run * sizeof(float));
    features_fill(w->features, 0, old.mels, kept, frames - kept, 0);
    return STOKER_OK;
}

static stoker_status apply_fixed_length(const audio_step *step, audio_work *w, stoker_error *err)
{
    uint64_t bits = rng_bits(&w->random);
    int64_t frames = length_at(step, w->sound.rate);
    int64_t excess = max_i64((w->has_features ? w->features.frames : w->sound.frames) - frames, 0);
    int64_t first = step->fixed.crop == CROP_RANDOM
                        ? (int64_t)scale_bits(bits, (uint64_t)excess + 1)
                    : step->fixed.crop == CROP_CENTER ? excess / 2
                                                      : 0;
    w->length = clamp_i64(w->length - first, 0, frames);
    return w->has_features ? cut_features(w, first, frames, err)
                           : sound_cut(&w->sound, first, frames, err);
}

const audio_step_type fixed_length_step = {
    {"fixed_length",
     "Audio: crops a longer sound or its features, and pads a shorter one with zeros at its end.",
     fixed_length_options},
    TAKES_EITHER,
    predict_fixed_length,
    apply_fixed_length};
