#include "loader/order/sampler/balance.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/log.h"
#include "datasets/records/index/text_set.h"
#include "loader/schema/labels.h"

bool balance_is_asked(const value *weights)
{
    return value_is(weights, "balanced") || (weights && weights->type == VALUE_MAP);
}

static stoker_status find_field(const setup *data, const value *weights, int *field,
                                stoker_error *err)
{
    const value *name = value_get(weights, "balanced");
    if (weights->type == VALUE_MAP && (weights->count != 1 || !name || !name->text))
        return FAIL_AT(weights, err, "expected `balanced`, or a field as in {balanced: label}");
    if (labels_find_field(data, name ? name->text : NULL, field, err) == STOKER_OK)
        return STOKER_OK;
    if (!name)
        error_append(err, "; name the field, as in {balanced: label}");
    value_locate(weights, err);
    return STOKER_ERROR_CONFIG;
}

/* Labels may be any integers, and classes are counted from 0. */
static bool number_classes(sampler *s)
{
    text_set seen = {0};
    bool ok = true;
    for (int64_t i = 0; ok && i < s->samples; i++) {
        int64_t label = s->classes[i];
        s->weights[i] = label != UNKNOWN_LABEL;
        ok = (s->classes[i] = text_set_add(&seen, (span){(uint8_t *)&label, sizeof label})) >= 0;
    }
    s->class_count = text_set_count(&seen);
    text_set_free(&seen);
    return ok;
}

static void warn_of_unknown(const sampler *s)
{
    int64_t count = 0, first = 0;
    for (int64_t i = 0; i < s->samples; i++)
        if (s->weights[i] == 0 && count++ == 0)
            first = i;
    if (count > 0)
        log_message(&s->setup->hooks, STOKER_EVENT_WARNING,
                    "`weights: balanced` could not read the labels of %" PRId64
                    " of the samples, and never draws those; the first is sample %" PRId64,
                    count, first);
}

stoker_status balance_open(sampler *s, const value *weights, stoker_error *err)
{
    int field;
    TRY(find_field(s->setup, weights, &field, err));
    s->classes = calloc(s->samples, sizeof *s->classes);
    s->weights = calloc(s->samples, sizeof *s->weights);
    if (!s->classes || !s->weights)
        return FAIL_MEMORY(err);
    TRY(labels_read(s->setup, field, s->classes, err));
    if (!number_classes(s))
        return FAIL_MEMORY(err);
    warn_of_unknown(s);
    return STOKER_OK;
}

int64_t *balance_count_members(const sampler *s)
{
    int64_t *counts = calloc(s->class_count, sizeof *counts);
    for (int64_t k = 0; counts && k < s->order.length; k++)
        counts[s->classes[sampler_sample(s, k)]]++;
    return counts;
}
