#include "transforms/audio/steps/audio_recipe.h"

#include "base/error.h"
#include "base/sizes.h"
#include "transforms/ending.h"

static const audio_step_type *const types[] = {
    &mono_step,         &channel_step, &resample_step,     &speed_step,
    &fixed_length_step, &log_mel_step, &spec_augment_step,
};

const step_syntax *audio_steps(size_t position)
{
    return position < COUNT_OF(types) ? &types[position]->syntax : NULL;
}

static stoker_status read_output(audio_recipe *r, const ending *end, bool is_last,
                                 stoker_error *err)
{
    stoker_dtype dtype = ending_dtype(end, STOKER_FLOAT32);
    if (!is_last)
        return FAIL_AT(end->output, err, "`output` must be the last step");
    if (step_key(end->output, "layout"))
        return FAIL_AT(end->output, err, "the layout of features is an option of `log_mel`");
    if (dtype != STOKER_FLOAT32 && dtype != STOKER_FLOAT16 && dtype != STOKER_BFLOAT16)
        return FAIL_AT(end->output, err, "set dtype to float32, float16 or bfloat16");
    r->after.field.dtype = dtype;
    if (dtype != STOKER_FLOAT32)
        r->shaping_count = r->count + 1;
    return STOKER_OK;
}

static stoker_status check_input(const audio_step *step, const forecast *known, const value *item,
                                 stoker_error *err)
{
    if (step->type->takes == TAKES_SOUND && known->has_features)
        return FAIL_AT(item, err, "%s takes a sound; move it before `log_mel`", step_name(item));
    if (step->type->takes == TAKES_FEATURES && !known->has_features)
        return FAIL_AT(item, err, "%s takes features; put `log_mel` before it", step_name(item));
    return STOKER_OK;
}

static stoker_status add_step(audio_recipe *r, const value *item, stoker_error *err)
{
    audio_step *step = &r->steps[r->count++];
    const step_syntax *syntax = &normalize_features_step.syntax;
    if (!is_ending_step(item))
        TRY(step_read(item, "audio step", audio_steps, &syntax, step, err));
    step->type = (const audio_step_type *)syntax;
    TRY(check_input(step, &r->after, item, err));
    TRY(step->type->predict(step, &r->after, item, err));
    if (r->after.field.shape[time_axis(&r->after)] > SOUND_MAX_SAMPLES)
        return FAIL_AT(item, err, "gives more than the limit of %d frames", SOUND_MAX_SAMPLES);
    if (step->type == &log_mel_step || step->type == &fixed_length_step)
        r->shaping_count = r->count;
    return STOKER_OK;
}

/* An array is taken for features if they are masked before any step has treated it as a sound. */
static stoker_status recognise_features(forecast *known, step_list steps, stoker_error *err)
{
    for (size_t i = 0; known->field.kind != STOKER_KIND_ENCODED_AUDIO && i < steps.count; i++) {
        const value *item = steps.items[i];
        const audio_step_type *type = (const audio_step_type *)step_find(audio_steps, item);
        if (type && (type->takes == TAKES_SOUND || known->field.ndim != 2))
            break;
        if (type != &spec_augment_step)
            continue;
        audio_step step = {0};
        TRY(step_read(item, "audio step", audio_steps, &(const step_syntax *){0}, &step, err));
        if (!step_key(item, "layout") && !known->has_features)
            return FAIL_AT(item, err,
                           "say which axis of field '%s' is which, with `layout: mels_first` or "
                           "`layout: frames_first`",
                           known->field.name);
        known->layout = step_key(item, "layout") ? step.masks.layout : known->layout;
        known->has_features = true;
        break;
    }
    return STOKER_OK;
}

stoker_status audio_recipe_read(audio_recipe *r, step_list steps, stoker_error *err)
{
    if (steps.count > MAX_AUDIO_STEPS)
        return FAIL_AT(steps.written, err, "more than the limit of %d steps", MAX_AUDIO_STEPS);
    TRY(recognise_features(&r->before, steps, err));
    r->after = r->before;
    if (r->before.field.kind == STOKER_KIND_ENCODED_AUDIO) {
        r->after.field.dtype = STOKER_FLOAT32;
        r->after.field.ndim = 2;
        r->after.field.shape[0] = r->after.field.shape[1] = STOKER_VARIABLE;
    }
    for (size_t i = 0; i < steps.count; i++) {
        const value *item = steps.items[i];
        ending end = {0};
        if (is_ending_step(item))
            TRY(ending_read(&end, item, err));
        TRY(end.output ? read_output(r, &end, i + 1 == steps.count, err) : add_step(r, item, err));
        if (step_key(item, "from") && r->before.field.kind == STOKER_KIND_ENCODED_AUDIO)
            return FAIL_AT(step_key(item, "from"), err, "a file tells its own rate; remove this");
    }
    r->after.field.kind = r->after.has_features ? STOKER_KIND_ARRAY : STOKER_KIND_AUDIO;
    r->after.field.flags = 0;
    return STOKER_OK;
}
