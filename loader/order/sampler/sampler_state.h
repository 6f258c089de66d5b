/* What a sampler keeps in a state's `place`: which lanes it has, and where each source of a mix
 * stands. */
#ifndef STOKER_LOADER_ORDER_SAMPLER_SAMPLER_STATE_H
#define STOKER_LOADER_ORDER_SAMPLER_SAMPLER_STATE_H

#include "loader/order/sampler/sampler.h"

/* Adds its keys. False when memory runs out. */
bool sampler_save(sampler *s, standpoint at, json_t *place);

/* All of a sampler that a state decides. */
typedef struct sampler_setting {
    lane_set lanes;
    mix_change change;
    json_t *removed;
    int64_t *branches;
} sampler_setting;

typedef struct resumption {
    /* Given. */
    int64_t pass, units;
    bool endless, ended;
    /* Found. After a change of sources or weights, the feed goes on at `position`. */
    bool has_changed, has_same_sources;
    int64_t position;
    sampler_setting before; /* once `is_swapped` */
    bool is_swapped;
} resumption;

/* Sets the sampler to a state's order. In any case sampler_end_load must follow, which puts the
 * sampler back unless `status` is STOKER_OK, and passes that on. */
stoker_status sampler_load(sampler *s, const json_t *place, resumption *r, stoker_error *err);
stoker_status sampler_end_load(sampler *s, resumption *r, stoker_status status);

#endif
