#include "datasets/mix/mix_schedule.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "datasets/index/shard_search.h"

typedef struct entry {
    int64_t at;
    const value *weights;
} entry;

static const option entry_table[] = {
    {"at", OPTION_INT, offsetof(entry, at), NULL,
     "the sample of the run, over all ranks, from which the weights hold", true, .max = 0x1p60},
    {"weights", OPTION_VALUE, offsetof(entry, weights), NULL,
     "a weight for each source's name, such as {web: 1, code: 3}", true},
    {0}};

static stoker_status read_weights(const value *map, const char *const *names, int sources,
                                  double *weights, stoker_error *err)
{
    if (map->type != VALUE_MAP || map->count == 0)
        return FAIL_AT(map, err, "expected a map of sources' names, such as {%s: 1}", names[0]);
    for (size_t i = 0; i < map->count; i++) {
        const value *item = map->items[i];
        int k = 0;
        while (k < sources && strcmp(names[k], item->key) != 0)
            k++;
        if (k == sources)
            return fail_unknown(item, "source", item->key, names, sources, err);
        TRY(value_to_real(item, 0, 1e18, &weights[k], err));
    }
    for (int k = 0; k < sources; k++)
        if (weights[k] > 0)
            return STOKER_OK;
    return FAIL_AT(map, err, "all weights are 0, so nothing can be drawn");
}

static stoker_status add_entry(mix_schedule *s, const value *v, const char *const *names,
                               stoker_error *err)
{
    entry e = {0};
    double *weights = mix_schedule_weights(s, s->count);
    TRY(options_read(entry_table, v, &e, err));
    if (s->count > 1 && e.at <= s->at[s->count - 1])
        return FAIL_AT(value_get(v, "at"), err,
                       "%" PRId64 " does not come after %" PRId64 "; list the entries in order",
                       e.at, s->at[s->count - 1]);
    memcpy(weights, weights - s->sources, s->sources * sizeof *weights);
    s->at[s->count++] = e.at;
    return read_weights(e.weights, names, s->sources, weights, err);
}

stoker_status mix_schedule_read(mix_schedule *s, const value *list, const char *const *names,
                                const double *weights, int sources, stoker_error *err)
{
    size_t entries = list ? list->count : 0;
    *s = (mix_schedule){1, sources};
    if (list && list->type != VALUE_LIST)
        return FAIL_AT(list, err, "expected a list such as [{at: 1000000, weights: {%s: 2}}]",
                       names[0]);
    if (entries > MAX_SCHEDULE_ENTRIES)
        return FAIL_AT(list, err, "a schedule has at most %d entries", MAX_SCHEDULE_ENTRIES);
    s->at = calloc(entries + 1, sizeof *s->at);
    s->weights = calloc(entries + 1, sources * sizeof *weights);
    if (!s->at || !s->weights)
        return FAIL_MEMORY(err);
    memcpy(s->weights, weights, sources * sizeof *weights);
    for (size_t i = 0; i < entries; i++)
        TRY(add_entry(s, list->items[i], names, err));
    return STOKER_OK;
}

void mix_schedule_free(mix_schedule *s)
{
    free(s->at);
    free(s->weights);
}

int mix_schedule_entry_at(const mix_schedule *s, int64_t sample)
{
    return (int)shard_search(s->at, s->count, sample);
}
