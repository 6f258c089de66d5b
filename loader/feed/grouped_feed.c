/* Planning bucketed or packed batches. As in the map feed, a step takes the next groups of one
 * order that all ranks share; but where a group lies can only be found by planning up to it. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"
#include "loader/feed/grouped_feed.h"

/* Ends a payload, and is for the feed itself to read when the job is back. */
typedef struct receipt {
    feed_state after;
    arrival arrival;
} receipt;

static feed_state epoch_after(const grouped_feed *g, feed_state p)
{
    cursor at = has_epoch_steps(g) ? p.at : (cursor){0};
    return (feed_state){step_grid_next_epoch(&g->grid, p.start), at, at};
}

/* ---- Planning ---- */

static bool write_plan(grouped_feed *g, int64_t first, int64_t groups, buffer *payload, arrival *a)
{
    const group_list *queue = &g->ahead.queue;
    bool packs = grouping_packs(grouping_of(g));
    int64_t start = groups_start(queue, first), count = groups_start(queue, first + groups) - start;
    const piece *pieces = count > 0 ? groups_pieces(queue, first) : NULL;
    map_plan plan = {.order = g->sampler.order,
                     .epoch = g->planned.start.epoch,
                     .pass = g->ahead.pass,
                     .position = count > 0 ? pieces->position : 0,
                     .samples = packs ? groups : count,
                     .lists = packs ? LISTS_PACKS : LISTS_PIECES};
    a->samples = plan.samples;
    a->rows = settings_of(g)->tail == TAIL_PAD ? groups_per_rank(g) : max_i64(plan.samples, 1);
    bool ok = buffer_append(payload, &plan, sizeof plan);
    if (packs) {
        a->cells = a->padding = a->rows * grouping_of(g)->capacity;
        for (int64_t i = 0; i < count; i++)
            a->padding -= pieces[i].count;
        for (int64_t group = first; ok && group < first + groups; group++)
            ok = buffer_append(payload, &(int64_t){groups_start(queue, group + 1) - start},
                               sizeof(int64_t));
    }
    return ok && buffer_append(payload, pieces, count * sizeof *pieces);
}

