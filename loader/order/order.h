/* Which sample stands at each position, as a pure function. The values are part of the order
 * format: changing any of them needs a new ORDER_VERSION, with the old one kept.
 *
 * A pass takes each member of the dataset, or of its subset, once. A position at or past `length`
 * lies in a later pass. */
#ifndef STOKER_LOADER_ORDER_ORDER_H
#define STOKER_LOADER_ORDER_ORDER_H

#include "base/random.h"
#include "loader/order/split.h"
#include "stoker.h"

/* Version 2 adds lanes, and mixes that changed. States without those still say 1. */
enum { ORDER_VERSION = 2 };

/* One branch of the seed for each use of it. */
enum {
    SEED_ORDER = 1,
    SEED_SAMPLES,
    SEED_STAND_INS,
    SEED_WORKERS,
    SEED_LANES,
    SEED_SOURCES,
    SEED_GROUPS,
    SEED_PARTNERS
};

/* Holds no pointers, so that it can travel in a ticket. */
typedef struct order {
    uint64_t seed;
    int64_t length;      /* members */
    int64_t start, step; /* member k is the sample start + k * step, of the split's part if any */
    int64_t block;       /* shuffle runs of this many members; 0 for single ones */
    uint64_t shuffle;
    int64_t copies; /* further positions that each member drawn takes; the pass is no longer */
    split split;
} order;

/* Positions at even distances. */
typedef struct positions {
    int64_t pass, first, stride, count;
} positions;

/* The members at `count` positions from `position` on, were there no copies. */
void order_members(const order *o, int64_t pass, int64_t position, int64_t count, int64_t *out);

/* The position that, without copies, would hold this one's member. */
int64_t order_original(const order *o, int64_t position);

void order_members_at(const order *o, positions p, int64_t *out);

static inline int64_t order_sample(const order *o, int64_t member)
{
    int64_t k = o->start + member * o->step;
    return o->split.held_out ? split_sample(&o->split, k) : k;
}

/* Random bits of one position, for one of the uses above. */
uint64_t order_bits(const order *o, int use, int64_t pass, int64_t position);

#endif
