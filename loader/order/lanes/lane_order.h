/* An order for data that is costly to reach. The values are part of the order format.
 *
 * Each pass lays the blocks end to end in a new order, from a random point on, and cuts that line
 * into lanes of even length. A lane goes forward through its part window by window, and is shuffled
 * within each. The lanes take turns to give a position its member. They do so in the order of their
 * bit-reversed numbers, so that any run of positions is spread evenly along the line, and a rank
 * that takes neighbouring lanes gets its share of every step from them. */
#ifndef STOKER_LOADER_ORDER_LANES_LANE_ORDER_H
#define STOKER_LOADER_ORDER_LANES_LANE_ORDER_H

#include "datasets/dataset_type.h"
#include "loader/order/order.h"

/* The sample that each member is. They never fall. */
typedef struct member_map {
    int64_t (*sample_of)(const void *user, int64_t member);
    const void *user;
} member_map;

/* For the range and the split of an order, which must outlive the map. */
member_map member_map_of(const order *o);

typedef struct lane_line {
    int64_t pass, turn; /* the point at which the first lane begins */
    int64_t *blocks, *starts;
} lane_line;

/* Its tables grow with the blocks and the lanes. Zeroed, it has no lanes. */
typedef struct lane_order {
    uint64_t seed;
    bool shuffle;
    int64_t length, window;
    int lanes;
    int *turns;                         /* the lane that has each turn */
    int64_t *lane_starts;               /* on the line; one more than there are lanes */
    int64_t block_count, *block_starts; /* in members, without the empty ones; one more again */
    lane_line lines[2];                 /* of the latest even and odd pass */
} lane_order;

/* One member's place: its number among those that its lane gives in a pass. */
typedef struct lane_spot {
    int64_t pass;
    int lane;
    int64_t number;
} lane_spot;

/* Takes the seed, `shuffle` and the length from `o`. Free it after a failure too. */
stoker_status lane_order_open(lane_order *l, const order *o, member_map map,
                              const dataset_blocks *blocks, int lanes, int64_t window,
                              stoker_error *err);
void lane_order_free(lane_order *l);

/* Writes the lane that has each of `lanes` turns. */
void lane_turns(int lanes, int *turns);

static inline int64_t lane_length(const lane_order *l, int lane)
{
    return l->lane_starts[lane + 1] - l->lane_starts[lane];
}

/* `position` is below the length. */
static inline lane_spot lane_spot_at(const lane_order *l, int64_t pass, int64_t position)
{
    return (lane_spot){pass, l->turns[position % l->lanes], position / l->lanes};
}

int64_t lane_member(lane_order *l, lane_spot at);

/* The numbers from `first` to before `end`, in one lane. */
typedef struct lane_window {
    int64_t first, end;
} lane_window;

lane_window lane_window_at(const lane_order *l, lane_spot at);

/* Were the lane not shuffled within windows: the member at a spot, and in `*count` how many of the
 * next ones follow it in its block, itself included. */
int64_t lane_run(lane_order *l, lane_spot at, int64_t *count);

#endif
