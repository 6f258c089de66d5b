/* The feed of a map dataset. Its whole state is a position in one order that all ranks share. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"
#include "loader/feed/map_plan.h"
#include "loader/feed/source_counts.h"
#include "loader/order/sampler/sampler_lanes.h"
#include "loader/order/sampler/sampler_state.h"

enum { SAMPLES_AHEAD = 128 };

typedef struct feed_state {
    step_start start;
    bool ended;
} feed_state;

typedef struct map_feed {
    feed base;
    sampler sampler;
    lister lister;
    step_grid grid;
    feed_state handed, planned;
} map_feed;

/* This rank's part of one step. */
typedef struct share {
    int64_t first, stride, samples, rows;
} share;

static const settings *settings_of(const map_feed *m)
{
    return &m->base.setup->settings;
}

static int64_t step_size(const map_feed *m)
{
    return m->grid.step_size;
}

static bool has_epoch_steps(const map_feed *m)
{
    return settings_of(m)->epoch_steps > 0;
}

/* What the epoch has left for a step that starts here. */
static int64_t samples_for_step(const map_feed *m, step_start at)
{
    if (has_epoch_steps(m))
        return at.step < m->grid.epoch_steps ? step_size(m) : 0;
    return min_i64(step_size(m), m->sampler.order.length - at.taken);
}

static feed_state state_at(const map_feed *m, step_start at)
{
    return (feed_state){at, samples_for_step(m, at) < (m->grid.drops_tail ? step_size(m) : 1)};
}

/* A rank left with nothing gets one row of padding. Copies of a sample are neighbours in the order,
 * so with `repeats` the ranks take turns. */
static share share_at(const map_feed *m, step_start at)
{
    ranks r = m->base.ranks;
    int64_t position = at.origin + at.taken, before;
    int64_t samples = feed_deal(r, samples_for_step(m, at), &before);
    share s = settings_of(m)->repeats > 1 ? (share){position + r.rank, r.world_size, samples}
                                          : (share){position + before, 1, samples};
    s.rows = settings_of(m)->tail == TAIL_PAD ? settings_of(m)->batch_size : max_i64(s.samples, 1);
    return s;
}

static feed_state step_after(const map_feed *m, step_start at)
{
    at.taken += samples_for_step(m, at);
    at.step++;
    return state_at(m, at);
}

static feed_state epoch_after(const map_feed *m, feed_state p)
{
    return (feed_state){step_grid_next_epoch(&m->grid, p.start)};
}

static void move_to(map_feed *m, feed_state p)
{
    m->handed = p;
    m->base.epoch = p.start.epoch;
    m->base.step = p.start.step;
    m->base.ended = p.ended;
}

static int64_t count_steps(feed *f)
{
    const map_feed *m = (map_feed *)f;
    return step_grid_count(&m->grid, f->epoch, m->sampler.order.length);
}

static standpoint standpoint_at(const map_feed *m, step_start at)
{
    return (standpoint){has_epoch_steps(m) ? 0 : at.epoch, at.origin + at.taken};
}

/* Past the batches that workers are on, by enough samples to cover a slow read. */
static int64_t steps_ahead(const map_feed *m)
{
    int64_t in_hand = setup_keeps_batches_whole(m->base.setup) ? m->base.workers : 0;
    return in_hand + divide_up(SAMPLES_AHEAD, settings_of(m)->batch_size);
}

static stoker_status plan_batch(feed *f, buffer *payload, job_request *request, stoker_error *err)
{
    map_feed *m = (map_feed *)f;
    if (m->planned.ended)
        m->planned = epoch_after(m, m->planned);
    share s = share_at(m, m->planned.start);
    standpoint at = standpoint_at(m, m->planned.start);
    map_plan plan = {.order = m->sampler.order,
                     .epoch = m->planned.start.epoch,
                     .pass = at.pass,
                     .position = s.first,
                     .samples = s.samples,
                     .stride = s.stride,
                     .step_size = step_size(m),
                     .steps_ahead = steps_ahead(m)};
    positions step = {at.pass, at.position, 1, samples_for_step(m, m->planned.start)};
    if (!map_write_plan(f, &m->sampler, &m->lister, plan, step, payload))
        return FAIL_MEMORY(err);
    request->items = s.rows;
    request->grain = feed_grain(f, s.rows);
    request->worker = ANY_WORKER;
    m->planned = step_after(m, m->planned.start);
    return STOKER_OK;
}

static void replan(feed *f)
{
    map_feed *m = (map_feed *)f;
    m->planned = m->handed;
    sampler_forget_announced(&m->sampler);
}

static stoker_status accept(feed *f, const job_result *result, arrival *a, stoker_error *err)
{
    (void)err;
    map_feed *m = (map_feed *)f;
    share s = share_at(m, m->handed.start);
    *a = (arrival){s.rows, s.samples};
    source_counts_add(f, &m->sampler, result);
    move_to(m, step_after(m, m->handed.start));
    return STOKER_OK;
}

static void start_next_epoch(feed *f)
{
    map_feed *m = (map_feed *)f;
    move_to(m, epoch_after(m, m->handed));
}

static stoker_status seek(feed *f, int64_t epoch, int64_t step, stoker_error *err)
{
    map_feed *m = (map_feed *)f;
    int64_t length = m->sampler.order.length;
    step_grid grid = m->grid;
    step_start at;
    TRY(step_grid_seek(&grid, epoch, step, &at, err));
    TRY(feed_check_step(step, step_grid_count(&grid, epoch, length), err));
    if (!has_epoch_steps(m))
        at.taken = min_i64(at.taken, length);
    standpoint goal = standpoint_at(m, at);
    m->sampler.mixer.change.holds =
        mixer_is_changed_at(&m->sampler.mixer, goal.pass, goal.position);
    m->grid = grid;
    move_to(m, state_at(m, at));
    return STOKER_OK;
}

