/* What the feeds of indexed datasets share. */
#include "loader/feed/feed.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/sizes.h"

int64_t feed_deal(ranks r, int64_t count, int64_t *before)
{
    int64_t each = count / r.world_size, extra = count % r.world_size;
    *before = r.rank * each + min_i64(r.rank, extra);
    return each + (r.rank < extra);
}

/* A call of fill_many may cost as much for one row as for many, so it gets a worker's full part. */
int64_t feed_grain(const feed *f, int64_t rows)
{
    if (setup_keeps_batches_whole(f->setup))
        return rows;
    return setup_fills_many(f->setup) ? divide_up(rows, max_i64(f->workers, 1)) : 1;
}

stoker_status feed_check_step(int64_t step, int64_t steps, stoker_error *err)
{
    if (step > steps)
        return FAIL(err, STOKER_ERROR_ARGUMENT,
                    "cannot seek to step %" PRId64 ": an epoch has %" PRId64, step, steps);
    return STOKER_OK;
}