static stoker_status plan_step(grouped_feed *g, buffer *payload, receipt *r, stoker_error *err)
{
    int64_t size, before;
    TRY(planner_look(&g->ahead, step_size(g), &size, err));
    int64_t groups = feed_deal(g->base.ranks, size, &before);
    if (!write_plan(g, g->ahead.head + before, groups, payload, &r->arrival))
        return FAIL_MEMORY(err);
    g->ahead.head += size;
    r->after = g->planned;
    r->after.start.step++;
    r->after.start.taken += max_i64(size, 1); /* an empty epoch is one step of padding */
    TRY(grouped_settle(g, &g->ahead, &r->after, err));
    return buffer_append(payload, r, sizeof *r) ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status plan_batch(feed *f, buffer *payload, job_request *request, stoker_error *err)
{
    grouped_feed *g = (grouped_feed *)f;
    if (g->planned.ended) {
        g->planned = epoch_after(g, g->planned);
        g->ahead_is_lost |= !has_epoch_steps(g);
    }
    if (g->ahead_is_lost)
        start_at(g, &g->ahead, &g->planned);
    receipt r = {0};
    stoker_status status = plan_step(g, payload, &r, err);
    g->ahead_is_lost = status != STOKER_OK;
    TRY(status);
    g->planned = r.after;
    request->items = r.arrival.rows;
    request->grain = feed_grain(f, r.arrival.rows);
    request->worker = ANY_WORKER;
    return STOKER_OK;
}

static void replan(feed *f)
{
    grouped_feed *g = (grouped_feed *)f;
    g->planned = g->handed;
    g->ahead_is_lost = true;
}

static stoker_status accept(feed *f, const job_result *result, arrival *a, stoker_error *err)
{
    (void)err;
    receipt r;
    span_read(&(span){result->payload.data + result->payload.size - sizeof r, sizeof r}, &r,
              sizeof r);
    *a = r.arrival;
    grouped_move_to((grouped_feed *)f, r.after);
    return STOKER_OK;
}

static void start_next_epoch(feed *f)
{
    grouped_feed *g = (grouped_feed *)f;
    grouped_move_to(g, epoch_after(g, g->handed));
}

/* ---- Opening ---- */

/* Now, rather than hours into a run. It names the longest, so that the budget which it advises is
 * enough. `list` is NULL for the sampler's members. */
static stoker_status check_all_fit(const grouped_feed *g, const int64_t *list, int64_t count,
                                   stoker_error *err)
{
    const grouping *how = grouping_of(g);
    if (!grouping_refuses(how, MAX_POSITION))
        return STOKER_OK;
    int64_t longest = -1, most = -1;
    for (int64_t k = 0; k < count; k++) {
        int64_t index = list ? list[k] : sampler_member(&g->sampler, k);
        int64_t size =
            index >= 0 && index < g->sampler.samples ? sample_sizes_at(&g->sizes, index) : -1;
        if (size > most) {
            longest = index;
            most = size;
        }
    }
    TRY(sample_sizes_check(&g->sizes, err));
    if (longest < 0 || !grouping_refuses(how, most))
        return STOKER_OK;
    char name[512];
    setup_describe(g->base.setup, longest, name, sizeof name);
    return grouping_fail_long(how, longest, name, most, err);
}

static void note_members(grouped_feed *g)
{
    uint64_t print = derive_seed(g->sampler.fingerprint, has_epoch_steps(g));
    g->base.order_print =
        derive_seed(print + g->sizes.fingerprint, grouping_fingerprint(grouping_of(g)));
    g->counted_epoch = -1;
}

static stoker_status set_indices(feed *f, const int64_t *indices, int64_t count, stoker_error *err)
{
    grouped_feed *g = (grouped_feed *)f;
    TRY(check_all_fit(g, indices, count, err));
    TRY(sampler_set_list(&g->sampler, indices, count, err));
    note_members(g);
    cursor start = has_epoch_steps(g) ? g->handed.epoch_start : (cursor){0};
    g->grid.anchor = (step_start){.epoch = f->epoch, .origin = g->handed.start.origin};
    grouped_move_to(g, (feed_state){g->grid.anchor, start, start});
    return STOKER_OK;
}

static stoker_status check_first_step(grouped_feed *g, stoker_error *err)
{
    int64_t groups;
    TRY(planner_look(&g->scout, step_size(g), &groups, err));
    if (groups == 0)
        return grouping_fail_empty(grouping_of(g), err);
    if (groups < step_size(g) && settings_of(g)->tail == TAIL_DROP)
        return FAIL_AT(settings_node(settings_of(g), "tail"), err,
                       "`drop` leaves no batch: a step takes %" PRId64 " %s, and there are %" PRId64
                       "; make the batches smaller, or use `keep`",
                       step_size(g), grouping_packs(grouping_of(g)) ? "rows" : "batches", groups);
    return STOKER_OK;
}

static void free_feed(feed *f)
{
    grouped_feed *g = (grouped_feed *)f;
    planner_free(&g->ahead);
    planner_free(&g->scout);
    sample_sizes_close(&g->sizes);
    sampler_free(&g->sampler);
    free(g);
}

stoker_status grouped_feed_open(feed **out, const setup *s, const stoker_config *config, ranks r,
                                stoker_error *err)
{
    static const feed_ops ops = {
        plan_batch,  replan,       accept,       start_next_epoch, grouped_seek,
        set_indices, grouped_load, grouped_save, free_feed,        grouped_count_steps};
    grouped_feed *g = calloc(1, sizeof *g);
    if (!g)
        return FAIL_MEMORY(err);
    g->base = (feed){.ops = &ops, .setup = s, .ranks = r};
    *out = &g->base;
    g->ahead = g->scout = (planner){&s->grouping, &g->sizes, &g->sampler, has_epoch_steps(g)};
    TRY(step_grid_open(&g->grid, &s->settings, groups_per_rank(g) * r.world_size, err));
    TRY(sampler_open(&g->sampler, s, config, err));
    TRY(sample_sizes_open(&g->sizes, s, err));
    TRY(check_all_fit(g, NULL, g->sampler.order.length, err));
    note_members(g);
    grouped_move_to(g, (feed_state){0});
    return check_first_step(g, err);
}
