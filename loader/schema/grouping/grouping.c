#include "loader/schema/grouping/grouping.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "loader/schema/grouping/aspect_grouping.h"

#define MAX_SIZE ((int64_t)1 << 60)

int64_t grouping_size_from_number(const grouping *g, const cell *c)
{
    stoker_dtype dtype = c->field->dtype;
    if (dtype_is_integer(dtype))
        return clamp_i64(dtype_integer_at(dtype, c->data, 0), -1, MAX_SIZE);
    double number = dtype == STOKER_FLOAT32 ? *(float *)c->data : *(double *)c->data;
    return number >= 0 ? llround(fmin(number * (double)g->scale, MAX_SIZE)) : -1;
}

static int64_t length_of(const cell *c)
{
    int axis = 0;
    while (axis + 1 < c->field->ndim && c->field->shape[axis] != STOKER_VARIABLE)
        axis++;
    return c->shape[axis];
}

int64_t grouping_size_of(const grouping *g, const stoker_sample *sample)
{
    const cell *c = &sample->cells[g->value];
    if (sample->is_filtered)
        return SIZE_FILTERED;
    if (g->aspects)
        return aspect_grouping_size(c);
    if (g->summed_count == 0)
        return grouping_is_by_number(g) ? grouping_size_from_number(g, c) : length_of(c);
    int64_t sum = 0;
    for (const summed_field *f = g->summed; f < g->summed + g->summed_count; f++)
        sum += padding_extent(&f->padding, length_of(&sample->cells[f->value]));
    return sum;
}

static int64_t cost_in_pack(const grouping *g, int64_t size)
{
    int64_t cost = size < 0 ? 1 : size + (g->eos >= 0);
    if (cost <= g->capacity)
        return cost;
    return g->too_long == LONG_SKIP ? 0 : g->too_long == LONG_CUT ? g->capacity : cost;
}

int64_t grouping_cost(const grouping *g, int64_t size)
{
    if (size == SIZE_FILTERED)
        return grouping_packs(g) ? 0 : g->capacity + 1;
    if (g->aspects)
        return 1;
    size = min_i64(size, MAX_SIZE);
    return grouping_packs(g) ? cost_in_pack(g, size)
                             : max_i64(padding_extent(&g->padding, max_i64(size, 0)), 1);
}

stoker_status grouping_check_size(const grouping *g, const stoker_sample *sample, int64_t planned,
                                  stoker_error *err)
{
    if (g->aspects)
        return aspect_grouping_check(g, sample, planned, err);
    int64_t size = grouping_size_of(g, sample);
    if (size == SIZE_FILTERED && (planned == size || !grouping_packs(g)))
        return STOKER_OK;
    if (size == SIZE_FILTERED)
        return FAIL(err, STOKER_ERROR_DATA,
                    "it is filtered now, and was not when its row was planned; to filter at "
                    "random, set `job_lanes` to a number");
    if (size < 0)
        return FAIL(err, STOKER_ERROR_DATA, "field '%s' is negative or no number, and so no size",
                    g->field.name);
    if (planned < 0)
        return FAIL(err, STOKER_ERROR_DATA,
                    "its size was not known when the batch was planned; open the loader again");
    if (grouping_packs(g) ? size == planned : grouping_cost(g, size) <= grouping_cost(g, planned))
        return STOKER_OK;
    return FAIL(
        err, STOKER_ERROR_DATA,
        "field '%s' has the size %.15g, and %.15g was planned for; if the data has changed, "
        "delete sizes-* in cache_dir%s",
        g->field.name, (double)size / (double)g->scale, (double)planned / (double)g->scale,
        grouping_is_by_number(g) ? ""
        : grouping_packs(g)
            ? "; if lengths change at random, set `job_lanes` to a number"
            : "; if a step changes lengths at random, bucket `by` a number or set `job_lanes`");
}

uint64_t grouping_fingerprint(const grouping *g)
{
    bool buckets = g->kind == GROUP_BUCKETS;
    int64_t facts[] = {g->kind,
                       g->capacity,
                       g->kind == GROUP_SPLIT ? 0 : g->window,
                       buckets ? g->max_rows : 0,
                       g->sums,
                       max_i64(g->padding.multiple, 1),
                       g->padding.max_length,
                       g->eos >= 0};
    uint64_t print = 0;
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        print = derive_seed(print, facts[i]);
    if (grouping_packs(g) && (g->too_long == LONG_SKIP || g->too_long == LONG_CUT))
        print = derive_seed(print, g->too_long);
    if (g->aspects)
        print =
            aspects_fingerprint(g->aspects, derive_seed(print, 2 * g->leftovers + g->drops_short));
    for (const char *c = g->field.name; *c; c++)
        print = derive_seed(print, (uint8_t)*c);
    return print;
}

stoker_status grouping_fail_empty(const grouping *g, stoker_error *err)
{
    if (grouping_packs(g))
        return FAIL_AT(g->config, err,
                       "there is nothing to pack: field '%s' is always empty or filtered%s",
                       g->field.name, g->too_long == LONG_SKIP ? " or longer than `length`" : "");
    if (g->aspects)
        return FAIL_AT(g->config, err, "%s",
                       g->drops_short
                           ? "`tail: drop` leaves no batch, since no bucket has `batch_size` "
                             "images; lower that, or set `leftovers: merge` or `tail: keep`"
                           : "every sample is filtered");
    return FAIL_AT(g->config, err,
                   "every sample is longer than the whole budget, or is filtered; raise `budget`");
}

stoker_status grouping_fail_long(const grouping *g, int64_t index, const char *name, int64_t size,
                                 stoker_error *err)
{
    double scale = (double)g->scale;
    bool packs = grouping_packs(g);
    stoker_fail(err, STOKER_ERROR_CONFIG,
                "field '%s'%s of sample %" PRId64 "%s%s%s has the size %.15g, and %s is %.15g; "
                "raise `%s` to %.15g",
                g->field.name, g->summed_count ? " with the others" : "", index,
                name[0] ? " (" : "", name, name[0] ? ")" : "", (double)size / scale,
                packs ? "a row" : "the whole budget", (double)g->capacity / scale,
                packs ? "length" : "budget", (double)grouping_cost(g, size) / scale);
    if (packs)
        error_append(err, ", cut long documents with `too_long: cut`");
    else if (!grouping_is_by_number(g))
        error_append(err, ", cut long samples with `collate: {%s: {pad: {max_length: N}}}`",
                     g->field.name);
    error_append(err, ", or leave them out with `too_long: skip`");
    value_locate(g->config, err);
    if (err)
        err->sample = index;
    return STOKER_ERROR_CONFIG;
}
