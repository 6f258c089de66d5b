/* The pipeline of a sound: decoding, unless it comes as an array, and its steps in order. */
#include "transforms/audio/audio_pipeline.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/half.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "transforms/audio/decode.h"
#include "transforms/audio/segments/segment.h"
#include "transforms/audio/steps/audio_recipe.h"
#include "transforms/pipeline_type.h"

typedef struct audio_pipeline {
    pipeline base;
    audio_recipe recipe;
    const struct audio_pipeline *earlier; /* the one before a user's step; or NULL */
    audio_work work;
    resampler own_resampler; /* for the rate that the field states */
    segment_reader segments;
} audio_pipeline;

static bool takes_audio(const stoker_field *input)
{
    return input->kind == STOKER_KIND_ENCODED_AUDIO;
}

bool has_audio_steps(step_list steps)
{
    for (size_t i = 0; i < steps.count; i++)
        if (step_find(audio_steps, steps.items[i]))
            return true;
    return false;
}

/* ---- Opening ---- */

/* A user's step may have given a field of another kind in between. */
static const audio_pipeline *last_of_audio(const pipeline *p)
{
    while (p && p->type != &audio_pipeline_type)
        p = p->options.after;
    return (const audio_pipeline *)p;
}

/* Whether a user's step has left the padding where it was. */
static bool keeps_frames(const forecast *made, const stoker_field *field)
{
    int axis = time_axis(made);
    return field->ndim > axis && field->shape[axis] == made->field.shape[axis];
}

static forecast forecast_input(const audio_pipeline *p)
{
    const stoker_field *input = &p->base.input;
    if (!p->earlier)
        return (forecast){*input, field_rate(input), .lacks_rate = !takes_audio(input)};
    forecast known = p->earlier->recipe.after;
    known.has_true_lengths &= keeps_frames(&known, input);
    known.field = *input;
    return known;
}

static stoker_status open_audio(pipeline *base, step_list steps, stoker_error *err)
{
    audio_pipeline *p = (audio_pipeline *)base;
    const stoker_field *input = &base->input;
    p->earlier = takes_audio(input) ? NULL : last_of_audio(base->options.after);
    p->recipe.before = forecast_input(p);
    bool has_features = p->recipe.before.has_features;
    if (!takes_audio(input) &&
        ((input->dtype != STOKER_FLOAT32 && input->dtype != STOKER_FLOAT64) ||
         input->ndim < 1 + has_features || input->ndim > 2))
        return FAIL_AT(steps.items[0], err, "this step needs float32 %s, and %s gives %s %s",
                       has_features ? "features with two axes" : "[frames] or [frames, channels]",
                       p->earlier ? "the one before" : "the field", stoker_dtype_name(input->dtype),
                       format_shape(input->shape, input->ndim).text);
    p->recipe.before.field.dtype = STOKER_FLOAT32;
    TRY(audio_recipe_read(&p->recipe, steps, err));
    base->output = p->recipe.after.field;
    p->work.extractor.kernels = best_mel_kernels();
    if (takes_audio(input) && !sound_decoder_version())
        return FAIL(err, STOKER_ERROR_UNSUPPORTED,
                    "field '%s' is audio, and this build lacks libsndfile; install it "
                    "(libsndfile1-dev) and build again",
                    input->name);
    return STOKER_OK;
}

static void close_audio(pipeline *base)
{
    audio_pipeline *p = (audio_pipeline *)base;
    buffer_free(&p->work.sound.store);
    buffer_free(&p->work.stores[0]);
    buffer_free(&p->work.stores[1]);
    resampler_free(&p->work.resampler);
    mel_extractor_free(&p->work.extractor);
    resampler_free(&p->own_resampler);
    segment_reader_free(&p->segments);
}

/* ---- Running ---- */

static int64_t frames_in(const audio_work *w)
{
    return w->has_features ? w->features.frames : w->sound.frames;
}

static stoker_status take_file(audio_pipeline *p, const cell *input, stoker_error *err)
{
    sound *s = &p->work.sound;
    int64_t start = clock_now();
    TRY(input->source ? segment_read(&p->segments, input->source, s, err)
                      : sound_decode((span){input->data, input->bytes}, s, err));
    tally_add(p->base.options.tally, TALLY_DECODE_TIME, clock_now() - start);
    if (field_rate(&p->base.input))
        TRY(resampler_run(&p->own_resampler, s, field_rate(&p->base.input), err));
    p->work.length = s->frames;
    return STOKER_OK;
}

