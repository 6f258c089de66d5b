/* Where a grouped feed stands: finding, saving and loading its state. */
#include "base/config/value_json.h"
#include "base/error.h"
#include "base/sizes.h"
#include "loader/feed/grouped_feed.h"
#include "loader/feed/source_counts.h"
#include "loader/order/sampler/sampler_state.h"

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

/* The earliest point from which an epoch can be planned, with the groups of the run (under
 * epoch_steps) or of the epoch before it: the start, unless a mix has been changed since. */
static cursor earliest_in(const grouped_feed *g, int64_t epoch, int64_t *units)
{
    const mix_change *c = &g->sampler.mixer.change;
    bool is_changed = c->holds && (has_epoch_steps(g) || c->pass == epoch);
    *units = is_changed ? c->units : 0;
    return (cursor){is_changed ? c->position : 0};
}

/* Epochs differ only where their samples' order does. */
int64_t grouped_count_steps(feed *f)
{
    grouped_feed *g = (grouped_feed *)f;
    const sampler *s = &g->sampler;
    bool differ = s->order.shuffle || s->weights || s->mixer.goes_on || s->mixer.change.holds;
    int64_t epoch = differ ? f->epoch : 0, before;
    if (!has_epoch_steps(g) && epoch != g->counted_epoch) {
        g->counted_epoch = -1;
        planner_start(&g->scout, epoch, earliest_in(g, epoch, &before));
        if (planner_skip(&g->scout, INT64_MAX, &g->counted_groups, NULL) != STOKER_OK)
            return -1;
        g->counted_groups += before;
        g->counted_epoch = epoch;
    }
    return steps_for(&g->grid, f->epoch, g->counted_groups);
}

/* Walks the scout to the start of the epoch that `p` begins, from the nearest known group. */
static stoker_status walk_to_epoch(grouped_feed *g, feed_state *p, stoker_error *err)
{
    const step_start *known = &g->handed.start;
    int64_t from, skipped;
    p->at = earliest_in(g, p->start.epoch, &from);
    if (has_epoch_steps(g) && known->origin + known->taken <= p->start.origin) {
        from = known->origin + known->taken;
        p->at = g->handed.at;
    } else if (has_epoch_steps(g) && known->origin <= p->start.origin && known->origin >= from) {
        from = known->origin;
        p->at = g->handed.epoch_start;
    }
    p->start.taken = max_i64(from - p->start.origin, 0);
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

static stoker_status walk_to(grouped_feed *g, const step_grid *grid, step_start goal, feed_state *p,
                             stoker_error *err)
{
    *p = (feed_state){{.epoch = goal.epoch, .origin = goal.origin}};
    if (has_epoch_steps(g) || goal.step > 0) {
        TRY(walk_to_epoch(g, p, err));
        TRY(walk_to_step(g, p, goal, err));
    }
    return feed_check_step(goal.step, steps_for(grid, goal.epoch, p->start.taken), err);
}

static bool is_before_change(const grouped_feed *g, step_start goal)
{
    const mix_change *c = &g->sampler.mixer.change;
    int64_t pass = has_epoch_steps(g) ? 0 : goal.epoch;
    return c->holds && (pass == c->pass ? goal.origin + goal.taken < c->units : pass < c->pass);
}

stoker_status grouped_seek(feed *f, int64_t epoch, int64_t step, stoker_error *err)
{
    grouped_feed *g = (grouped_feed *)f;
    mix_change *change = &g->sampler.mixer.change;
    step_grid grid = g->grid;
    step_start goal;
    feed_state p, handed = g->handed;
    if (has_epoch_steps(g))
        TRY(feed_check_step(step, grid.epoch_steps, err));
    TRY(step_grid_seek(&grid, epoch, step, &goal, err));
    bool undoes_change = is_before_change(g, goal);
    if (undoes_change) { /* then where the feed stands is no help in finding the goal */
        change->holds = false;
        g->handed = (feed_state){0};
        g->counted_epoch = -1;
    }
    stoker_status status = walk_to(g, &grid, goal, &p, err);
    change->holds |= undoes_change && status != STOKER_OK;
    if (status == STOKER_OK)
        g->grid = grid;
    grouped_move_to(g, status == STOKER_OK ? p : handed);
    return status;
}

/* ---- Saving and loading ---- */

/* Only a mix needs more than the cursor. */
static stoker_status find_standpoint(grouped_feed *g, standpoint *at)
{
    start_at(g, &g->scout, &g->handed);
    *at = (standpoint){g->scout.pass, g->handed.at.position};
    return sampler_is_mixed(&g->sampler) ? planner_standpoint(&g->scout, at, NULL) : STOKER_OK;
}

void grouped_count_passes(feed *f)
{
    grouped_feed *g = (grouped_feed *)f;
    standpoint at;
    if (find_standpoint(g, &at) == STOKER_OK)
        source_counts_set_passes(f, &g->sampler, at);
}

json_t *grouped_save(const feed *f)
{
    grouped_feed *g = (grouped_feed *)f;
    const feed_state *p = &g->handed;
    standpoint at;
    json_t *place =
        json_pack("{sIsIsIsIs[II]s[II]sb}", "epoch", (json_int_t)p->start.epoch, "step",
                  (json_int_t)p->start.step, "units", (json_int_t)p->start.taken, "origin",
                  (json_int_t)p->start.origin, "cursor", (json_int_t)p->at.position,
                  (json_int_t)p->at.offset, "epoch_start", (json_int_t)p->epoch_start.position,
                  (json_int_t)p->epoch_start.offset, "ended", (int)p->ended);
    if (place && step_grid_save(&g->grid, place) && find_standpoint(g, &at) == STOKER_OK &&
        sampler_save(&g->sampler, at, place) &&
        (!f->checks_sources ||
         json_object_set_new(place, "sizes", json_hex(g->sizes.fingerprint)) == 0))
        return place;
    json_decref(place);
    return NULL;
}

static stoker_status resume(grouped_feed *g, json_t *saved, feed_state p, resumption *r,
                            stoker_error *err)
{
    const json_t *sizes = json_object_get(saved, "sizes");
    step_grid grid = g->grid;
    int64_t dropped = 0;
    TRY(sampler_load(&g->sampler, saved, r, err));
    if (sizes && r->has_same_sources && !json_is_hex(sizes, g->sizes.fingerprint))
        return FAIL(err, STOKER_ERROR_STATE,
                    "it is from another order: the samples have other sizes now, through their "
                    "files or their `transforms`");
    if (r->has_changed)
        p.at = (cursor){r->position};
    start_at(g, &g->scout, &p);
    if (r->ended && !r->endless)
        TRY(planner_skip(&g->scout, INT64_MAX, &dropped, err));
    p.start.taken += dropped;
    step_grid_resume(&grid, saved, r->ended, &g->base.setup->hooks, &p.start);
    TRY(grouped_settle(g, &g->scout, &p, err));
    p.ended |= r->ended;
    g->grid = grid;
    g->counted_epoch = -1;
    grouped_move_to(g, p);
    return STOKER_OK;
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
    resumption r = {has_epoch_steps(g) ? 0 : p.start.epoch, p.start.origin + p.start.taken,
                    has_epoch_steps(g), ended};
    return sampler_end_load(&g->sampler, &r, resume(g, saved, p, &r, err));
}
