#include "transforms/image/recipe.h"

#include <stdlib.h>

#include "base/sizes.h"
#include "transforms/ending.h"
#include "transforms/image/steps/common.h"
#include "transforms/image/steps/foreign_names.h"

/* NULL past the last; `*position` is then counted from there. */
static const image_step_type *type_at(size_t *position)
{
    static const image_step_type *const groups[] = {
        resizing_steps,  cropping_steps,     fitting_steps,   affine_steps, colour_steps,
        policy_steps,    auto_augment_steps, aug_mix_steps,   one_of_steps, erasing_steps,
        detection_steps, mosaic_steps,       distortion_steps};
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        for (const image_step_type *type = groups[i]; type->syntax.name; type++, --*position)
            if (*position == 0)
                return type;
    return NULL;
}

const step_syntax *image_steps(size_t position)
{
    const image_step_type *type = type_at(&position);
    return type ? &type->syntax : ending_steps(position);
}

static stoker_status read_normalize(const ending *end, int channels, float *scale, float *bias,
                                    stoker_error *err)
{
    double mean[RGB] = {0}, std[RGB] = {1, 1, 1};
    if (end->normalize) {
        TRY(read_per_channel(end->mean, channels, -1000, 1000, mean, err));
        TRY(read_per_channel(end->std, channels, 1e-6, 1000, std, err));
    }
    for (int c = 0; c < RGB; c++) {
        if (mean[c] > 1)
            return FAIL_AT(end->mean, err,
                           "pixels are from 0 to 1 here; divide mean and std by 255");
        scale[c] = (float)(1 / (255 * std[c]));
        bias[c] = (float)(-mean[c] / std[c]);
    }
    return STOKER_OK;
}

void recipe_leave_ending(image_recipe *recipe, bool leaves)
{
    const pixel_ending *end = &recipe->ending;
    recipe->format =
        pixel_format_make(leaves ? STOKER_UINT8 : end->dtype, end->channels_first && !leaves,
                          end->channels, end->scale, end->bias);
}

static stoker_status make_format(image_recipe *recipe, const ending *end, stoker_error *err)
{
    stoker_dtype dtype = ending_dtype(end, STOKER_UINT8);
    bool is_float = dtype == STOKER_FLOAT32 || dtype == STOKER_FLOAT16 || dtype == STOKER_BFLOAT16;
    if (!is_float && dtype != STOKER_UINT8)
        return FAIL_AT(end->output, err,
                       "an image comes out as uint8, float32, float16 or bfloat16, not as %s",
                       stoker_dtype_name(dtype));
    if (!is_float && end->normalize)
        return FAIL_AT(end->output, err,
                       "uint8 cannot hold normalized values; use float32, or remove normalize");
    recipe->ending = (pixel_ending){dtype, recipe->channels, end->layout == LAYOUT_CHW, 1};
    TRY(read_normalize(end, recipe->channels, recipe->ending.scale, recipe->ending.bias, err));
    recipe_leave_ending(recipe, false);
    return STOKER_OK;
}

static stoker_status predict_step(const image_step *step, extent *size, stoker_error *err)
{
    return step->type->predict ? step->type->predict(step, size, err) : STOKER_OK;
}

/* A list of steps part of the way through. */
typedef struct reading {
    ending end;
    extent size;
    bool has_random_size;
} reading;

/* With images of one size, a step that cannot take them is a mistake in the config. */
static stoker_status predict_at_open(reading *r, const image_step *step, const value *item,
                                     stoker_error *err)
{
    stoker_error cause;
    if (predict_step(step, &r->size, &cause) != STOKER_OK ||
        (is_known(r->size) && extent_check(r->size, &cause) != STOKER_OK))
        return FAIL_AT(item, err, "%s", cause.message);
    if (step->leaves_size_random || (!is_known(step->size) && !step->sized_by))
        r->has_random_size = true;
    else if (is_known(r->size) || (step->sized_by && !step->schedule.of_shorter_side))
        r->has_random_size = false;
    return STOKER_OK;
}

static bool ends_in_values(const image_recipe *recipe)
{
    return recipe->step_count > 0 && recipe->steps[recipe->step_count - 1].on_values;
}

ending_use recipe_ending_use(const image_recipe *recipe)
{
    if (recipe->ending.dtype == STOKER_UINT8)
        return NO_ENDING;
    return ends_in_values(recipe) ? ENDING_IS_FOLLOWED : ENDING_IS_LAST;
}

static stoker_status read_ending(const image_recipe *recipe, ending *end, const value *item,
                                 stoker_error *err)
{
    TRY(ending_read(end, item, err));
    if (end->normalize == item && ends_in_values(recipe))
        return FAIL_AT(item, err,
                       "random_erasing stands between output and normalize; move it after "
                       "normalize, or before output");
    return STOKER_OK;
}

static void note_traits(image_recipe *recipe, const image_step *step)
{
    recipe->sized_by |= step->sized_by;
    recipe->reflects |= step->padding_mode == PAD_REFLECT;
    if (step->type->blends_places)
        recipe->lost_by = step->type->syntax.name;
    for (size_t i = 0; i < step->choice_count; i++)
        for (size_t k = 0; k < step->choices[i].step_count; k++)
            note_traits(recipe, &step->choices[i].steps[k]);
}

