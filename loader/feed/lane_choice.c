/* How many lanes and teams there are. States hold the lanes, so these rules may change. */
#include <inttypes.h>

#include "base/error.h"
#include "base/log.h"
#include "base/sizes.h"
#include "loader/feed/lane_feed.h"

enum { USUAL_LANES = 64, USUAL_PACKING_LANES = 32, GROUPING_TEAMS = 8 };
enum { LEAST_TEAMS = 4, MOST_TEAMS = 16 };

/* A step of all ranks draws on this many lanes, where there are enough. */
enum { LANES_IN_STEP = 16 };

/* Each lane ends a pass with a row that is not full. */
enum { LEAST_MEMBERS_IN_LANE = 128 };

static const settings *settings_of(const lane_feed *f)
{
    return &f->base.setup->settings;
}

static grouping_kind kind_of_groups(const lane_feed *f)
{
    return f->base.setup->grouping.kind;
}

/* ---- Lanes ---- */

static int64_t lanes_for_each_rank(const lane_feed *f)
{
    grouping_kind kind = kind_of_groups(f);
    int64_t teams = settings_of(f)->lanes > 0 ? settings_of(f)->lanes
                    : kind == GROUP_NONE      ? LEAST_TEAMS
                                              : GROUPING_TEAMS;
    /* A bucket's samples come from one lane anyway, and its windows may be large. */
    int64_t usual = kind == GROUP_NONE      ? USUAL_LANES
                    : kind == GROUP_BUCKETS ? 1
                                            : USUAL_PACKING_LANES;
    return teams * divide_up(usual, teams * f->base.ranks.world_size);
}

/* With as many shards in every lane, all come to the end of a pass together. */
static int64_t lanes_for_stream(const lane_feed *f, int64_t shards)
{
    int64_t wanted = lanes_for_each_rank(f) * f->base.ranks.world_size;
    for (int64_t lanes = wanted; lanes <= min_i64(2 * wanted, shards); lanes++)
        if (shards % lanes == 0)
            return lanes;
    return min_i64(wanted, shards);
}

static int64_t lanes_for_indexed(const lane_feed *f, lane_load load)
{
    int world_size = f->base.ranks.world_size;
    int64_t each = lanes_for_each_rank(f);
    int64_t most =
        min_i64(load.members / LEAST_MEMBERS_IN_LANE,
                settings_of(f)->lanes > 0 ? INT64_MAX : lanes_auto_count(load, world_size, true));
    while (each > 1 && each * world_size > most)
        each /= 2;
    return min_i64(each * world_size, load.members);
}

static stoker_status cut_source(const lane_feed *f, const job_source *source, lane_cut *cut,
                                stoker_error *err)
{
    const settings *s = settings_of(f);
    if (s->job_lanes > source->max_lanes && f->sources.count == 1)
        return FAIL_AT(settings_node(s, "job_lanes"), err,
                       "%" PRId64 " lanes need as many %s, and there are %" PRId64, s->job_lanes,
                       source->is_stream ? "shards or other parts" : "samples", source->max_lanes);
    cut->lanes = s->job_lanes > 0    ? min_i64(s->job_lanes, source->max_lanes)
                 : source->is_stream ? lanes_for_stream(f, source->max_lanes)
                                     : lanes_for_indexed(f, source->load);
    cut->lanes = min_i64(cut->lanes, MAX_JOB_LANES);
    cut->seed = source->seed;
    cut->window = source->is_stream ? 0
                  : s->shuffle_window > 0
                      ? s->shuffle_window
                      : lanes_auto_window(source->load, f->sources.count, (int)cut->lanes);
    return STOKER_OK;
}

/* ---- Teams ---- */

/* A number that divides the lanes is worth a few teams more or less, since no lane is read twice.
 */
static int64_t count_teams(const lane_feed *f, int64_t lanes)
{
    int64_t world_size = f->base.ranks.world_size, each = lanes / world_size;
    int64_t wanted = kind_of_groups(f) == GROUP_NONE
                         ? clamp_i64(lanes / LANES_IN_STEP, LEAST_TEAMS, MOST_TEAMS)
                         : GROUPING_TEAMS;
    if (!lanes_are_endless(f) || each <= 1)
        return clamp_i64(each, 1, wanted);
    for (int64_t teams = min_i64(wanted, each); teams > wanted / 2 || teams == each; teams--)
        if (lanes % (teams * world_size) == 0)
            return teams;
    for (int64_t teams = wanted + 1; teams < 2 * wanted; teams++)
        if (lanes % (teams * world_size) == 0)
            return teams;
    return min_i64(wanted, each / 2);
}

