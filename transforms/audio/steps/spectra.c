/* Making features of a sound, and normalizing them. */
#include <inttypes.h>

#include "base/error.h"
#include "base/sizes.h"
#include "transforms/audio/steps/audio_step.h"
#include "transforms/ending.h"

stoker_status audio_work_make_features(audio_work *w, features size, stoker_error *err)
{
    if (size.mels > 0 && size.frames > SOUND_MAX_SAMPLES / size.mels)
        return FAIL(err, STOKER_ERROR_DATA, "the features take more than the limit of %s",
                    format_bytes(SOUND_MAX_SAMPLES * (int64_t)sizeof(float)).text);
    w->features = size;
    w->has_features = true;
    if (w->may_use_output) {
        TRY(cell_reserve(w->output, features_shape(size).axes, err));
        w->features.values = w->output->data;
        return STOKER_OK;
    }
    buffer *store = &w->stores[w->turn ^= 1];
    if (!buffer_reserve(store, (size_t)(size.mels * size.frames) * sizeof(float)))
        return FAIL_MEMORY(err);
    w->features.values = (float *)(void *)store->data;
    return STOKER_OK;
}

/* ---- log_mel --------------------------------------------------------------------------------- */

#define AT(member) offsetof(audio_step, mel.options.member)

enum { FIRST_OF_KALDI = 3 };

static const option log_mel_options[] = {
    {"preset", OPTION_CHOICE, AT(preset), "whisper",
     "`whisper` gives Whisper's features, and `kaldi` gives Kaldi's fbank without dither",
     .words = "whisper|kaldi"},
    {"mels", OPTION_INT, AT(mels), "80", "the number of filters; Whisper large-v3 takes 128",
     .min = 1, .max = MAX_MELS},
    {"layout", OPTION_CHOICE, offsetof(audio_step, mel.layout), NULL,
     "`mels_first`, which is Whisper's default, or `frames_first`, which is Kaldi's",
     .words = "mels_first|frames_first"},
    {"frame_ms", OPTION_REAL, AT(frame_ms), "25", "Kaldi: the length of a frame, in milliseconds",
     .min = 1, .max = 1000},
    {"hop_ms", OPTION_REAL, AT(hop_ms), "10", "Kaldi: the time from one frame to the next",
     .min = 1, .max = 1000},
    {"snip_edges", OPTION_BOOL, AT(snip_edges), "true",
     "Kaldi: gives only the frames that lie wholly in the sound; otherwise its ends are mirrored"},
    {"window", OPTION_CHOICE, AT(window), "povey", "Kaldi: `povey`, `hanning` or `hamming`",
     .words = "povey|hanning|hamming"},
    {"low_hz", OPTION_REAL, AT(low_hz), "20", "Kaldi: where the lowest filter begins",
     .max = SOUND_MAX_RATE},
    {"high_hz", OPTION_REAL, AT(high_hz), "0",
     "Kaldi: where the highest filter ends; 0 or less counts down from half the rate",
     .min = -SOUND_MAX_RATE, .max = SOUND_MAX_RATE},
    {"scale", OPTION_REAL, AT(scale), "32768",
     "Kaldi: what the samples are first multiplied by; 1 leaves them from -1 to 1, as Lhotse does",
     .min = 1e-6, .max = 1e10},
    {0},
};

static stoker_status check_known_rate(const mel_options *o, int rate, const value *item,
                                      stoker_error *err)
{
    if (mel_options_check(o, rate, err) == STOKER_OK)
        return STOKER_OK;
    stoker_error why = *err;
    return FAIL_AT(item, err, "%s", why.message);
}

static stoker_status predict_log_mel(audio_step *step, forecast *known, const value *item,
                                     stoker_error *err)
{
    const mel_options *o = &step->mel.options;
    bool is_whisper = o->preset == PRESET_WHISPER;
    for (const option *row = log_mel_options + FIRST_OF_KALDI; is_whisper && row->name; row++)
        if (step_key(item, row->name))
            return FAIL_AT(step_key(item, row->name), err, "this is only for `preset: kaldi`");
    TRY(forecast_need_rate(known, item, err));
    if (known->rate > 0)
        TRY(check_known_rate(o, (int)known->rate, item, err));
    if (!step_key(item, "layout"))
        step->mel.layout = is_whisper ? MELS_FIRST : FRAMES_FIRST;
    int64_t samples = known->field.shape[0];
    bool is_fixed = samples != STOKER_VARIABLE && (is_whisper || known->rate > 0);
    known->has_features = true;
    known->layout = step->mel.layout;
    known->field.ndim = 2;
    known->field.shape[!time_axis(known)] = o->mels;
    known->field.shape[time_axis(known)] =
        is_fixed ? framing_count(o, framing_of(o, (int)known->rate), samples) : STOKER_VARIABLE;
    return STOKER_OK;
}

