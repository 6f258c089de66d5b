/* Planning batches from job-wide lanes. Without epoch_steps the trainer learns of a lane's end only
 * from a job, so some jobs come back empty. */
#include "loader/feed/lane_feed.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"

/* Seeking deals every unit on the way. */
#define MOST_UNITS_SOUGHT ((int64_t)1 << 30)

static int64_t count_steps(feed *f)
{
    return f->setup->settings.epoch_steps;
}

void lane_feed_settle(lane_feed *f, bool ended)
{
    const lane_deal *d = &f->table.handed;
    f->base.epoch = d->epoch;
    f->base.step = d->step;
    f->base.ended = ended || d->step == count_steps(&f->base);
    int64_t expected = f->base.setup->grouping.kind == GROUP_NONE && lanes_are_endless(f)
                           ? count_steps(&f->base) * units_in_batch(f)
                           : LEAST_ERROR_BASE;
    f->base.error_base = max_i64(f->epoch_samples, expected);
}

/* ---- Planning ---- */

static bool add_entry(const lane_feed *f, buffer *payload, int64_t lane, int64_t next)
{
    lane_entry e = f->table.lanes[lane];
    e.next = next;
    ((lane_plan *)payload->data)->entries++;
    return buffer_append(payload, &e, sizeof e);
}

static stoker_status list_picks(lane_feed *f, buffer *payload, stoker_error *err)
{
    int64_t units = units_in_batch(f);
    if (!buffer_reserve(&f->picks, units * sizeof(lane_pick)) ||
        !buffer_reserve(&f->entry_of, lanes_in_all(f, &f->table) * sizeof(int64_t)))
        return FAIL_MEMORY(err);
    lane_pick *picks = (lane_pick *)f->picks.data;
    int64_t *entry_of = (int64_t *)f->entry_of.data, entries = 0;
    TRY(lane_deal_step(f, &f->table.planned, picks, err));
    for (int64_t i = 0; i < units; i++)
        entry_of[picks[i].lane] = -1;
    bool ok = true;
    for (int64_t i = 0; ok && i < units; i++) {
        if (entry_of[picks[i].lane] < 0) {
            entry_of[picks[i].lane] = entries++;
            ok = add_entry(f, payload, picks[i].lane, picks[i].unit);
        }
    }
    for (int64_t i = 0; ok && i < units; i++)
        ok = buffer_append(payload, &entry_of[picks[i].lane], sizeof(int64_t));
    return ok ? STOKER_OK : FAIL_MEMORY(err);
}

static bool team_has_ended(const lane_feed *f, int team)
{
    for (int64_t i = team; i < lanes_in_all(f, &f->table); i += f->base.lanes)
        if (!f->table.lanes[i].ended)
            return false;
    return true;
}

/* The first team from `turn` on that has not ended, or -1. */
static int next_team(const lane_feed *f, int turn)
{
    for (int i = 0; i < f->base.lanes; i++)
        if (!team_has_ended(f, (turn + i) % f->base.lanes))
            return (turn + i) % f->base.lanes;
    return -1;
}

static stoker_status list_team(lane_feed *f, int team, buffer *payload, stoker_error *err)
{
    ((lane_plan *)payload->data)->passed = f->pending[team]++ * units_in_batch(f);
    f->table.planned.turn = (team + 1) % f->base.lanes;
    for (int64_t i = team; i < lanes_in_all(f, &f->table); i += f->base.lanes)
        if (!add_entry(f, payload, i, f->table.handed.counts[i]))
            return FAIL_MEMORY(err);
    return STOKER_OK;
}

static stoker_status plan_batch(feed *base, buffer *payload, job_request *request,
                                stoker_error *err)
{
    lane_feed *f = (lane_feed *)base;
    lane_deal *d = &f->table.planned;
    if (d->step == count_steps(base)) {
        d->epoch++;
        d->step = 0;
    }
    bool is_endless = lanes_are_endless(f);
    int team = is_endless ? d->turn : (int)max_i64(next_team(f, d->turn), 0);
    lane_plan plan = {is_endless ? d->epoch : f->table.first_pass, team, .units = units_in_batch(f),
                      .closes_lanes = d->teams != base->lanes};
    if (!buffer_append(payload, &plan, sizeof plan))
        return FAIL_MEMORY(err);
    request->items = request->grain = plan.units;
    request->worker = base->workers > 0 ? team % base->workers : ANY_WORKER;
    return is_endless ? list_picks(f, payload, err) : list_team(f, team, payload, err);
}

static void replan(feed *base)
{
    lane_feed *f = (lane_feed *)base;
    lane_deal_copy(f, &f->table.planned, &f->table.handed);
    memset(f->pending, 0, base->lanes * sizeof *f->pending);
}

