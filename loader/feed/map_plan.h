/* Writing the plan of a map dataset's batch, with its samples listed where tables decide them. */
#ifndef STOKER_LOADER_FEED_MAP_PLAN_H
#define STOKER_LOADER_FEED_MAP_PLAN_H

#include "loader/feed/feed.h"
#include "loader/order/lanes/dealing.h"
#include "loader/order/plan.h"
#include "loader/order/sampler/sampler.h"

/* What listing a batch's samples needs for the while. Zeroed, it is ready. */
typedef struct lister {
    dealer dealer;
    buffer spots, lanes; /* of all positions of a step */
} lister;

/* Appends a plan for this rank's part of `step`, which are the positions of all ranks. `plan` has
 * that part as it is without lanes. False when memory runs out. */
bool map_write_plan(feed *f, sampler *s, lister *l, map_plan plan, positions step, buffer *payload);
void lister_free(lister *l);

#endif
