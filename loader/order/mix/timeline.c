#include "loader/order/mix/timeline.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "datasets/index/shard_search.h"
#include "datasets/mix/mix_schedule.h"

static void count_turns(phase *p, int64_t draws, int64_t *turns)
{
    int64_t unused;
    if (draws > 0)
        mixture_at(&p->mixture, draws - 1, &unused);
    for (int k = 0; k < p->mixture.count; k++)
        turns[k] = p->before[k] + (draws > 0 ? p->mixture.taken[k] : 0);
}

static stoker_status open_mixture(mixture *m, const dataset_extras *mix, int entry,
                                  stoker_error *err)
{
    if (entry == 0)
        return mixture_open(m, mix->parts, mix->part_count, err);
    const double *weights = mix_schedule_weights(mix->schedule, entry);
    mix_part *parts = calloc(mix->part_count, sizeof *parts);
    if (!parts)
        return FAIL_MEMORY(err);
    for (int k = 0; k < mix->part_count; k++)
        parts[k].weight = weights[mix->parts[k].source] * mix->parts[k].share;
    stoker_status status = mixture_open(m, parts, mix->part_count, err);
    if (status != STOKER_OK)
        error_prefix(err, "schedule[%d]", entry - 1);
    free(parts);
    return status;
}

static stoker_status add_phase(timeline *t, const dataset_extras *mix, int entry, int64_t start,
                               stoker_error *err)
{
    phase *p = &t->phases[t->count];
    t->starts[t->count++] = start;
    if (!(p->before = calloc(mix->part_count, sizeof *p->before)))
        return FAIL_MEMORY(err);
    if (t->count > 1)
        count_turns(p - 1, start - t->starts[t->count - 2], p->before);
    return open_mixture(&p->mixture, mix, entry, err);
}

stoker_status timeline_open(timeline *t, const dataset_extras *mix, int64_t copies, int64_t first,
                            stoker_error *err)
{
    const mix_schedule *s = mix->schedule;
    *t = (timeline){0, calloc(s->count, sizeof *t->starts), calloc(s->count, sizeof *t->phases)};
    if (!t->starts || !t->phases)
        return FAIL_MEMORY(err);
    for (int entry = 0; entry < s->count; entry++) {
        int64_t start = max_i64(divide_up(s->at[entry], copies + 1), first);
        if (entry + 1 == s->count || divide_up(s->at[entry + 1], copies + 1) > start)
            TRY(add_phase(t, mix, entry, start, err));
    }
    return STOKER_OK;
}

void timeline_free(timeline *t)
{
    for (int i = 0; i < t->count; i++) {
        mixture_free(&t->phases[i].mixture);
        free(t->phases[i].before);
    }
    free(t->starts);
    free(t->phases);
    *t = (timeline){0};
}

int timeline_at(timeline *t, int64_t draw, int64_t *turns_before)
{
    size_t i = shard_search(t->starts, t->count, draw);
    int source = mixture_at(&t->phases[i].mixture, draw - t->starts[i], turns_before);
    *turns_before += t->phases[i].before[source];
    return source;
}

void timeline_turns(timeline *t, int64_t draw, int64_t *turns)
{
    size_t i = shard_search(t->starts, t->count, draw);
    count_turns(&t->phases[i], draw - t->starts[i], turns);
}

const mixture *timeline_mixture(const timeline *t, int64_t draw)
{
    return &t->phases[shard_search(t->starts, t->count, draw)].mixture;
}

bool timeline_ever_draws(const timeline *t, int source)
{
    for (int i = 0; i < t->count; i++)
        if (t->phases[i].mixture.weights[source] > 0)
            return true;
    return false;
}

uint64_t timeline_fingerprint(const timeline *t)
{
    uint64_t print = 0;
    for (int i = 0; i < t->count; i++)
        for (int k = 0; k < t->phases[i].mixture.count; k++)
            print = derive_seed(print + t->starts[i], t->phases[i].mixture.weights[k]);
    return print;
}
