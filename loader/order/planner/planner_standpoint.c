/* What a planner has drawn and not yet handed out, from which a mix finds its sources' cursors. */
#include <stdlib.h>

#include "base/error.h"
#include "loader/order/planner/planner.h"

static int in_drawn_order(const void *a, const void *b)
{
    const piece *first = a, *second = b;
    return first->position != second->position
               ? (first->position > second->position) - (first->position < second->position)
               : (first->first > second->first) - (first->first < second->first);
}

static owed_position owed_run(const grouping *g, const piece *first, const piece *last)
{
    int64_t end = last->first + last->count;
    if (!grouping_packs(g))
        return (owed_position){first->position};
    return (owed_position){first->position, first->first,
                           end < grouping_cost(g, last->size) ? end : 0};
}

stoker_status planner_standpoint(planner *p, standpoint *out, stoker_error *err)
{
    int64_t waiting;
    TRY(planner_look(p, 1, &waiting, err));
    size_t start = groups_start(&p->queue, p->head) * sizeof(piece);
    size_t bytes = p->queue.pieces.size - start;
    p->sorted.size = p->owed.size = 0;
    if (!buffer_reserve(&p->sorted, bytes) || !buffer_reserve(&p->owed, 1) ||
        (bytes > 0 && !buffer_append(&p->sorted, p->queue.pieces.data + start, bytes)))
        return FAIL_MEMORY(err);
    const piece *pieces = (piece *)p->sorted.data, *end = pieces + bytes / sizeof(piece);
    qsort(p->sorted.data, end - pieces, sizeof(piece), in_drawn_order);
    for (const piece *first = pieces, *last = pieces; last < end; last++) {
        if (last + 1 < end && last[1].position == last->position &&
            last[1].first == last->first + last->count)
            continue;
        owed_position owed = owed_run(p->grouping, first, last);
        if (!buffer_append(&p->owed, &owed, sizeof owed))
            return FAIL_MEMORY(err);
        first = last + 1;
    }
    *out = (standpoint){p->pass, p->next.position, (owed_position *)p->owed.data,
                        (int64_t)(p->owed.size / sizeof(owed_position))};
    return STOKER_OK;
}