static stoker_status read_step(image_recipe *recipe, reading *r, const value *item,
                               stoker_error *err)
{
    step_options options = {.step = {.probability = 1, .channels = recipe->channels}, .item = item};
    const step_syntax *syntax;
    TRY(refuse_foreign_name(item, err));
    TRY(step_read(item, "image step", image_steps, &syntax, &options, err));
    image_step *step = &recipe->steps[recipe->step_count++];
    *step = options.step;
    step->type = (const image_step_type *)syntax;
    if ((r->end.normalize || r->end.output) && !step->type->apply_to_values)
        return FAIL_AT(item, err, "%s works on 8-bit pixels; move it before %s", step_name(item),
                       r->end.normalize ? "normalize" : "output");
    step->on_values = ending_dtype(&r->end, STOKER_UINT8) != STOKER_UINT8;
    if (step->type->configure)
        TRY(step->type->configure(step, &options, err));
    recipe->channels = step->channels;
    note_traits(recipe, step);
    return predict_at_open(r, step, item, err);
}

static stoker_status begin_recipe(image_recipe *recipe, size_t steps, int channels,
                                  stoker_error *err)
{
    *recipe =
        (image_recipe){.steps = calloc(steps + 1, sizeof *recipe->steps), .channels = channels};
    return recipe->steps ? STOKER_OK : FAIL_MEMORY(err);
}

stoker_status recipe_read_part(image_recipe *recipe, step_list steps, int channels,
                               stoker_error *err)
{
    TRY(begin_recipe(recipe, steps.count, channels, err));
    reading r = {.size = {STOKER_VARIABLE, STOKER_VARIABLE}};
    for (size_t i = 0; i < steps.count; i++) {
        if (is_ending_step(steps.items[i]))
            return FAIL_AT(steps.items[i], err, "%s cannot be a choice; move it after one_of",
                           step_name(steps.items[i]));
        TRY(read_step(recipe, &r, steps.items[i], err));
    }
    return STOKER_OK;
}

stoker_status recipe_read(image_recipe *recipe, step_list steps, int channels, extent *size,
                          stoker_error *err)
{
    TRY(begin_recipe(recipe, steps.count, channels, err));
    reading r = {.size = *size};
    for (size_t i = 0; i < steps.count; i++) {
        const value *item = steps.items[i];
        TRY(is_ending_step(item) ? read_ending(recipe, &r.end, item, err)
                                 : read_step(recipe, &r, item, err));
    }
    recipe->has_random_size = r.has_random_size && !is_known(r.size);
    *size = r.size;
    return make_format(recipe, &r.end, err);
}

void recipe_free(image_recipe *recipe)
{
    for (size_t i = 0; i < recipe->step_count; i++) {
        image_step *step = &recipe->steps[i];
        for (size_t k = 0; k < step->choice_count; k++)
            recipe_free(&step->choices[k]);
        free(step->choices);
        free(step->schedule.sizes);
    }
    free(recipe->steps);
}

void recipe_set_terms(image_recipe *recipe, size_terms terms)
{
    for (image_step *step = recipe->steps; step < recipe->steps + recipe->step_count; step++) {
        step_settle_size(step, terms);
        for (size_t k = 0; k < step->choice_count; k++)
            recipe_set_terms(&step->choices[k], terms);
    }
}

stoker_status recipe_settle(image_recipe *recipe, size_terms terms, extent *size, stoker_error *err)
{
    recipe_set_terms(recipe, terms);
    TRY(recipe_predict_part(recipe, size, err));
    return is_known(*size) ? extent_check(*size, err) : STOKER_OK;
}

int64_t recipe_next_change(const image_recipe *recipe, int64_t epoch)
{
    int64_t next = INT64_MAX;
    for (const image_step *step = recipe->steps; step < recipe->steps + recipe->step_count;
         step++) {
        next = min_i64(next, step_next_change(step, epoch));
        for (size_t k = 0; k < step->choice_count; k++)
            next = min_i64(next, recipe_next_change(&step->choices[k], epoch));
    }
    return next;
}

stoker_status recipe_predict_part(const image_recipe *recipe, extent *size, stoker_error *err)
{
    for (size_t i = 0; i < recipe->step_count; i++)
        TRY(predict_step(&recipe->steps[i], size, err));
    return STOKER_OK;
}

stoker_status recipe_predict(const image_recipe *recipe, extent *size, stoker_error *err)
{
    TRY(recipe_predict_part(recipe, size, err));
    return recipe->has_random_size && !is_known(*size) ? STOKER_OK : extent_check(*size, err);
}

static bool is_drawn(const image_step *step, rng *random)
{
    return step->probability == 1 || rng_unit(random) < step->probability;
}

stoker_status recipe_apply(const image_recipe *recipe, workpiece *work, uint64_t seed,
                           stoker_error *err)
{
    for (size_t i = 0; i < recipe->step_count; i++) {
        const image_step *step = &recipe->steps[i];
        rng random = {derive_seed(seed, i)};
        if (!step->on_values && is_drawn(step, &random))
            TRY(step->type->apply(step, work, &random, err));
    }
    return STOKER_OK;
}

stoker_status recipe_finish(const image_recipe *recipe, workpiece *work, uint64_t seed, void *out,
                            stoker_error *err)
{
    TRY(view_render(&work->view, &recipe->format, out, err));
    raster result = {out, view_size(&work->view), recipe->channels, recipe->format.planes[0].dtype,
                     recipe->ending.channels_first};
    for (size_t i = 0; i < recipe->step_count; i++) {
        const image_step *step = &recipe->steps[i];
        rng random = {derive_seed(seed, i)};
        if (step->on_values && is_drawn(step, &random))
            step->type->apply_to_values(step, result, &random);
    }
    return STOKER_OK;
}
