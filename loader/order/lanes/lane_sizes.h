/* What `job_lanes: auto` and `shuffle_window: auto` come to. States hold the outcome, so these
 * rules are no part of the order format. */
#ifndef STOKER_LOADER_ORDER_LANES_LANE_SIZES_H
#define STOKER_LOADER_ORDER_LANES_LANE_SIZES_H

#include <stdbool.h>
#include <stdint.h>

/* What some members weigh: those of one source, or of all together. */
typedef struct lane_load {
    int64_t members;
    int64_t bytes; /* from the first member to the last, with all that lies between */
    int64_t grain_bytes;
} lane_load;

/* `in_bands` is for buckets and packs, which a band of several lanes fills together. */
int lanes_auto_count(lane_load all, int world_size, bool in_bands);

/* For one of so many sources. */
int64_t lanes_auto_window(lane_load source, int sources, int lanes);

/* The bytes that one lane is reading from at any time. */
int64_t lanes_working_set(lane_load source, int lanes, int64_t window);

#endif
