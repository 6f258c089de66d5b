#include "engine/pace.h"

#include <math.h>

#include "base/system/clock.h"

/* Long enough that a message costs under 1% of it, and short enough to share a batch evenly. */
#define ROUND_TIME (8.0 * MILLISECOND)

void pace_record(pace *p, int64_t time, int64_t items)
{
    if (items == 0)
        return;
    p->time = 0.75 * p->time + (double)time;
    p->items = 0.75 * p->items + (double)items;
}

/* Before the first result, every item is taken to be slow. */
static double items_per_round(const pace *p)
{
    return p->time > 0 ? ROUND_TIME * p->items / p->time : 1;
}

/* Each worker has one round in hand and one waiting. */
static double rounds_under_way(const pace *p)
{
    return 2.0 * p->workers;
}

int pace_depth(const pace *p, int64_t job_items)
{
    double wanted = ceil(rounds_under_way(p) * items_per_round(p) / (double)job_items);
    return (int)fmin(fmax(wanted, p->min_depth), p->max_depth);
}

int64_t pace_round(const pace *p, int64_t job_items)
{
    double share = pace_depth(p, job_items) * (double)job_items / rounds_under_way(p);
    double items = fmax(fmin(items_per_round(p), share), 1), each = (double)job_items;
    return (int64_t)(items > each ? round(items / each) * each : items);
}

int64_t pace_round_time(const pace *p, int64_t job_items, int64_t grain)
{
    double items = fmax((double)pace_round(p, job_items), (double)grain);
    return p->items > 0 ? (int64_t)(items * p->time / p->items) : 0;
}
