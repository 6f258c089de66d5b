/* Which source of a mix stands at each position, so that after any p positions every source has had
 * less than one more or fewer than p times its share. The values are part of the order format.
 *
 * Those bounds give each of a source's turns a first and a last position. Of the turns that may be
 * taken, the one that is due soonest goes first; on a tie, the earlier source's. */
#ifndef STOKER_LOADER_ORDER_MIX_MIXTURE_H
#define STOKER_LOADER_ORDER_MIX_MIXTURE_H

#include "datasets/dataset_type.h"

typedef struct turn_queue {
    struct turn *turns; /* a heap */
    int count;
} turn_queue;

typedef struct mixture {
    int count;
    uint64_t *weights, total; /* whole numbers in lowest terms */
    int *by_weight, active;   /* the sources that have a weight, the lightest first */
    int64_t position;         /* the next */
    int64_t *taken;           /* by each source, before that */
    turn_queue early, ready;
    int last; /* the source at position - 1, or -1 if that is not known */
} mixture;

#define MIXTURE_MAX_POSITION (INT64_MAX / 2)

/* Free it after a failure too. */
stoker_status mixture_open(mixture *m, const mix_part *parts, int count, stoker_error *err);
void mixture_free(mixture *m);

/* The source at a position, and how many turns it has had before. A jump costs at most
 * 1 / (the smallest share) steps however far it goes, and far less where few sources are rare. */
int mixture_at(mixture *m, int64_t position, int64_t *turns_before);

/* The source that some random bits pick, by weight. */
int mixture_pick(const mixture *m, uint64_t bits);

#endif
