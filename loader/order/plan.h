/* What the trainer asks of a worker (a ticket's payload). */
#ifndef STOKER_LOADER_ORDER_PLAN_H
#define STOKER_LOADER_ORDER_PLAN_H

#include "loader/order/order.h"
#include "loader/schema/reply.h"

enum { STAND_IN_TRIES = 32 };

/* A sample, or in a packed row a run of its entries. */
typedef struct piece {
    int64_t index, position;
    int64_t size; /* of the whole sample, as planned; -1 if it is not known */
    int64_t first, count;
    int64_t end; /* while planning: unless 0, the entries from here on were handed over before */
} piece;

/* What follows a map_plan. */
enum {
    LISTS_NOTHING,
    LISTS_INDICES, /* of its samples; then, under `on_error: replace`, STAND_IN_TRIES stand-ins */
    LISTS_PIECES,  /* one for each sample */
    LISTS_PACKS    /* for each of `samples` rows where its pieces end; then the pieces */
};

/* One batch of a map dataset. */
typedef struct map_plan {
    order order;
    int64_t epoch;
    int64_t pass, position; /* of its first sample */
    int64_t stride;  /* between the positions of its samples, unless it lists pieces; or 0 if the
                        positions follow the indices and the stand-ins */
    int64_t samples; /* rows past these are padding */
    uint64_t lists;
    int64_t step_size, steps_ahead; /* positions of all ranks in a step; how far to read ahead */
    int64_t working_set;            /* in the lane order, as for expect_working_set; else 0 */
    int64_t partners;               /* for mosaics: so many indices end its lists, row by row */
} map_plan;

/* The dataset indices of its samples and then of their partners, or of all pieces of its packed
 * rows. */
int64_t plan_index_count(const map_plan *plan);
void plan_find_indices(const map_plan *plan, int64_t first, int64_t count, int64_t *out);

static inline const int64_t *listed_indices(const map_plan *plan)
{
    return (const int64_t *)(plan + 1);
}

static inline const int64_t *listed_partners(const map_plan *plan)
{
    return listed_indices(plan) + plan->samples * (1 + (plan->stride == 0)) + STAND_IN_TRIES;
}

static inline const piece *listed_pieces(const map_plan *plan)
{
    return (const piece *)(listed_indices(plan) + (plan->lists == LISTS_PACKS ? plan->samples : 0));
}

static inline int64_t position_of(const map_plan *plan, int64_t row)
{
    if (plan->lists == LISTS_INDICES && plan->stride == 0)
        return listed_indices(plan)[plan->samples + STAND_IN_TRIES + row];
    return plan->lists == LISTS_PIECES ? listed_pieces(plan)[row].position
                                       : plan->position + row * plan->stride;
}

/* One batch of a stream: a lane's samples from number `start` on. */
typedef struct stream_plan {
    int64_t lane, lane_id, lane_count; /* among this rank's lanes, and among all */
    int64_t epoch, first_pass;
    int64_t start;
    checkpoint known; /* the latest that the trainer has heard of; not past `start` */
} stream_plan;

#endif
