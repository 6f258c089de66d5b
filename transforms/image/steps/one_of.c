/* one_of: applies one of several lists of steps. */
#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"
#include "transforms/image/recipe.h"
#include "transforms/image/steps/common.h"

static const option one_of_options[] = {
    {"choices", OPTION_VALUE, UNREAD(choices), .required = true,
     .help = "a list, in which each choice is a step or a list of steps; [] does nothing"},
    {"weights", OPTION_VALUE, UNREAD(weights),
     .help = "a number for each choice, by which it is drawn; without them, all are as likely"},
    P_OPTION("1"),
    {0},
};

static bool is_same(extent a, extent b)
{
    return a.width == b.width && a.height == b.height;
}

static stoker_status predict_one_of(const image_step *step, extent *size, stoker_error *err)
{
    extent input = *size;
    for (size_t i = 0; i < step->choice_count; i++) {
        extent result = input;
        TRY(recipe_predict_part(&step->choices[i], &result, err));
        bool is_first = i == 0 && step->probability == 1;
        *size = is_first || is_same(*size, result) ? result
                                                   : (extent){STOKER_VARIABLE, STOKER_VARIABLE};
    }
    return STOKER_OK;
}

/* Tries them on a lying and an upright image, with sides that no step's size is likely to have. */
static bool choices_agree_in_size(image_step *step)
{
    const extent probes[] = {{12011, 9007}, {9007, 12011}};
    image_recipe alone = {step, 1};
    stoker_error unused;
    bool agree = true;
    for (int64_t epoch = 0; epoch < INT64_MAX; epoch = recipe_next_change(&alone, epoch)) {
        recipe_set_terms(&alone, (size_terms){epoch, 1009, 1013});
        for (size_t i = 0; i < COUNT_OF(probes); i++) {
            extent size = probes[i];
            agree = agree && predict_one_of(step, &size, &unused) == STOKER_OK && is_known(size);
        }
    }
    recipe_set_terms(&alone, UNSETTLED);
    return agree;
}

static stoker_status read_weights(image_step *step, const value *weights, stoker_error *err)
{
    if (weights && value_list_count(weights) != step->choice_count)
        return FAIL_AT(weights, err, "expected a weight for each of the %zu choices; got %zu",
                       step->choice_count, value_list_count(weights));
    for (size_t i = 0; i < step->choice_count; i++) {
        double *weight = &step->choices[i].weight;
        *weight = 1;
        if (weights)
            TRY(value_to_real(value_list_at(weights, i), 0, 1e15, weight, err));
        step->amount += *weight;
    }
    return step->amount > 0 ? STOKER_OK : FAIL_AT(weights, err, "some weight must be above 0");
}

static stoker_status read_choices(image_step *step, const value *list, stoker_error *err)
{
    if (list->type != VALUE_LIST || list->count == 0)
        return FAIL_AT(list, err,
                       "expected a list of choices, such as [invert, [equalize, invert]]");
    if (!(step->choices = calloc(list->count, sizeof *step->choices)))
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < list->count; i++) {
        const value *item = list->items[i];
        step_list steps = item->type == VALUE_LIST ? (step_list){item, item->items, item->count}
                                                   : (step_list){list, &list->items[i], 1};
        image_recipe *choice = &step->choices[step->choice_count++];
        TRY(recipe_read_part(choice, steps, step->channels, err));
        if (choice->channels != (step->probability < 1 ? step->channels : step->choices->channels))
            return FAIL_AT(item, err,
                           "the number of channels would depend on the draw; give `grayscale` "
                           "three, with num_output_channels: 3");
    }
    step->channels = step->choices->channels;
    return STOKER_OK;
}

static stoker_status configure_one_of(image_step *step, const step_options *options,
                                      stoker_error *err)
{
    TRY(read_choices(step, options->choices, err));
    TRY(read_weights(step, options->weights, err));
    if (!choices_agree_in_size(step))
        step->size = (extent){STOKER_VARIABLE, STOKER_VARIABLE};
    return STOKER_OK;
}

static stoker_status apply_one_of(const image_step *step, workpiece *work, rng *random,
                                  stoker_error *err)
{
    double left = rng_unit(random) * step->amount;
    const image_recipe *chosen = step->choices;
    for (size_t i = 0; i < step->choice_count && left >= 0; i++) {
        if (step->choices[i].weight > 0) /* whatever rounding does to `left` */
            chosen = &step->choices[i];
        left -= step->choices[i].weight;
    }
    return recipe_apply(chosen, work, rng_bits(random), err);
}

const image_step_type one_of_steps[] = {
    {{"one_of", "Applies one of several steps, or lists of steps, at random.", one_of_options,
      .is_random = true},
     apply_one_of,
     configure_one_of,
     predict_one_of},
    {{0}},
};