/* ---- Checks ---- */

static stoker_status check_mix(const lane_feed *f, stoker_error *err)
{
    const settings *s = settings_of(f);
    bool is_off = settings_weights_are_off(s);
    if (s->weights && !is_off)
        return FAIL_AT(s->weights, err,
                       "a mix draws by the weights of its sources; remove `weights`");
    if (is_off && lanes_are_endless(f))
        return FAIL_AT(s->weights, err,
                       "under `epoch_steps`, a mix that is read in lanes draws by its weights; "
                       "remove one of the two, or set `weights: null`");
    if (!is_off && !lanes_are_endless(f))
        return FAIL_AT(s->dataset, err,
                       "a mix of streams has no length; set `epoch_steps`, or `weights: off` to "
                       "read every sample once");
    const value *weigh = value_get(s->dataset, "weigh");
    bool draws_rows = !is_off && grouping_packs(&f->base.setup->grouping);
    if (draws_rows && value_is(weigh, "samples"))
        return FAIL_AT(weigh, err,
                       "this mix is packed as it is read, so its weights are shares of the tokens; "
                       "write `weigh: tokens`%s",
                       setup_is_stream(f->base.setup)
                           ? ""
                           : ", or set `job_lanes: off`, which measures all samples first");
    if (draws_rows && !value_is(weigh, "tokens"))
        log_message(&f->base.setup->hooks, STOKER_EVENT_NOTE,
                    "this mix is packed as it is read, so its weights are shares of the rows, and "
                    "so of the tokens; write `weigh: tokens` to say so");
    return STOKER_OK;
}

static stoker_status check_sharing(const lane_feed *f, const job_source *source, int64_t lanes,
                                   stoker_error *err)
{
    const setup *s = f->base.setup;
    int64_t teams = (int64_t)f->base.lanes * f->base.ranks.world_size;
    if (!lanes_are_endless(f) || lanes % teams == 0)
        return STOKER_OK;
    if (s->dataset.single_pass)
        return FAIL_AT(settings_node(&s->settings, "job_lanes"), err,
                       "this stream can be read only once, so its %" PRId64
                       " lanes must divide evenly among the %" PRId64 " `lanes` of all ranks",
                       lanes, teams);
    if (teams >= 2 * lanes && f->base.ranks.rank == 0)
        log_message(
            &s->hooks, STOKER_EVENT_NOTE,
            "%s%s has %" PRId64 " lane%s for %" PRId64 " readers, so each sample is %s about "
            "%" PRId64 " times; %s",
            source->name ? "source " : "the dataset", source->name ? source->name : "", lanes,
            lanes == 1 ? "" : "s", teams,
            kind_of_groups(f) == GROUP_NONE ? "read" : "read and transformed", teams / lanes,
            lanes < source->max_lanes ? "raise `job_lanes`" : "cut it into more shards");
    return STOKER_OK;
}

stoker_status lanes_choose(lane_feed *f, lane_cut *cuts, stoker_error *err)
{
    const settings *s = settings_of(f);
    int64_t most = 1, all = 0;
    if (f->sources.all->name)
        TRY(check_mix(f, err));
    for (int k = 0; k < f->sources.count; k++) {
        TRY(cut_source(f, &f->sources.all[k], &cuts[k], err));
        most = max_i64(most, cuts[k].lanes);
        all += cuts[k].lanes;
    }
    f->base.lanes =
        (int)(s->lanes > 0 ? s->lanes : count_teams(f, lanes_are_endless(f) ? most : all));
    if (!lanes_are_endless(f))
        f->base.lanes = (int)min_i64(f->base.lanes, all);
    for (int k = 0; k < f->sources.count; k++)
        TRY(check_sharing(f, &f->sources.all[k], cuts[k].lanes, err));
    return STOKER_OK;
}
