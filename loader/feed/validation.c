#include "loader/feed/validation.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/sizes.h"
#include "loader/order/sampler/balance.h"
#include "loader/schema/batch_shapes.h"
#include "transforms/step_list.h"

/* ---- What training leaves in force ---- */

/* The first one in a list of steps, or in a map of them, that is not also under `meant`. */
static const char *find_random_step(const value *steps, const value *meant)
{
    if (!steps || (meant && meant->type == VALUE_LIST))
        return NULL;
    for (size_t i = 0; i < steps->count; i++) {
        const value *item = steps->items[i];
        const char *found = item->key ? find_random_step(item, value_get(meant, item->key))
                            : step_is_random(item) ? step_name(item)
                                                   : NULL;
        if (found)
            return found;
    }
    return NULL;
}

/* What the block `meant` sets is there on purpose. */
static bool list_leftovers(const setup *data, const stoker_config *config, const value *meant,
                           bool has_own_data, buffer *out)
{
    const settings *s = &data->settings;
    bool is_mix = dataset_extras_of(data->type, &data->dataset).parts != NULL;
    bool draws = config->weights.data || ((s->weights || is_mix) && !settings_weights_are_off(s));
    const struct {
        const char *key, *name; /* the name is NULL where there is nothing to say */
    } suspects[] = {
        {"repeats", s->repeats > 1 ? "repeats" : NULL},
        {"tail", s->tail == TAIL_DROP ? "tail: drop" : NULL},
        {"epoch_steps", s->epoch_steps > 0 ? "epoch_steps" : NULL},
        {"weights", draws ? "weights" : NULL},
        {"split", s->split && has_own_data ? "split" : NULL},
        {"subset", config->training && (s->subset || config->indices.data) ? "subset" : NULL},
        {s->pack ? "pack" : "bucket",
         data->grouping.too_long == LONG_SKIP ? "too_long: skip" : NULL},
        {"transforms", batch_shapes_first_user(&data->stages, SIZED_BY_EPOCH) ? "by_epoch" : NULL},
        {"", find_random_step(s->transforms, value_get(meant, "transforms"))},
        {"", find_random_step(s->batch_transforms, value_get(meant, "batch_transforms"))}};
    for (size_t i = 0; i < COUNT_OF(suspects); i++)
        if (suspects[i].name && !value_get(meant, suspects[i].key) &&
            !buffer_printf(out, "%s`%s`", out->size ? ", " : "", suspects[i].name))
            return false;
    return true;
}

static stoker_status warn_of_leftovers(const setup *s, const stoker_config *config,
                                       bool has_own_data, stoker_error *err)
{
    const value *block = s->settings.validation;
    buffer list = {0};
    bool listed = list_leftovers(s, config, config->training ? block : NULL, has_own_data, &list);
    const char *names = list.size > 0 ? (const char *)list.data : "";
    if (listed && config->training && *names)
        log_message(&s->hooks, STOKER_EVENT_WARNING,
                    "validation still runs with %s, as training does; set what it should use in "
                    "the `validation` block",
                    names);
    else if (listed && !config->training && (*names || block))
        log_message(&s->hooks, STOKER_EVENT_WARNING,
                    "`split.part: validation` changes only which samples are read%s%s; set `part: "
                    "validation` at the top level instead, which applies the `validation` block",
                    *names ? ", so validation runs with " : "", names);
    buffer_free(&list);
    return listed ? STOKER_OK : FAIL_MEMORY(err);
}

/* ---- Shared samples ---- */

static int compare_indices(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* The sampler's members must rise. */
static bool has_member(const sampler *s, int64_t sample)
{
    int64_t low = 0, high = s->order.length - 1;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (sampler_sample(s, middle) < sample)
            low = middle + 1;
        else
            high = middle;
    }
    return sampler_sample(s, low) == sample;
}

