/* Sizes the work by what it has cost so far: costly jobs are cut up, and cheap ones bundled. */
#ifndef STOKER_ENGINE_PACE_H
#define STOKER_ENGINE_PACE_H

#include <stdint.h>

typedef struct pace {
    int workers;
    int min_depth, max_depth;
    double time, items; /* sums that forget the past */
} pace;

void pace_record(pace *p, int64_t time, int64_t items);

/* How many jobs of this size should be under way. */
int pace_depth(const pace *p, int64_t job_items);

/* How many items to hand a worker at a time. More than a job's means several jobs. */
int64_t pace_round(const pace *p, int64_t job_items);

/* How long such a round takes; 0 before the first result. */
int64_t pace_round_time(const pace *p, int64_t job_items, int64_t grain);

#endif
