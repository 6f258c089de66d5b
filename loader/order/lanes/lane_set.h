/* The lanes of a sampler: a lane order for each of its sources that has one. */
#ifndef STOKER_LOADER_ORDER_LANES_LANE_SET_H
#define STOKER_LOADER_ORDER_LANES_LANE_SET_H

#include "loader/order/lanes/lane_order.h"
#include "loader/order/lanes/lane_sizes.h"

typedef struct lane_source {
    lane_order order; /* zeroed for a source that is shuffled whole */
    lane_load load;
    struct told_window *told; /* for each lane */
} lane_source;

/* Zeroed, there are none. */
typedef struct lane_set {
    int count;
    int bands;  /* what ranks are given: runs of lanes that fill groups together, or single lanes */
    int *turns; /* as in a lane order */
    lane_source *sources; /* those of a mix; else one, of all members */
    int source_count;
    int64_t *sorted; /* the sampler's list, rising */
} lane_set;

/* The most recent window of a lane that was announced. */
typedef struct told_window {
    int64_t pass, first, end;
} told_window;

static inline int lane_set_band(const lane_set *l, int lane)
{
    return (int)((int64_t)lane * l->bands / l->count);
}

#endif
