/* What the trainer asks of a worker in job-wide lanes, and what it hears back.
 *
 * A lane is a numbered run of units that follows from the data alone. A unit is a sample, a packed
 * row, or a bucket's batch. */
#ifndef STOKER_LOADER_ORDER_LANE_PLAN_H
#define STOKER_LOADER_ORDER_LANE_PLAN_H

#include "loader/schema/reply.h"

typedef struct lane_name {
    int64_t source;
    int64_t number, count; /* among that source's lanes */
    int64_t first_pass;
    int64_t window; /* of an indexed source: the samples that it mixes at a time */
    uint64_t seed;  /* of the source, which keeps it when it is renamed */
} lane_name;

/* A point from which a lane's units can be made again. */
typedef struct lane_place {
    int64_t unit;
    int64_t sample, offset; /* that unit's first sample, and the tokens that earlier rows took */
    checkpoint before;      /* not past that sample */
} lane_place;

typedef struct lane_entry {
    lane_name name;
    int64_t next; /* the first unit to take */
    uint64_t ended;
    lane_place known; /* not past `next` */
    int64_t reached;  /* about how many samples the groups so far have held */
} lane_entry;

/* Its entries follow it. Under epoch_steps the number of an entry follows those, for each unit.
 * Otherwise only the worker finds out where lanes end, so it chooses: each unit comes from the lane
 * that has given the fewest, and the first `passed` of them are for other batches. */
typedef struct lane_plan {
    int64_t epoch, team;
    int64_t entries, units, passed;
    uint64_t closes_lanes; /* other workers may read them from now on */
} lane_plan;

static inline const int64_t *lane_plan_choices(const lane_plan *plan)
{
    return (const int64_t *)((const lane_entry *)(plan + 1) + plan->entries);
}

/* A NOTE_PROGRESS has one for each entry. A job without that note has used up nothing. */
typedef struct lane_progress {
    lane_entry after;
    int64_t samples, tokens; /* that it gave to this batch */
} lane_progress;

#endif
