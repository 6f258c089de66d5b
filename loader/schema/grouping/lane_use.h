/* Whether the workers read the data in job-wide lanes, and so group it as they go. */
#ifndef STOKER_LOADER_SCHEMA_GROUPING_LANE_USE_H
#define STOKER_LOADER_SCHEMA_GROUPING_LANE_USE_H

#include "loader/schema/setup.h"

/* Before the dataset opens: tells it where being a stream would spare a pass over it. */
void lane_use_offer(const setup *s, dataset_context *context);

/* Sets `reads_in_lanes`, once the grouping is read. What could be read before there were such lanes
 * uses them only where `job_lanes` asks, so that it keeps its order. */
stoker_status lane_use_decide(setup *s, stoker_error *err);

/* Whether it is a plain stream that can be read either way, and the config leaves that open. */
bool lane_use_follows_state(const setup *s);

#endif
