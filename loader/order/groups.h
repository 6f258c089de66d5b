/* Grouping the samples of one window into units: a bucket's batches, or packed rows. What these
 * functions choose is part of the order format. */
#ifndef STOKER_LOADER_ORDER_GROUPS_H
#define STOKER_LOADER_ORDER_GROUPS_H

#include "loader/order/plan.h"
#include "loader/schema/grouping.h"

typedef struct unit_list {
    buffer pieces;
    buffer ends; /* an int64_t for each unit: the count of pieces up to its end */
} unit_list;

static inline int64_t units_count(const unit_list *l)
{
    return (int64_t)(l->ends.size / sizeof(int64_t));
}

/* The number of a unit's first piece; `unit` may be the count of units. */
static inline int64_t units_start(const unit_list *l, int64_t unit)
{
    return unit > 0 ? ((const int64_t *)l->ends.data)[unit - 1] : 0;
}

static inline piece *units_pieces(const unit_list *l, int64_t unit)
{
    return (piece *)l->pieces.data + units_start(l, unit);
}

/* All of these are false when memory runs out. */

/* Adds pieces, and ends a unit after them. */
bool units_add(unit_list *l, const piece *pieces, int64_t count);
void units_free(unit_list *l);

/* `samples` have their sizes, and are reordered and changed. `out` arrives empty. */
bool units_by_bucket(const grouping *g, piece *samples, int64_t count, unit_list *out);
bool units_by_best_fit(const grouping *g, piece *samples, int64_t count, unit_list *out);

#endif