/* ---- Handing over ---- */

static void take_progress(lane_feed *f, const lane_progress *p, const lane_name *name, arrival *a)
{
    int64_t i = f->table.starts[name->source] + name->number;
    lane_entry *lane = &f->table.lanes[i];
    if (p->after.known.unit >= lane->known.unit)
        lane->known = p->after.known;
    lane->reached = max_i64(lane->reached, p->after.reached);
    if (!lanes_are_endless(f)) {
        f->table.handed.counts[i] = p->after.next;
        lane->ended = p->after.ended;
    }
    f->epoch_samples += p->samples;
    if (f->base.sources) {
        f->base.sources[name->source].samples += p->samples;
        f->base.sources[name->source].tokens += p->tokens;
    }
    if (grouping_packs(&f->base.setup->grouping))
        a->padding -= p->tokens;
}

static void pass_team(lane_feed *f, int team, arrival *a)
{
    lane_deal *d = &f->table.handed;
    f->pending[team]--;
    d->turn = (team + 1) % f->base.lanes;
    d->step += a->rows > 0;
    a->replan = next_team(f, 0) < 0;
    if (a->replan)
        lane_table_restart(f, &f->table, d->epoch + 1);
}

static stoker_status accept(feed *base, const job_result *result, arrival *a, stoker_error *err)
{
    lane_feed *f = (lane_feed *)base;
    const lane_plan *plan = (const lane_plan *)result->payload.data;
    if (result->error && result->error->status == STOKER_ERROR_WORKER)
        return error_copy(err, result->error);
    span reply = result->reply;
    const lane_progress *progress =
        reply_next(&reply, NOTE_PROGRESS, plan->entries * sizeof *progress);
    const lane_note *note = reply_next(&reply, NOTE_LANE, sizeof *note);
    *a = (arrival){.rows = result->error ? 1 : 0, .replan = true};
    if (!note) /* a lane could not be read: the next call tries the same batch */
        return STOKER_OK;
    *a = (arrival){max_i64(note->rows, a->rows), note->samples};
    if (grouping_packs(&base->setup->grouping))
        a->cells = a->padding = a->rows * base->setup->grouping.capacity;
    for (int64_t i = 0; i < plan->entries; i++)
        take_progress(f, &progress[i], &((const lane_entry *)(plan + 1))[i].name, a);
    if (!lanes_are_endless(f))
        pass_team(f, (int)plan->team, a);
    else if (lane_deal_step(f, &f->table.handed, NULL, err) != STOKER_OK)
        return err->status = STOKER_ERROR_WORKER;
    lane_feed_settle(f, a->replan);
    return STOKER_OK;
}

static void start_epoch(lane_feed *f, int64_t epoch, int64_t step)
{
    f->table.handed.epoch = epoch;
    f->table.handed.step = step;
    f->epoch_samples = 0;
    lane_feed_settle(f, false);
}

static void start_next_epoch(feed *base)
{
    start_epoch((lane_feed *)base, base->epoch + 1, 0);
}

/* All lanes keep level, so this rank's stand for all. A stream tells only its whole passes. */
static void count_passes(feed *base)
{
    const lane_feed *f = (lane_feed *)base;
    for (int k = 0; k < base->source_count; k++) {
        double sum = 0, members = (double)f->sources.all[k].load.members;
        int64_t lanes = 0;
        for (int64_t i = f->table.starts[k]; i < f->table.starts[k + 1]; i++) {
            const lane_entry *e = &f->table.lanes[i];
            int64_t reached = max_i64(e->known.sample, e->reached);
            int64_t in_pass = (reached - e->known.before.pass_start) * e->name.count;
            bool is_own = lane_is_own(f, &e->name);
            lanes += is_own;
            sum += is_own *
                   ((double)e->known.before.pass + (members > 0 ? (double)in_pass / members : 0));
        }
        base->sources[k].passes = sum / (double)lanes;
    }
}

/* The next plans simply take more or fewer units. */
static stoker_status resize(feed *f, stoker_error *err)
{
    if (f->setup->dataset.single_pass)
        return FAIL(
            err, STOKER_ERROR_ARGUMENT,
            "this stream can be read only once, so the batches under way cannot be made again");
    return STOKER_OK;
}

/* ---- Seeking ---- */

