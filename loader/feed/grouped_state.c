/* Where a grouped feed stands: finding, saving and loading its state. */
#include "base/error.h"
#include "base/sizes.h"
#include "loader/feed/grouped_feed.h"

stoker_status grouped_settle(const grouped_feed *g, planner *p, feed_state *at, stoker_error *err)
{
    bool begun = at->start.taken > 0;
    int64_t least = g->grid.drops_tail && begun ? step_size(g) : 1, waiting;
    TRY(planner_look(p, least, &waiting, err));
    at->at = planner_cursor(p);
    at->ended = begun && (waiting < least || at->start.step == g->grid.epoch_steps);
    return STOKER_OK;
}

void grouped_move_to(grouped_feed *g, feed_state p)
{
    int64_t samples =
        has_epoch_steps(g) ? p.at.position - p.epoch_start.position : g->sampler.order.length;
    g->handed = p;
    g->base.epoch = p.start.epoch;
    g->base.step = p.start.step;
    g->base.ended = p.ended;
    g->base.error_base = divide_up(max_i64(samples, 0), g->base.ranks.world_size);
    if (has_epoch_steps(g))
        g->base.error_base = max_i64(g->base.error_base, LEAST_ERROR_BASE);
}

/* An epoch with nothing in it is one step of padding. */
static int64_t steps_for(const step_grid *grid, int64_t epoch, int64_t groups)
{
    return max_i64(step_grid_count(grid, epoch, groups), 1);
}

/* Epochs differ only where their samples' order does. */
int64_t grouped_count_steps(feed *f)
{
    grouped_feed *g = (grouped_feed *)f;
    int64_t epoch = g->sampler.order.shuffle || g->sampler.weights ? f->epoch : 0;
    if (!has_epoch_steps(g) && epoch != g->counted_epoch) {
        g->counted_epoch = -1;
        planner_start(&g->scout, epoch, (cursor){0});
        if (planner_skip(&g->scout, INT64_MAX, &g->counted_groups, NULL) != STOKER_OK)
            return -1;
        g->counted_epoch = epoch;
    }
    return steps_for(&g->grid, f->epoch, g->counted_groups);
}

/* Walks the scout to the start of the epoch that `p` begins, from the nearest known group. */
static stoker_status walk_to_epoch(grouped_feed *g, feed_state *p, stoker_error *err)
{
    const step_start *known = &g->handed.start;
    int64_t from = 0, skipped;
    if (has_epoch_steps(g) && known->origin + known->taken <= p->start.origin) {
        from = known->origin + known->taken;
        p->at = g->handed.at;
    } else if (has_epoch_steps(g) && known->origin <= p->start.origin) {
        from = known->origin;
        p->at = g->handed.epoch_start;
    }
    start_at(g, &g->scout, p);
    TRY(planner_skip(&g->scout, p->start.origin - from, &skipped, err));
    TRY(grouped_settle(g, &g->scout, p, err));
    p->epoch_start = p->at;
    return STOKER_OK;
}

/* Walks on from there to `goal`, or to the epoch's end if that comes first. */
static stoker_status walk_to_step(grouped_feed *g, feed_state *p, step_start goal,
                                  stoker_error *err)
{
    const step_start *known = &g->handed.start;
    int64_t skipped;
    if (known->epoch == goal.epoch && known->origin == goal.origin && known->taken > 0 &&
        known->taken <= goal.taken) {
        *p = g->handed;
        start_at(g, &g->scout, p);
    }
    TRY(planner_skip(&g->scout, goal.taken - p->start.taken, &skipped, err));
    p->start.taken += skipped;
    p->start.step = goal.step;
    return grouped_settle(g, &g->scout, p, err);
}

stoker_status grouped_seek(feed *f, int64_t epoch, int64_t step, stoker_error *err)
{
    grouped_feed *g = (grouped_feed *)f;
    step_grid grid = g->grid;
    step_start goal;
    if (has_epoch_steps(g))
        TRY(feed_check_step(step, grid.epoch_steps, err));
    TRY(step_grid_seek(&grid, epoch, step, &goal, err));
    feed_state p = {{.epoch = epoch, .origin = goal.origin}};
    if (has_epoch_steps(g) || step > 0) {
        TRY(walk_to_epoch(g, &p, err));
        TRY(walk_to_step(g, &p, goal, err));
    }
    TRY(feed_check_step(step, steps_for(&grid, epoch, p.start.taken), err));
    g->grid = grid;
    grouped_move_to(g, p);
    return STOKER_OK;
}

json_t *grouped_save(const feed *f)
{
    const feed_state *p = &((const grouped_feed *)f)->handed;
    return json_pack("{sIsIsIsIs[II]s[II]sb}", "epoch", (json_int_t)p->start.epoch, "step",
                     (json_int_t)p->start.step, "units", (json_int_t)p->start.taken, "origin",
                     (json_int_t)p->start.origin, "cursor", (json_int_t)p->at.position,
                     (json_int_t)p->at.offset, "epoch_start", (json_int_t)p->epoch_start.position,
                     (json_int_t)p->epoch_start.offset, "ended", (int)p->ended);
}

stoker_status grouped_load(feed *f, json_t *saved, stoker_error *err)
{
    grouped_feed *g = (grouped_feed *)f;
    json_int_t n[7];
    int ended;
    bool sound =
        json_unpack(saved, "{sIsIsIs[II]s[II]sb}", "epoch", &n[0], "units", &n[1], "origin", &n[2],
                    "cursor", &n[3], &n[4], "epoch_start", &n[5], &n[6], "ended", &ended) == 0;
    for (size_t i = 0; sound && i < COUNT_OF(n); i++)
        sound = n[i] >= 0 && n[i] <= (i == 0 ? MAX_EPOCH : MAX_POSITION);
    if (!sound)
        return FAIL(err, STOKER_ERROR_STATE, "its place is not one in this dataset");
    feed_state p = {{n[0], 0, n[1], n[2]}, {n[3], n[4]}, {n[5], n[6]}};
    step_grid grid = g->grid;
    int64_t dropped = 0;
    start_at(g, &g->scout, &p);
    if (ended && !has_epoch_steps(g))
        TRY(planner_skip(&g->scout, INT64_MAX, &dropped, err));
    p.start.taken += dropped;
    step_grid_resume(&grid, saved, ended, &f->setup->hooks, &p.start);
    TRY(grouped_settle(g, &g->scout, &p, err));
    p.ended |= ended;
    g->grid = grid;
    grouped_move_to(g, p);
    return STOKER_OK;
}