/* It tries only some samples, spread over the validation part. */
static bool finds_shared_sample(const sampler *validation, sampler *training)
{
    enum { MOST_TRIED = 4096 };
    int64_t length = validation->order.length, tried = min_i64(length, MOST_TRIED);
    if (training->list)
        qsort(training->list, training->order.length, sizeof(int64_t), compare_indices);
    for (int64_t i = 0; i < tried; i++)
        if (has_member(training, sampler_sample(validation, mul_div(i, length, tried))))
            return true;
    return false;
}

/* A sampler that cannot be opened is reported when its own part is read. */
static bool shares_samples(const setup *s, const stoker_config *config, const settings *training)
{
    setup as_training = *s;
    sampler ours = {0}, theirs = {0};
    as_training.settings = *training;
    if (balance_is_asked(
            training->weights)) /* it would read all labels, and has the same members */
        as_training.settings.weights = NULL;
    bool shares = setup_is_stream(s) ||
                  (sampler_open(&ours, s, config, NULL) == STOKER_OK &&
                   sampler_open(&theirs, &as_training, config->training, NULL) == STOKER_OK &&
                   finds_shared_sample(&ours, &theirs));
    sampler_free(&ours);
    sampler_free(&theirs);
    return shares;
}

/* ---- Classes ---- */

static void compare_classes(const stoker_field *ours, const stoker_field *theirs,
                            const stoker_hooks *hooks)
{
    int64_t same = 0, both = min_i64(ours->class_count, theirs->class_count);
    while (same < both && strcmp(ours->class_names[same], theirs->class_names[same]) == 0)
        same++;
    bool is_one_number = ours->ndim == 0;
    if (same == ours->class_count && (is_one_number || same == theirs->class_count))
        return;
    log_message(hooks, STOKER_EVENT_WARNING,
                "in field '%s', class %" PRId64 " is '%s' in validation and '%s' in training, so "
                "their labels disagree; list the names under `classes` for both",
                ours->name, same, same < ours->class_count ? ours->class_names[same] : "(none)",
                same < theirs->class_count ? theirs->class_names[same] : "(none)");
}

static void compare_fields(const setup *s, const stoker_dataset *training)
{
    const stoker_field *ours = stages_values(&s->stages);
    for (int i = 0; i < s->stages.dataset_fields; i++) {
        stoker_field theirs;
        for (int k = 0; ours[i].class_names && k < training->field_count; k++)
            if (field_read(training->fields, k, NULL, &theirs, NULL) == STOKER_OK &&
                theirs.class_names && strcmp(theirs.name, ours[i].name) == 0)
                compare_classes(&ours[i], &theirs, &s->hooks);
    }
}

/* Training's data need not be on a machine that only validates. */
static stoker_status compare_datasets(const setup *s, const settings *training, bool *differ,
                                      stoker_error *err)
{
    setup other = {.settings = *training,
                   .hooks = {.user = s->hooks.user, .interrupted = s->hooks.interrupted}};
    stoker_status status = setup_open_dataset(&other, err);
    *differ = status != STOKER_OK || setup_fingerprint(&other) != setup_fingerprint(s);
    if (status == STOKER_OK)
        compare_fields(s, &other.dataset);
    if (other.dataset.close)
        other.dataset.close(other.dataset.user);
    return status == STOKER_INTERRUPTED ? status : STOKER_OK;
}

stoker_status validation_warn(const setup *s, const stoker_config *config, stoker_error *err)
{
    const value *part = value_get(s->settings.split, "part");
    if (!config->training)
        return value_is(part, "validation") ? warn_of_leftovers(s, config, false, err) : STOKER_OK;
    settings training;
    bool has_own_data = false;
    TRY(settings_read(config->training->root, &training, err));
    if (s->type && value_get(s->settings.validation, "dataset"))
        TRY(compare_datasets(s, &training, &has_own_data, err));
    if (!has_own_data && shares_samples(s, config, &training))
        log_message(&s->hooks, STOKER_EVENT_WARNING,
                    "validation reads samples that training reads too; give both the same `split` "
                    "at the top level, or give the `validation` block a `dataset` of its own");
    return warn_of_leftovers(s, config, has_own_data, err);
}
