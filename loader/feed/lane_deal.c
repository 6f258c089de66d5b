/* Which lane gives each unit of a step. The choices are part of the order format. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "datasets/mix/mix_schedule.h"
#include "loader/feed/lane_feed.h"

stoker_status lane_table_open(lane_table *t, int sources, const lane_cut *cuts, stoker_error *err)
{
    *t = (lane_table){.starts = calloc(sources + 1, sizeof *t->starts)};
    if (!t->starts)
        return FAIL_MEMORY(err);
    for (int k = 0; k < sources; k++)
        t->starts[k + 1] = t->starts[k] + cuts[k].lanes;
    size_t count = (size_t)t->starts[sources] + 1;
    t->lanes = calloc(count, sizeof *t->lanes);
    t->handed.counts = calloc(count, sizeof(int64_t));
    t->planned.counts = calloc(count, sizeof(int64_t));
    if (!t->lanes || !t->handed.counts || !t->planned.counts)
        return FAIL_MEMORY(err);
    for (int k = 0; k < sources; k++)
        for (int64_t i = 0; i < cuts[k].lanes; i++)
            t->lanes[t->starts[k] + i].name =
                (lane_name){k, i, cuts[k].lanes, 0, cuts[k].window, cuts[k].seed};
    return STOKER_OK;
}

void lane_table_free(lane_table *t)
{
    free(t->lanes);
    free(t->starts);
    free(t->handed.counts);
    free(t->planned.counts);
    mixture_free(&t->handed.mixture);
    mixture_free(&t->planned.mixture);
}

void lane_table_restart(const lane_feed *f, lane_table *t, int64_t pass)
{
    t->first_pass = pass;
    t->handed.teams = f->base.lanes;
    t->handed.taken = t->handed.drawn = t->handed.turn = 0;
    for (int64_t i = 0; i < lanes_in_all(f, t); i++) {
        t->lanes[i] = (lane_entry){t->lanes[i].name, .known.before.pass = pass};
        t->lanes[i].name.first_pass = pass;
        t->handed.counts[i] = 0;
    }
}

void lane_deal_copy(const lane_feed *f, lane_deal *to, const lane_deal *from)
{
    lane_deal kept = *to;
    *to = *from;
    to->counts = memcpy(kept.counts, from->counts, lanes_in_all(f, &f->table) * sizeof(int64_t));
    to->mixture = kept.mixture;
    to->entry = kept.entry;
}

/* The teams of all ranks that have the same turn are neighbours, so a step reads the same lanes on
 * any number of ranks. */
static int64_t team_number(const lane_feed *f, int turn, int rank)
{
    return (int64_t)turn * f->base.ranks.world_size + rank;
}

/* A team reads the lanes from `*first` to before the one that is returned. */
static int64_t lanes_of_team(const lane_feed *f, int64_t team, int turns, int64_t lanes,
                             int64_t *first)
{
    int64_t teams = team_number(f, turns, 0);
    *first = team * lanes / teams;
    return divide_up((team + 1) * lanes, teams);
}

bool lane_is_own(const lane_feed *f, const lane_name *name)
{
    if (f->table.handed.teams != f->base.lanes) /* it may yet read any */
        return true;
    for (int turn = 0; turn < f->base.lanes; turn++) {
        int64_t first, team = team_number(f, turn, f->base.ranks.rank);
        if (name->number < lanes_of_team(f, team, f->base.lanes, name->count, &first) &&
            name->number >= first)
            return true;
    }
    return false;
}

/* Taking from the lane that has given the fewest keeps all level, shared ones too. */
static int64_t pick_lane(const lane_feed *f, const lane_deal *d, int64_t team, int source)
{
    const int64_t *start = &f->table.starts[source], *counts = d->counts + *start;
    int64_t least, end = lanes_of_team(f, team, d->teams, start[1] - start[0], &least);
    for (int64_t i = least + 1; i < end; i++)
        least = counts[i] < counts[least] ? i : least;
    return *start + least;
}

static stoker_status follow_schedule(lane_deal *d, const dataset_extras *mix, bool packs,
                                     stoker_error *err)
{
    int entry = mix_schedule_entry_at(mix->schedule, d->taken);
    if (d->mixture.count > 0 && entry == d->entry)
        return STOKER_OK;
    mix_part *parts = calloc(mix->part_count, sizeof *parts);
    if (!parts)
        return FAIL_MEMORY(err);
    for (int k = 0; k < mix->part_count; k++) {
        parts[k] = mix->parts[k];
        parts[k].weight = mix_schedule_weights(mix->schedule, entry)[parts[k].source] *
                          (packs ? parts[k].row_share : parts[k].share);
    }
    mixture_free(&d->mixture);
    d->entry = entry;
    stoker_status status = mixture_open(&d->mixture, parts, mix->part_count, err);
    d->mixture.count = status == STOKER_OK ? d->mixture.count : 0;
    free(parts);
    return status;
}

/* Every team follows a mix's sequence of sources, each from a point of its own. Were they to share
 * the sequence out, some would never meet a source, and leave their lanes of it unread. */
stoker_status lane_deal_step(const lane_feed *f, lane_deal *d, lane_pick *own, stoker_error *err)
{
    const setup *s = f->base.setup;
    dataset_extras mix = dataset_extras_of(s->type, &s->dataset);
    int64_t units = units_in_batch(f), unused;
    for (int rank = 0; rank < f->base.ranks.world_size; rank++) {
        int64_t team = team_number(f, d->turn, rank);
        for (int64_t i = 0; i < units; i++, d->taken++) {
            if (mix.parts)
                TRY(follow_schedule(d, &mix, grouping_packs(&s->grouping), err));
            int source =
                mix.parts ? mixture_at(&d->mixture, d->drawn + team * units + i, &unused) : 0;
            int64_t lane = pick_lane(f, d, team, source), unit = d->counts[lane]++;
            if (own && rank == f->base.ranks.rank)
                own[i] = (lane_pick){lane, unit};
        }
    }
    if (++d->turn == d->teams) {
        d->turn = 0;
        d->teams = f->base.lanes;
        d->drawn += units;
    }
    d->step++;
    return STOKER_OK;
}