static stoker_status make_room(audio_pipeline *p, const cell *input, stoker_error *err)
{
    audio_work *w = &p->work;
    const forecast *known = &p->recipe.before;
    int axis = time_axis(known);
    int64_t across = input->field->ndim == 2 ? input->shape[!axis] : 1;
    if (known->has_features)
        return audio_work_make_features(w, (features){NULL, across, input->shape[axis], !axis},
                                        err);
    if (across < 1 || across > SOUND_MAX_CHANNELS)
        return FAIL(err, STOKER_ERROR_DATA, "a sound is [frames, channels], and this is %s",
                    format_shape(input->shape, input->field->ndim).text);
    w->sound.channels = (int)across;
    return sound_resize(&w->sound, input->shape[0], err);
}

static stoker_status take_array(audio_pipeline *p, const cell *input, stoker_error *err)
{
    audio_work *w = &p->work;
    TRY(make_room(p, input, err));
    float *to = w->has_features ? w->features.values : sound_samples(&w->sound);
    if (input->field->dtype == STOKER_FLOAT64)
        for (size_t i = 0; i < input->bytes / sizeof(double); i++)
            to[i] = (float)((const double *)input->data)[i];
    else if (input->bytes > 0)
        memcpy(to, input->data, input->bytes);
    const audio_work *before = p->earlier ? &p->earlier->work : NULL;
    w->sound.rate = before ? before->sound.rate : 0;
    w->length = before && frames_in(before) == frames_in(w) ? before->length : frames_in(w);
    return STOKER_OK;
}

static stoker_status give(const audio_work *w, cell *output, stoker_error *err)
{
    const sound *s = &w->sound;
    const float *from = w->has_features ? w->features.values : sound_samples(s);
    if (w->has_features && from == output->data)
        return STOKER_OK;
    TRY(cell_reserve(output,
                     w->has_features ? features_shape(w->features).axes
                                     : (int64_t[STOKER_MAX_DIMS]){s->frames, s->channels},
                     err));
    uint16_t *halves = output->data;
    size_t count = output->bytes / sizeof *halves;
    if (output->field->dtype == STOKER_FLOAT16)
        for (size_t i = 0; i < count; i++)
            halves[i] = float16_from(from[i]);
    else if (output->field->dtype == STOKER_BFLOAT16)
        for (size_t i = 0; i < count; i++)
            halves[i] = bfloat16_from(from[i]);
    else
        memcpy(output->data, from, output->bytes);
    return STOKER_OK;
}

static stoker_status run_audio(pipeline *base, const cell *input, uint64_t seed, cell *output,
                               stoker_error *err)
{
    audio_pipeline *p = (audio_pipeline *)base;
    const audio_recipe *r = &p->recipe;
    audio_work *w = &p->work;
    w->random = (rng){seed};
    w->output = output;
    w->has_features = false;
    w->may_use_output = r->shaping_count == 0;
    TRY((takes_audio(&base->input) ? take_file : take_array)(p, input, err));
    for (size_t i = 0; i < r->count; i++) {
        w->may_use_output = i + 1 >= r->shaping_count;
        TRY(r->steps[i].type->apply(&r->steps[i], w, err));
    }
    return give(w, output, err);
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

/* ---- True lengths ---- */

typedef struct lengths_pipeline {
    pipeline base;
    const audio_work *work;
    char name[];
} lengths_pipeline;

static stoker_status run_lengths(pipeline *base, const cell *input, uint64_t seed, cell *output,
                                 stoker_error *err)
{
    (void)input, (void)seed, (void)err;
    *(int64_t *)output->data = ((lengths_pipeline *)base)->work->length;
    return STOKER_OK;
}

bool wants_true_lengths(const pipeline *p)
{
    const audio_pipeline *audio = last_of_audio(p);
    return audio && audio->recipe.after.wants_true_lengths;
}

const char *true_lengths_obstacle(const pipeline *p, const stoker_field *field)
{
    const forecast *made = &last_of_audio(p)->recipe.after;
    if (!made->has_true_lengths || !keeps_frames(made, field))
        return "your own step changes the number of frames; put it before `fixed_length`";
    if (shape_variable_axes(field->shape, field->ndim) > 0)
        return "its shape still varies; put `mono` or `channel`, `resample` and any `speed` before "
               "`fixed_length`";
    return NULL;
}

stoker_status true_lengths_new(pipeline **out, const pipeline *p, const stoker_field *field,
                               stoker_error *err)
{
    static const pipeline_type type = {.run = run_lengths};
    const audio_pipeline *audio = last_of_audio(p);
    size_t size = strlen(field->name) + sizeof "_lengths";
    lengths_pipeline *made = malloc(sizeof *made + size);
    if (!made)
        return FAIL_MEMORY(err);
    *made = (lengths_pipeline){
        {&type, .input = *field, .output = {sizeof *field, made->name, STOKER_INT64}},
        &audio->work};
    snprintf(made->name, size, "%s_lengths", field->name);
    *out = &made->base;
    return STOKER_OK;
}
