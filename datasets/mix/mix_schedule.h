/* The names of a mix's sources, and the weights that they have at each point of a run. */
#ifndef STOKER_DATASETS_MIX_MIX_SCHEDULE_H
#define STOKER_DATASETS_MIX_MIX_SCHEDULE_H

#include "base/config/options.h"

enum { MAX_SCHEDULE_ENTRIES = 4096 };

/* Entry 0 holds the sources' own weights, from sample 0 on. */
typedef struct mix_schedule {
    int count, sources;
    int64_t *at;     /* the sample of the run, over all ranks, from which each entry holds */
    double *weights; /* for each entry, one for each source */
} mix_schedule;

/* `list` is the option `schedule`, or NULL. A source that an entry leaves out keeps its weight.
 * Free it after a failure too. */
stoker_status mix_schedule_read(mix_schedule *s, const value *list, const char *const *names,
                                const double *weights, int sources, stoker_error *err);
void mix_schedule_free(mix_schedule *s);

/* The entry that holds for a sample of the run. */
int mix_schedule_entry_at(const mix_schedule *s, int64_t sample);

static inline double *mix_schedule_weights(const mix_schedule *s, int entry)
{
    return s->weights + (size_t)entry * s->sources;
}

#endif
