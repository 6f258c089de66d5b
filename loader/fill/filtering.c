/* Closing the gaps that filtered samples leave in a batch. The batch itself stays, so all ranks
 * keep the same number of steps. */
#include "base/error.h"
#include "base/sizes.h"
#include "loader/fill/rows.h"
#include "loader/schema/reply.h"

static int64_t move_kept_rows_up(rows *r, int64_t count)
{
    int64_t kept = 0;
    for (int64_t row = 0; row < count; row++) {
        if (rows_indices(r)[row] == FILTERED_ROW)
            continue;
        if (row != kept) {
            rows_copy(r, row, kept);
            rows_valid(r)[kept] = rows_valid(r)[row];
        }
        kept++;
    }
    return kept;
}

stoker_status rows_drop_filtered(rows *r, int64_t *count, stoker_error *err)
{
    int64_t planned = *count, kept = move_kept_rows_up(r, planned);
    if (kept == planned)
        return STOKER_OK;
    const grouping *how = &r->setup->grouping;
    int tail = how->kind == GROUP_BUCKETS && !how->aspects ? TAIL_KEEP : r->setup->settings.tail;
    for (int64_t row = kept; row < planned; row++) {
        if (tail == TAIL_DROP && kept > 0)
            rows_copy(r, row % kept, row);
        else
            rows_blank(r, row);
    }
    *count = tail == TAIL_KEEP ? max_i64(kept, 1) : planned;
    filtered_note *note = reply_add(r->task->reply, NOTE_FILTERED, sizeof *note);
    if (!note)
        return FAIL_MEMORY(err);
    *note = (filtered_note){*count, planned - kept};
    return STOKER_OK;
}
