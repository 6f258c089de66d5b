/* Filling some rows of a map dataset's batch. */
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "loader/fill/filler.h"
#include "loader/order/permutation.h"
#include "loader/order/plan.h"

/* In a bucket, a stand-in comes from the same batch, so that the batch keeps to its budget. */
static int64_t count_stand_ins(const map_plan *plan)
{
    return plan->lists == LISTS_NOTHING   ? plan->order.length
           : plan->lists == LISTS_INDICES ? STAND_IN_TRIES
                                          : plan->samples;
}

static int64_t stand_in(const map_plan *plan, int64_t choice)
{
    return plan->lists == LISTS_NOTHING   ? order_sample(&plan->order, choice)
           : plan->lists == LISTS_INDICES ? listed_indices(plan)[plan->samples + choice]
                                          : listed_pieces(plan)[choice].index;
}

static stoker_status fill_once(filler *f, const map_plan *plan, int64_t row, int attempt,
                               int64_t index, int64_t choice, stoker_error *err)
{
    rows *r = &f->rows;
    const stoker_dataset *d = &f->setup->dataset;
    int64_t mark = row * (STAND_IN_TRIES + 1) + attempt;
    if (!task_begin(r->task, mark, index))
        return STOKER_INTERRUPTED;
    uint64_t seed = order_bits(&plan->order, SEED_SAMPLES, plan->pass, position_of(plan, row));
    stoker_sample *sample = rows_aim(r, row, plan->epoch, seed);
    const char *deaths = task_death_cause(r->task, mark);
    if (deaths)
        return FAIL(err, STOKER_ERROR_DATA, "%s", deaths);
    error_clear(err);
    TRY(inputs_check(&r->in, d->fill(d->user, index, sample, err), "fill", err));
    TRY(rows_commit(r, row, err));
    return plan->lists == LISTS_PIECES ? grouping_check_size(&f->setup->grouping, sample,
                                                             listed_pieces(plan)[choice].size, err)
                                       : STOKER_OK;
}

/* Attempt 0 is the row's own sample, and the others are stand-ins. In a bucket, `choice` is the row
 * whose sample that is. */
static stoker_status try_sample(filler *f, const map_plan *plan, int64_t row, int attempt,
                                int64_t index, int64_t choice, stoker_error *err)
{
    stoker_status status;
    if (plan->partners)
        partner_reader_begin(&f->partners, &f->rows, plan, row, attempt, index);
    do
        status = fill_once(f, plan, row, attempt, index, choice, err);
    while (plan->partners && partner_reader_pass_over(&f->partners, status, err));
    return status;
}

/* Tries other members, in an order that the row's position decides. If none is good, zeros. */
static stoker_status put_stand_in(filler *f, const map_plan *plan, int64_t row, stoker_error *err)
{
    rows *r = &f->rows;
    int64_t bad = rows_indices(r)[row];
    int64_t choices = count_stand_ins(plan);
    permutation candidates = permutation_make(
        choices, order_bits(&plan->order, SEED_STAND_INS, plan->pass, position_of(plan, row)));
    for (int attempt = 1; attempt <= min_i64(choices, STAND_IN_TRIES); attempt++) {
        int64_t choice = permutation_at(&candidates, attempt - 1), index = stand_in(plan, choice);
        if (index == bad)
            continue;
        stoker_status status = try_sample(f, plan, row, attempt, index, choice, err);
        if (status >= 0 || is_runtime_failure(status)) {
            rows_indices(r)[row] = index;
            return status;
        }
    }
    rows_blank(r, row);
    return STOKER_OK;
}

static stoker_status fill_row(filler *f, const map_plan *plan, int64_t row, stoker_error *err)
{
    rows *r = &f->rows;
    int64_t index = rows_indices(r)[row];
    stoker_status status = try_sample(f, plan, row, 0, index, row, err);
    rows_valid(r)[row] = status == STOKER_OK;
    if (status < 0) {
        TRY(rows_report_bad(r, row, index, err));
        status = put_stand_in(f, plan, row, err);
    }
    if (r->in.sample.is_filtered)
        rows_indices(r)[row] = FILTERED_ROW;
    return status;
}

static bool fill_at_once(filler *f, int64_t first, int64_t count, stoker_error *err)
{
    rows *r = &f->rows;
    const stoker_dataset *d = &f->setup->dataset;
    const int64_t *indices = rows_indices(r) + first;
    for (int i = 0; i < r->layout->column_count; i++) {
        const column *c = &r->layout->columns[i];
        r->column_starts[i] = r->task->data + c->offset + first * c->row_bytes;
    }
    if (!task_begin(r->task, MANY_MARKS, indices[0]) ||
        d->fill_many(d->user, indices, count, r->column_starts, err) != STOKER_OK)
        return false;
    memset(rows_valid(r) + first, true, count);
    return true;
}

stoker_status fill_map(filler *f, task *t, stoker_error *err)
{
    const map_plan *plan = (const map_plan *)t->payload.data;
    rows *r = &f->rows;
    int64_t end = t->first + t->count, samples_end = clamp_i64(plan->samples, t->first, end);
    int64_t count = samples_end - t->first;
    bool has_shape = f->setup->grouping.aspects && plan->samples > 0;
    TRY(rows_settle(r, has_shape ? listed_pieces(plan)->count : 0, plan->epoch, err));
    if (count > 0) {
        plan_find_indices(plan, t->first, count, rows_indices(r) + t->first);
        if (!f->fills_many || t->careful || !fill_at_once(f, t->first, count, err))
            for (int64_t row = t->first; row < samples_end; row++)
                TRY(fill_row(f, plan, row, err));
    }
    if (!task_begin(t, NO_MARK, -1))
        return STOKER_INTERRUPTED;
    for (int64_t row = samples_end; row < end; row++)
        rows_blank(r, row);
    return rows_finish(r, end, plan->epoch, err);
}
