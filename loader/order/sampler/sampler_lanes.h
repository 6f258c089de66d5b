/* Giving a sampler its lanes, and telling what they will read. */
#ifndef STOKER_LOADER_ORDER_SAMPLER_SAMPLER_LANES_H
#define STOKER_LOADER_ORDER_SAMPLER_SAMPLER_LANES_H

#include "loader/order/sampler/sampler.h"

/* Checks the options, and opens the lanes that they ask for, if any. */
stoker_status sampler_open_lanes(sampler *s, ranks r, stoker_error *err);
void sampler_warn_of_few_lanes(const sampler *s);

/* The number of lanes that the options ask for, or 0. */
int sampler_lanes_wanted(const sampler *s);

/* `windows` has one for each source of a mix, or else one: a size, 0 for a source that is shuffled
 * whole, or SETTING_AUTO to follow the options, as NULL does for all. Free it after a failure too.
 */
stoker_status lane_set_open(lane_set *l, const sampler *s, int count, const int64_t *windows,
                            stoker_error *err);
void lane_set_free(lane_set *l);

/* The sample of a member of one of the lane set's sources. */
int64_t lane_set_sample(const lane_set *l, const sampler *s, int source, int64_t member);

/* If the spot is in one of this rank's own lanes, appends the first index and the count of each run
 * of its window and of the next, unless it has already. False when memory runs out. */
bool sampler_announce(sampler *s, spot at, buffer *runs);
void sampler_forget_announced(sampler *s);

/* What this rank reads from at any one time, if planning scatters so many positions; 0 without
 * lanes. */
int64_t sampler_working_set(const sampler *s, int64_t scattered);

#endif