/* The workers then read their lanes on to there. */
static stoker_status walk_to(lane_feed *f, int64_t epoch, int64_t step, stoker_error *err)
{
    lane_deal *d = &f->table.handed;
    int64_t each = count_steps(&f->base), steps;
    TRY(feed_check_step(step, each, err));
    bool is_behind = epoch < d->epoch || (epoch == d->epoch && step < d->step);
    if (!checked_mul(epoch - (is_behind ? 0 : d->epoch), each, &steps) ||
        (steps += step - (is_behind ? 0 : d->step)) >
            MOST_UNITS_SOUGHT / units_in_batch(f) / f->base.ranks.world_size)
        return FAIL(err, STOKER_ERROR_ARGUMENT,
                    "epoch %" PRId64 " is too far to read on to; load a saved state", epoch);
    if (is_behind)
        lane_table_restart(f, &f->table, 0);
    for (; steps > 0; steps--)
        TRY(lane_deal_step(f, d, NULL, err));
    return STOKER_OK;
}

static stoker_status seek(feed *base, int64_t epoch, int64_t step, stoker_error *err)
{
    lane_feed *f = (lane_feed *)base;
    bool is_plain = base->setup->grouping.kind == GROUP_NONE && !f->sources.all->name;
    if (base->setup->dataset.single_pass)
        return FAIL(err, STOKER_ERROR_ARGUMENT,
                    "this stream can be read only once, so cannot seek");
    if (lanes_are_endless(f) && !is_plain)
        TRY(walk_to(f, epoch, step, err));
    else if (step == 0)
        lane_table_restart(f, &f->table, epoch);
    else
        return FAIL(err, STOKER_ERROR_ARGUMENT,
                    "data that is read in lanes can seek only to step 0; load a saved state to go "
                    "further");
    start_epoch(f, epoch, step);
    return STOKER_OK;
}

static stoker_status set_indices(feed *f, const int64_t *indices, int64_t count, stoker_error *err)
{
    (void)indices, (void)count;
    return FAIL(err, STOKER_ERROR_ARGUMENT, "%s",
                setup_is_stream(f->setup)
                    ? "a stream has no indices to choose from"
                    : "this loader groups samples as it reads them; to choose indices, set "
                      "`job_lanes: off`, which measures all samples first");
}

/* ---- Opening ---- */

static void free_feed(feed *base)
{
    lane_feed *f = (lane_feed *)base;
    lane_table_free(&f->table);
    job_sources_free(&f->sources);
    json_decref(f->identities);
    json_decref(f->absent);
    buffer_free(&f->picks);
    buffer_free(&f->entry_of);
    free(f->pending);
    free(base->sources);
    free(f);
}

static stoker_status open_table(lane_feed *f, stoker_error *err)
{
    lane_cut *cuts = calloc(f->sources.count, sizeof *cuts);
    stoker_status status = cuts ? lanes_choose(f, cuts, err) : FAIL_MEMORY(err);
    if (status == STOKER_OK)
        status = lane_table_open(&f->table, f->sources.count, cuts, err);
    free(cuts);
    TRY(status);
    lane_table_restart(f, &f->table, 0);
    return (f->pending = calloc(f->base.lanes, sizeof *f->pending)) ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status list_sources(lane_feed *f, stoker_error *err)
{
    if (!(f->base.sources = calloc(f->sources.count, sizeof *f->base.sources)))
        return FAIL_MEMORY(err);
    f->base.source_count = f->sources.count;
    f->base.checks_sources = true;
    for (int k = 0; k < f->sources.count; k++)
        f->base.sources[k].name = f->sources.all[k].name;
    return (f->identities = lane_feed_identify(f)) ? STOKER_OK : FAIL_MEMORY(err);
}

stoker_status lane_feed_open(feed **out, const setup *s, const stoker_config *config, ranks r,
                             stoker_error *err)
{
    static const feed_ops ops = {.plan = plan_batch,
                                 .replan = replan,
                                 .accept = accept,
                                 .start_next_epoch = start_next_epoch,
                                 .seek = seek,
                                 .set_indices = set_indices,
                                 .load = lane_feed_load,
                                 .save = lane_feed_save,
                                 .free = free_feed,
                                 .count_steps = count_steps,
                                 .resize = resize,
                                 .count_passes = count_passes};
    if (setup_is_stream(s))
        TRY(stream_check_options(s, config, r, err));
    lane_feed *f = calloc(1, sizeof *f);
    if (!f)
        return FAIL_MEMORY(err);
    f->base = (feed){.ops = &ops, .setup = s, .ranks = r};
    *out = &f->base;
    f->base.order_print = lanes_are_endless(f);
    if (s->grouping.kind != GROUP_NONE)
        f->base.order_print = derive_seed(lanes_are_endless(f), grouping_fingerprint(&s->grouping));
    f->base.rules_print = f->base.order_print;
    TRY(job_sources_open(&f->sources, s, err));
    if (f->sources.all->name)
        TRY(list_sources(f, err));
    TRY(open_table(f, err));
    lane_feed_settle(f, false);
    return STOKER_OK;
}
