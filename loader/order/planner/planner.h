/* The order of a bucketed or packed dataset: one sequence of groups that all ranks share, planned
 * window by window from the samples' sizes. No window crosses the end of a pass. */
#ifndef STOKER_LOADER_ORDER_PLANNER_PLANNER_H
#define STOKER_LOADER_ORDER_PLANNER_PLANNER_H

#include "loader/order/planner/groups.h"
#include "loader/order/planner/sample_sizes.h"
#include "loader/order/sampler/sampler.h"

/* Where a group is: its window's first position, and its number in the window. Under `method:
 * split` it is the position of its first document, and the tokens of that which earlier rows took;
 * but in the lane order, its window's first position and the window's tokens before it. */
typedef struct cursor {
    int64_t position, offset;
} cursor;

/* Set the members up to `new_runs` and zero the rest; then start it. */
typedef struct planner {
    const grouping *grouping;
    const sample_sizes *sizes;
    sampler *sampler;
    bool endless;     /* goes on into later passes */
    buffer *new_runs; /* optional: for the lanes' windows that planning enters */

    int64_t pass;
    cursor next;        /* what is still to plan */
    group_list queue;   /* its last group may be followed by the pieces of a row not yet full */
    buffer cursors;     /* one for each group of the queue */
    buffer group_bands; /* an int for each: its band of lanes */
    int64_t head;       /* the queue's groups before this are taken */
    int64_t open_cells;
    cursor open_at;
    buffer indices, samples, sample_bands, sorted, bands, owed;
    group_list window;
} planner;

void planner_start(planner *p, int64_t pass, cursor at);
void planner_free(planner *p);

/* Plans until `wanted` groups wait from `head` on, or the pass is over, and says how many of them
 * do. After a failure, start it again. */
stoker_status planner_look(planner *p, int64_t wanted, int64_t *waiting, stoker_error *err);

/* Moves past `wanted` groups, or to the end of the pass, and says past how many. */
stoker_status planner_skip(planner *p, int64_t wanted, int64_t *skipped, stoker_error *err);

/* Of the group at `head`, once it was looked for. */
cursor planner_cursor(const planner *p);

/* How far it has planned, and what of that is not yet taken. Valid until the planner is next used.
 */
stoker_status planner_standpoint(planner *p, standpoint *out, stoker_error *err);

/* The most positions that are planned at a time. */
int64_t planner_window(const planner *p);

/* ---- For planner_bands.c. False when memory runs out. ---- */

bool planner_add_bands(planner *p, positions window);
bool planner_end_row(planner *p);
bool planner_queue_group(planner *p, int64_t group_of_window, cursor at, int band);
uint64_t planner_key(const planner *p, positions window);

#endif
