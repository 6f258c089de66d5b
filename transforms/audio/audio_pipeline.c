/* The pipeline of a sound: decoding, unless a user's step came before, and its steps in order. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "transforms/audio/decode.h"
#include "transforms/audio/resampler.h"
#include "transforms/pipeline_type.h"

enum { MAX_STEPS = 16 };
enum { CROP_START, CROP_CENTER, CROP_RANDOM };

typedef struct audio_step {
    const struct audio_step_type *type;
    int64_t rate;
    int64_t frames;
    double seconds;
    int crop;
} audio_step;

typedef struct audio_pipeline {
    pipeline base;
    audio_step steps[MAX_STEPS];
    size_t step_count;
    int64_t final_rate; /* if that is known on opening; else 0 */
    sound sound;
    resampler resampler, own_resampler; /* the second is for the rate that the field states */
} audio_pipeline;

/* What is known of every sound on opening. */
typedef struct forecast {
    stoker_field *field;
    int64_t rate; /* or 0 */
} forecast;

typedef struct audio_step_type {
    step_syntax syntax; /* first, so that a pointer to it is one to the type */
    /* Checks the options, and takes the forecast through the step. */
    stoker_status (*predict)(const audio_step *step, forecast *known, const value *item,
                             stoker_error *err);
    stoker_status (*apply)(const audio_step *step, audio_pipeline *p, rng *random,
                           stoker_error *err);
} audio_step_type;

/* ---- mono ------------------------------------------------------------------------------------ */

static stoker_status predict_mono(const audio_step *step, forecast *known, const value *item,
                                  stoker_error *err)
{
    (void)step, (void)item, (void)err;
    known->field->ndim = 1;
    known->field->shape[1] = 0;
    return STOKER_OK;
}

static stoker_status apply_mono(const audio_step *step, audio_pipeline *p, rng *random,
                                stoker_error *err)
{
    (void)step, (void)random, (void)err;
    sound_mix_to_mono(&p->sound);
    return STOKER_OK;
}

/* ---- resample -------------------------------------------------------------------------------- */

static const option resample_options[] = {
    {"rate", OPTION_INT, offsetof(audio_step, rate), NULL, "the new rate, in Hz", true, .min = 1,
     .max = SOUND_MAX_RATE},
    {0},
};

static stoker_status predict_resample(const audio_step *step, forecast *known, const value *item,
                                      stoker_error *err)
{
    (void)item, (void)err;
    int64_t *frames = &known->field->shape[0];
    bool is_fixed = known->rate > 0 && *frames != STOKER_VARIABLE;
    *frames = is_fixed ? divide_up(*frames * step->rate, known->rate) : STOKER_VARIABLE;
    known->rate = step->rate;
    return STOKER_OK;
}

static stoker_status apply_resample(const audio_step *step, audio_pipeline *p, rng *random,
                                    stoker_error *err)
{
    (void)random;
    return resampler_run(&p->resampler, &p->sound, (int)step->rate, err);
}

/* ---- fixed_length ---------------------------------------------------------------------------- */

static const option fixed_length_options[] = {
    {"frames", OPTION_INT, offsetof(audio_step, frames), NULL, "the length; or give `seconds`",
     .min = 1, .max = SOUND_MAX_SAMPLES},
    {"seconds", OPTION_REAL, offsetof(audio_step, seconds), NULL,
     "the length, which makes a fixed shape only after `resample`", .min = 0.001, .max = 86400},
    {"crop", OPTION_CHOICE, offsetof(audio_step, crop), "start",
     "the part that is kept: `start`, `center` or `random`", .words = "start|center|random"},
    {0},
};

static int64_t length_at(const audio_step *step, int64_t rate)
{
    return step->frames ? step->frames : max_i64(llround(step->seconds * (double)rate), 1);
}

static stoker_status predict_fixed_length(const audio_step *step, forecast *known,
                                          const value *item, stoker_error *err)
{
    if ((step->frames > 0) == (step->seconds > 0))
        return FAIL_AT(item, err, "fixed_length takes either `frames` or `seconds`");
    known->field->shape[0] =
        step->frames || known->rate > 0 ? length_at(step, known->rate) : STOKER_VARIABLE;
    return STOKER_OK;
}

static stoker_status apply_fixed_length(const audio_step *step, audio_pipeline *p, rng *random,
                                        stoker_error *err)
{
    sound *s = &p->sound;
    uint64_t bits = rng_bits(random);
    int64_t frames = length_at(step, s->rate), excess = max_i64(s->frames - frames, 0);
    int64_t first = step->crop == CROP_RANDOM   ? (int64_t)scale_bits(bits, (uint64_t)excess + 1)
                    : step->crop == CROP_CENTER ? excess / 2
                                                : 0;
    return sound_cut(s, first, frames, err);
}

/* ---- The pipeline ---------------------------------------------------------------------------- */

static const audio_step_type step_types[] = {
    {{"mono", "Audio: the mean of the channels. The shape becomes [frames].",
      (const option[]){{0}}},
     predict_mono,
     apply_mono},
    {{"resample", "Audio: band-limited resampling, as torchaudio's by default.", resample_options},
     predict_resample,
     apply_resample},
    {{"fixed_length", "Audio: crops a longer sound, and pads a shorter one with zeros at its end.",
      fixed_length_options},
     predict_fixed_length,
     apply_fixed_length},
};

