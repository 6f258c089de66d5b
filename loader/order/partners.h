/* Drawing the other samples that a mosaic shows. */
#ifndef STOKER_LOADER_ORDER_PARTNERS_H
#define STOKER_LOADER_ORDER_PARTNERS_H

#include "loader/order/sampler/sampler.h"
#include "transforms/sample_context.h"

/* Writes the dataset indices of a position's PARTNERS. They are members, and are drawn by the
 * members' weights. In the lane order they come from the position's own window, which its rank
 * reads anyway. */
void partners_draw(sampler *s, int64_t pass, int64_t position, int64_t *out);

#endif