static stoker_status check_size(const map_feed *m, int64_t members, stoker_error *err)
{
    const settings *s = settings_of(m);
    if (!has_epoch_steps(m) && s->tail == TAIL_DROP && members < step_size(m))
        return FAIL_AT(settings_node(s, "tail"), err,
                       "`drop` leaves no batch: a step takes %" PRId64
                       " samples, and there are %" PRId64 "; lower batch_size, or use `keep`",
                       step_size(m), members);
    return STOKER_OK;
}

static void measure_epoch(map_feed *m)
{
    int64_t size =
        has_epoch_steps(m) ? m->grid.epoch_steps * step_size(m) : m->sampler.order.length;
    m->base.error_base = divide_up(size, m->base.ranks.world_size);
    m->base.order_print = derive_seed(m->sampler.fingerprint, has_epoch_steps(m));
    m->base.rules_print = derive_seed(sampler_source_rules(&m->sampler), has_epoch_steps(m));
    m->base.checks_sources = sampler_is_mixed(&m->sampler);
}

static stoker_status resize(feed *f, stoker_error *err)
{
    map_feed *m = (map_feed *)f;
    step_grid before = m->grid;
    TRY(step_grid_resize(&m->grid, settings_of(m), settings_of(m)->batch_size * f->ranks.world_size,
                         m->handed.start, err));
    stoker_status status = check_size(m, m->sampler.order.length, err);
    if (status != STOKER_OK) {
        m->grid = before;
        return status;
    }
    measure_epoch(m);
    move_to(m, (feed_state){m->handed.start, f->ended || state_at(m, m->handed.start).ended});
    return STOKER_OK;
}

static void count_passes(feed *f)
{
    map_feed *m = (map_feed *)f;
    source_counts_set_passes(f, &m->sampler, standpoint_at(m, m->handed.start));
}

static stoker_status set_indices(feed *f, const int64_t *indices, int64_t count, stoker_error *err)
{
    map_feed *m = (map_feed *)f;
    TRY(check_size(m, count, err));
    TRY(sampler_set_list(&m->sampler, indices, count, err));
    measure_epoch(m);
    m->grid.anchor = (step_start){.epoch = f->epoch, .origin = m->handed.start.origin};
    move_to(m, (feed_state){m->grid.anchor});
    return STOKER_OK;
}

static json_t *save(const feed *f)
{
    map_feed *m = (map_feed *)f;
    const step_start *at = &m->handed.start;
    json_t *place = json_pack("{sIsIsIsIsb}", "epoch", (json_int_t)at->epoch, "step",
                              (json_int_t)at->step, "position", (json_int_t)at->taken, "origin",
                              (json_int_t)at->origin, "ended", f->ended);
    if (place && step_grid_save(&m->grid, place) &&
        sampler_save(&m->sampler, standpoint_at(m, *at), place))
        return place;
    json_decref(place);
    return NULL;
}

static stoker_status fail_unsound(stoker_error *err)
{
    return FAIL(err, STOKER_ERROR_STATE, "its place is not one in this dataset");
}

static stoker_status resume(map_feed *m, json_t *saved, step_start at, resumption *r,
                            stoker_error *err)
{
    TRY(sampler_load(&m->sampler, saved, r, err));
    if (!r->endless && at.taken > m->sampler.order.length && !r->has_changed)
        return fail_unsound(err);
    if (!r->endless && (r->ended || r->has_changed))
        at.taken = r->ended ? m->sampler.order.length : r->position;
    step_grid_resume(&m->grid, saved, r->ended, &m->base.setup->hooks, &at);
    move_to(m, (feed_state){at, r->ended || state_at(m, at).ended});
    return STOKER_OK;
}

static stoker_status load(feed *f, json_t *saved, stoker_error *err)
{
    map_feed *m = (map_feed *)f;
    json_int_t epoch, position, origin;
    int ended;
    if (json_unpack(saved, "{sIsIsIsb}", "epoch", &epoch, "position", &position, "origin", &origin,
                    "ended", &ended) != 0 ||
        epoch < 0 || epoch > MAX_EPOCH || position < 0 || origin < 0 || origin > MAX_POSITION ||
        position > MAX_POSITION)
        return fail_unsound(err);
    step_start at = {epoch, 0, position, origin};
    resumption r = {standpoint_at(m, at).pass, .endless = has_epoch_steps(m), .ended = ended};
    return sampler_end_load(&m->sampler, &r, resume(m, saved, at, &r, err));
}

static void free_feed(feed *f)
{
    sampler_free(&((map_feed *)f)->sampler);
    lister_free(&((map_feed *)f)->lister);
    buffer_free(&f->new_runs);
    free(f->sources);
    free(f);
}

stoker_status map_feed_open(feed **out, const setup *s, const stoker_config *config, ranks r,
                            stoker_error *err)
{
    static const feed_ops ops = {plan_batch, replan,      accept, start_next_epoch,
                                 seek,       set_indices, load,   save,
                                 free_feed,  count_steps, resize, count_passes};
    map_feed *m = calloc(1, sizeof *m);
    if (!m)
        return FAIL_MEMORY(err);
    m->base = (feed){.ops = &ops, .setup = s, .ranks = r};
    *out = &m->base;
    TRY(step_grid_open(&m->grid, &s->settings, s->settings.batch_size * r.world_size, err));
    TRY(sampler_open(&m->sampler, s, config, err));
    TRY(sampler_open_lanes(&m->sampler, r, err));
    TRY(check_size(m, m->sampler.order.length, err));
    measure_epoch(m);
    return source_counts_open(&m->base, &m->sampler, err);
}