static stoker_status apply_log_mel(const audio_step *step, audio_work *w, stoker_error *err)
{
    const mel_options *o = &step->mel.options;
    const sound *s = &w->sound;
    if (s->channels > 1)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the sound has %d channels; put `mono` or `channel: 0` before `log_mel`",
                    s->channels);
    TRY(mel_extractor_prepare(&w->extractor, o, s->rate, err));
    framing f = w->extractor.plan->frames;
    int64_t frames = framing_count(o, f, s->frames);
    /* Whisper's attention mask counts each frame whose middle lies in the sound. */
    w->length = o->preset == PRESET_WHISPER ? min_i64(divide_up(w->length, f.hop), frames)
                                            : framing_count(o, f, w->length);
    TRY(audio_work_make_features(
        w, (features){NULL, o->mels, frames, step->mel.layout == FRAMES_FIRST}, err));
    return mel_extractor_run(&w->extractor, s, w->features, err);
}

const audio_step_type log_mel_step = {
    {"log_mel", "Audio: the log-mel features of a mono sound, as float32.", log_mel_options},
    TAKES_SOUND,
    predict_log_mel,
    apply_log_mel};

/* ---- normalize ------------------------------------------------------------------------------- */

static stoker_status read_per_mel(const value *list, int64_t count, double least, float *out,
                                  stoker_error *err)
{
    size_t given = value_list_count(list);
    if (given != 1 && (int64_t)given != count)
        return count > 1
                   ? FAIL_AT(list, err,
                             "expected one number, or one for each of the %" PRId64 " mels", count)
                   : FAIL_AT(list, err, "expected one number");
    for (int64_t i = 0; i < count; i++) {
        double number;
        TRY(value_to_real(value_list_at(list, given > 1 ? (size_t)i : 0), least, 1e30, &number,
                          err));
        out[i] = (float)number;
    }
    return STOKER_OK;
}

static stoker_status predict_normalize(audio_step *step, forecast *known, const value *item,
                                       stoker_error *err)
{
    ending end = {0};
    TRY(ending_read(&end, item, err));
    int64_t mels = known->has_features ? known->field.shape[!time_axis(known)] : 1;
    int64_t count = step->normalize.count = mels >= 1 && mels <= MAX_MELS ? mels : 1;
    TRY(read_per_mel(end.mean, count, -1e30, step->normalize.mean, err));
    return read_per_mel(end.std, count, 1e-30, step->normalize.std, err);
}

static void normalize_run(float *values, int64_t count, float mean, float std)
{
    for (int64_t i = 0; i < count; i++)
        values[i] = (values[i] - mean) / std;
}

static stoker_status apply_normalize(const audio_step *step, audio_work *w, stoker_error *err)
{
    (void)err;
    const float *mean = step->normalize.mean, *std = step->normalize.std;
    features f = w->features;
    if (!w->has_features)
        normalize_run(sound_samples(&w->sound), w->sound.frames * w->sound.channels, *mean, *std);
    else if (step->normalize.count == 1)
        normalize_run(f.values, f.mels * f.frames, *mean, *std);
    else if (!f.frames_first)
        for (int64_t mel = 0; mel < f.mels; mel++)
            normalize_run(feature_at(f, mel, 0), f.frames, mean[mel], std[mel]);
    else
        for (float *x = f.values; x < f.values + f.mels * f.frames; x += f.mels)
            for (int64_t mel = 0; mel < f.mels; mel++)
                x[mel] = (x[mel] - mean[mel]) / std[mel];
    return STOKER_OK;
}

/* Its name and options are those of transforms/ending.c. */
const audio_step_type normalize_features_step = {
    {"normalize"}, TAKES_EITHER, predict_normalize, apply_normalize};
