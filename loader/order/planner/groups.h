/* Grouping the samples of one window into groups: a bucket's batches, or packed rows. What these
 * functions choose is part of the order format. */
#ifndef STOKER_LOADER_ORDER_PLANNER_GROUPS_H
#define STOKER_LOADER_ORDER_PLANNER_GROUPS_H

#include "loader/order/plan.h"
#include "loader/schema/grouping/grouping.h"

typedef struct group_list {
    buffer pieces;
    buffer ends; /* an int64_t for each group: the count of pieces up to its end */
} group_list;

static inline int64_t groups_count(const group_list *l)
{
    return (int64_t)(l->ends.size / sizeof(int64_t));
}

/* The number of a group's first piece; `group` may be the count of groups. */
static inline int64_t groups_start(const group_list *l, int64_t group)
{
    return group > 0 ? ((const int64_t *)l->ends.data)[group - 1] : 0;
}

static inline piece *groups_pieces(const group_list *l, int64_t group)
{
    return (piece *)l->pieces.data + groups_start(l, group);
}

/* Where the entries end that a document has to give to packed rows. */
static inline int64_t piece_end(const grouping *g, const piece *p)
{
    int64_t length = grouping_cost(g, p->size);
    return p->end > 0 && p->end < length ? p->end : length;
}

/* All of these are false when memory runs out. */

/* Adds pieces, and ends a group after them. */
bool groups_add(group_list *l, const piece *pieces, int64_t count);
void groups_free(group_list *l);

/* `samples` have their sizes, and are reordered and changed. The groups are added to `out`. */
bool groups_by_bucket(const grouping *g, piece *samples, int64_t count, group_list *out);
/* Each piece's `count` is then the number of its group's shape. */
bool groups_by_aspect(const grouping *g, piece *samples, int64_t count, group_list *out);
bool groups_by_best_fit(const grouping *g, piece *samples, int64_t count, group_list *out);

static inline bool groups_by_size(const grouping *g, piece *samples, int64_t count, group_list *out)
{
    return (g->aspects                 ? groups_by_aspect
            : g->kind == GROUP_BUCKETS ? groups_by_bucket
                                       : groups_by_best_fit)(g, samples, count, out);
}

#endif
