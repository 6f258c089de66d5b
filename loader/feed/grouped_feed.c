/* Planning bucketed or packed batches. As in the map feed, a step takes the next groups of one
 * order that all ranks share; but where a group lies can only be found by planning up to it. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/log.h"
#include "base/sizes.h"
#include "loader/feed/grouped_feed.h"
#include "loader/feed/source_counts.h"
#include "loader/order/sampler/sampler_lanes.h"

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

/* Leaves the numbers of this rank's groups, counted from the planner's head, with the dealer. */
static bool choose_groups(grouped_feed *g, int64_t size)
{
    const lane_set *lanes = &g->sampler.lanes;
    if (lanes->count > 0 && size > 0)
        return dealer_deal(&g->dealer, (const int *)g->ahead.group_bands.data + g->ahead.head, size,
                           lanes->bands, g->base.ranks);
    int64_t before, count = feed_deal(g->base.ranks, size, &before);
    g->dealer.chosen.size = 0;
    for (int64_t group = before; group < before + count; group++)
        if (!buffer_append(&g->dealer.chosen, &group, sizeof group))
            return false;
    return true;
}

static const piece *chosen_pieces(const grouped_feed *g, int64_t number, int64_t *count)
{
    const group_list *queue = &g->ahead.queue;
    int64_t group = g->ahead.head + ((const int64_t *)g->dealer.chosen.data)[number];
    *count = groups_start(queue, group + 1) - groups_start(queue, group);
    return groups_pieces(queue, group);
}

static bool write_plan(grouped_feed *g, buffer *payload, arrival *a)
{
    const grouping *how = grouping_of(g);
    bool packs = grouping_packs(how);
    int64_t groups = (int64_t)(g->dealer.chosen.size / sizeof(int64_t)), count = 0;
    const piece *pieces = groups > 0 ? chosen_pieces(g, 0, &count) : NULL;
    map_plan plan = {.order = g->sampler.order,
                     .epoch = g->planned.start.epoch,
                     .pass = g->ahead.pass,
                     .position = pieces ? pieces->position : 0,
                     .samples = packs ? groups : count,
                     .lists = packs ? LISTS_PACKS : LISTS_PIECES,
                     .working_set = sampler_working_set(
                         &g->sampler, how->kind == GROUP_SPLIT ? 0 : planner_window(&g->ahead))};
    a->samples = plan.samples;
    a->rows = settings_of(g)->tail == TAIL_PAD ? grouping_padded_rows(how, groups_per_rank(g))
                                               : max_i64(plan.samples, 1);
    a->cells = a->padding = packs ? a->rows * how->capacity : 0;
    bool ok = buffer_append(payload, &plan, sizeof plan);
    for (int64_t row = 0, end = 0; ok && packs && row < groups; row++) {
        pieces = chosen_pieces(g, row, &count);
        for (int64_t i = 0; i < count; i++)
            a->padding -= pieces[i].count;
        end += count;
        ok = buffer_append(payload, &end, sizeof end);
    }
    for (int64_t group = 0; ok && group < groups; group++) {
        pieces = chosen_pieces(g, group, &count);
        ok = buffer_append(payload, pieces, count * sizeof *pieces);
    }
    return ok;
}

static stoker_status plan_step(grouped_feed *g, buffer *payload, receipt *r, stoker_error *err)
{
    int64_t size;
    g->base.new_runs.size = 0;
    TRY(planner_look(&g->ahead, step_size(g), &size, err));
    if (!choose_groups(g, size) || !write_plan(g, payload, &r->arrival))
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
    sampler_forget_announced(&g->sampler);
}

static stoker_status accept(feed *f, const job_result *result, arrival *a, stoker_error *err)
{
    (void)err;
    receipt r;
    span_read(&(span){result->payload.data + result->payload.size - sizeof r, sizeof r}, &r,
              sizeof r);
    *a = r.arrival;
    source_counts_add(f, &((grouped_feed *)f)->sampler, result);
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
    print = derive_seed(sampler_source_rules(&g->sampler), has_epoch_steps(g));
    g->base.rules_print = derive_seed(print, grouping_fingerprint(grouping_of(g)));
    g->base.checks_sources = sampler_is_mixed(&g->sampler);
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

/* Rare shapes may never fill a batch, and those images would go unseen without a word. */
static void warn_of_dropped_images(const grouped_feed *g)
{
    int64_t drawn = g->scout.next.position;
    int64_t dropped = drawn - (int64_t)(g->scout.queue.pieces.size / sizeof(piece));
    if (grouping_of(g)->drops_short && dropped >= grouping_of(g)->max_rows && 50 * dropped > drawn)
        log_message(&g->base.setup->hooks, STOKER_EVENT_WARNING,
                    "`tail: drop` leaves out %" PRId64 " of %" PRId64
                    " images, which fill no batch "
                    "of their shape; set `bucket.leftovers: merge` to train on them",
                    dropped, drawn);
}

/* A last step that `tail: drop` would have kept may now be too short. */
static stoker_status resize(feed *f, stoker_error *err)
{
    grouped_feed *g = (grouped_feed *)f;
    step_grid before = g->grid;
    feed_state p = g->handed;
    TRY(step_grid_resize(&g->grid, settings_of(g), groups_per_rank(g) * f->ranks.world_size,
                         p.start, err));
    planner_start(&g->scout, 0, (cursor){0});
    stoker_status status = check_first_step(g, err);
    start_at(g, &g->scout, &p);
    if (status == STOKER_OK && !p.ended)
        status = grouped_settle(g, &g->scout, &p, err);
    if (status == STOKER_OK)
        grouped_move_to(g, p);
    else
        g->grid = before;
    return status;
}

static void free_feed(feed *f)
{
    grouped_feed *g = (grouped_feed *)f;
    planner_free(&g->ahead);
    planner_free(&g->scout);
    sample_sizes_close(&g->sizes);
    sampler_free(&g->sampler);
    dealer_free(&g->dealer);
    buffer_free(&f->new_runs);
    free(f->sources);
    free(g);
}

stoker_status grouped_feed_open(feed **out, const setup *s, const stoker_config *config, ranks r,
                                stoker_error *err)
{
    static const feed_ops ops = {plan_batch,          replan,       accept,
                                 start_next_epoch,    grouped_seek, set_indices,
                                 grouped_load,        grouped_save, free_feed,
                                 grouped_count_steps, resize,       grouped_count_passes};
    grouped_feed *g = calloc(1, sizeof *g);
    if (!g)
        return FAIL_MEMORY(err);
    g->base = (feed){.ops = &ops, .setup = s, .ranks = r};
    *out = &g->base;
    g->ahead = g->scout = (planner){&s->grouping, &g->sizes, &g->sampler, has_epoch_steps(g)};
    g->ahead.new_runs = &g->base.new_runs;
    TRY(step_grid_open(&g->grid, &s->settings, groups_per_rank(g) * r.world_size, err));
    TRY(sampler_open(&g->sampler, s, config, err));
    TRY(sampler_open_lanes(&g->sampler, r, err));
    TRY(source_counts_open(&g->base, &g->sampler, err));
    TRY(sample_sizes_open(&g->sizes, s, err));
    TRY(check_all_fit(g, NULL, g->sampler.order.length, err));
    note_members(g);
    grouped_move_to(g, (feed_state){0});
    TRY(check_first_step(g, err));
    warn_of_dropped_images(g);
    return STOKER_OK;
}
