/* Which source of a mix has each draw of a run, under a schedule of weights. The values are part of
 * the order format. */
#ifndef STOKER_LOADER_ORDER_MIX_TIMELINE_H
#define STOKER_LOADER_ORDER_MIX_TIMELINE_H

#include "loader/order/mix/mixture.h"

/* A stretch with one set of weights. */
typedef struct phase {
    mixture mixture;
    int64_t *before; /* each source's turns in earlier phases */
} phase;

typedef struct timeline {
    int count;
    int64_t *starts; /* each phase's first draw */
    phase *phases;
} timeline;

/* It begins at the draw `first`, and counts turns from there. A draw takes `copies` + 1 samples of
 * the run. Free it after a failure too. */
stoker_status timeline_open(timeline *t, const dataset_extras *mix, int64_t copies, int64_t first,
                            stoker_error *err);
void timeline_free(timeline *t);

/* The source of a draw, and how many turns it has had before. */
int timeline_at(timeline *t, int64_t draw, int64_t *turns_before);

/* Writes the turns that each source has had before a draw. */
void timeline_turns(timeline *t, int64_t draw, int64_t *turns);

/* The weights that hold at a draw. */
const mixture *timeline_mixture(const timeline *t, int64_t draw);

bool timeline_ever_draws(const timeline *t, int source);

/* Of all weights, and of where they change. */
uint64_t timeline_fingerprint(const timeline *t);

#endif