static const step_syntax *audio_steps(size_t position)
{
    return position < COUNT_OF(step_types) ? &step_types[position].syntax : NULL;
}

static bool takes_audio(const stoker_field *input)
{
    return input->kind == STOKER_KIND_ENCODED_AUDIO;
}

/* NULL if it gets a file. */
static const audio_pipeline *decoder_of(const audio_pipeline *p)
{
    return takes_audio(&p->base.input) ? NULL : (const audio_pipeline *)p->base.options.after;
}

static stoker_status read_steps(audio_pipeline *p, step_list steps, stoker_error *err)
{
    if (steps.count > MAX_STEPS)
        return FAIL_AT(steps.written, err, "more than the limit of %d steps", MAX_STEPS);
    forecast known = {&p->base.output,
                      decoder_of(p) ? decoder_of(p)->final_rate : field_rate(&p->base.input)};
    for (; p->step_count < steps.count; p->step_count++) {
        const value *item = steps.items[p->step_count];
        audio_step *step = &p->steps[p->step_count];
        const step_syntax *syntax;
        TRY(step_read(item, "audio step", audio_steps, &syntax, step, err));
        step->type = (const audio_step_type *)syntax;
        TRY(step->type->predict(step, &known, item, err));
        if (p->base.output.shape[0] > SOUND_MAX_SAMPLES)
            return FAIL_AT(item, err, "gives more than the limit of %d frames", SOUND_MAX_SAMPLES);
    }
    p->final_rate = known.rate;
    return STOKER_OK;
}

static stoker_status open_audio(pipeline *base, step_list steps, stoker_error *err)
{
    base->output.kind = STOKER_KIND_AUDIO;
    base->output.dtype = STOKER_FLOAT32;
    base->output.flags = 0;
    if (takes_audio(&base->input)) {
        base->output.ndim = 2;
        base->output.shape[0] = base->output.shape[1] = STOKER_VARIABLE;
    } else if (base->input.dtype != STOKER_FLOAT32 || base->input.ndim < 1 ||
               base->input.ndim > 2) {
        return FAIL_AT(steps.items[0], err,
                       "this step needs float32 [frames] or [frames, channels], and the one before "
                       "gives %s %s",
                       stoker_dtype_name(base->input.dtype),
                       format_shape(base->input.shape, base->input.ndim).text);
    }
    TRY(read_steps((audio_pipeline *)base, steps, err));
    if (!sound_decoder_version())
        return FAIL(err, STOKER_ERROR_UNSUPPORTED,
                    "field '%s' is audio, and this build lacks libsndfile; install it "
                    "(libsndfile1-dev) and build again",
                    base->input.name);
    return STOKER_OK;
}

static void close_audio(pipeline *base)
{
    audio_pipeline *p = (audio_pipeline *)base;
    buffer_free(&p->sound.store);
    resampler_free(&p->resampler);
    resampler_free(&p->own_resampler);
}

static stoker_status take_decoded(audio_pipeline *p, const cell *input, stoker_error *err)
{
    enum { MAX_CHANNELS = 1024 };
    sound *s = &p->sound;
    int64_t channels = input->field->ndim == 2 ? input->shape[1] : 1;
    if (channels < 1 || channels > MAX_CHANNELS)
        return FAIL(err, STOKER_ERROR_DATA, "a sound is [frames, channels], and this is %s",
                    format_shape(input->shape, input->field->ndim).text);
    s->channels = (int)channels;
    s->rate = decoder_of(p)->sound.rate;
    TRY(sound_resize(s, input->shape[0], err));
    if (input->bytes > 0)
        memcpy(s->store.data, input->data, input->bytes);
    return STOKER_OK;
}

static stoker_status run_audio(pipeline *base, const cell *input, uint64_t seed, cell *output,
                               stoker_error *err)
{
    audio_pipeline *p = (audio_pipeline *)base;
    sound *s = &p->sound;
    rng random = {seed};
    int64_t start = clock_now();
    TRY(decoder_of(p) ? take_decoded(p, input, err)
                      : sound_decode((span){input->data, input->bytes}, s, err));
    tally_add(p->base.options.tally, TALLY_DECODE_TIME, clock_now() - start);
    if (field_rate(&base->input))
        TRY(resampler_run(&p->own_resampler, s, field_rate(&base->input), err));
    for (const audio_step *step = p->steps; step < p->steps + p->step_count; step++)
        TRY(step->type->apply(step, p, &random, err));
    TRY(cell_reserve(output, (int64_t[STOKER_MAX_DIMS]){s->frames, s->channels}, err));
    memcpy(output->data, s->store.data, s->store.size);
    return STOKER_OK;
}

static bool describe_build(buffer *out)
{
    const char *version = sound_decoder_version();
    return buffer_printf(out, "audio: %s\n", version ? version : "none (needs libsndfile)");
}

const pipeline_type audio_pipeline_type = {
    .size = sizeof(audio_pipeline),
    .takes = takes_audio,
    .open = open_audio,
    .close = close_audio,
    .run = run_audio,
    .steps = audio_steps,
    .describe_build = describe_build,
};
