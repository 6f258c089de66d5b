/* `weights: balanced`, under which every class is drawn equally often. */
#ifndef STOKER_LOADER_ORDER_SAMPLER_BALANCE_H
#define STOKER_LOADER_ORDER_SAMPLER_BALANCE_H

#include "loader/order/sampler/sampler.h"

/* For the option `weights`, which may be NULL. */
bool balance_is_asked(const value *weights);

/* Gives the sampler its `classes`, and weights of 1, or 0 for a sample whose label is unknown. */
stoker_status balance_open(sampler *s, const value *weights, stoker_error *err);

/* How many of the members each class has. The caller frees it; NULL when memory runs out. */
int64_t *balance_count_members(const sampler *s);

#endif
