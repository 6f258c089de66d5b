/* Which of a step's samples or groups a rank takes in the lane order. Each takes those of its own
 * lanes, as far as it has room; what is left over goes, lane by lane, to the ranks that are short.
 */
#ifndef STOKER_LOADER_ORDER_LANES_DEALING_H
#define STOKER_LOADER_ORDER_LANES_DEALING_H

#include "base/buffer.h"
#include "loader/config/ranks.h"

static inline int lane_home(int lane, int lanes, int world_size)
{
    return (int)((int64_t)lane * world_size / lanes);
}

/* Zeroed, it is ready. */
typedef struct dealer {
    buffer counts;
    buffer chosen; /* of int64_t: the numbers of this rank's items, rising */
} dealer;

/* `lane_of` has the lane of each of `count` items. The ranks get as many as under feed_deal. False
 * when memory runs out. */
bool dealer_deal(dealer *d, const int *lane_of, int64_t count, int lanes, ranks r);
void dealer_free(dealer *d);

#endif
