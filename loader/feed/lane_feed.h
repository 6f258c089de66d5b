/* The feed of job-wide lanes, for the files that make it up.
 *
 * Each source is read in a fixed number of lanes. A rank's batches take turns to come from its
 * teams, which are runs of neighbouring lanes that one worker reads. Under epoch_steps no lane
 * ends, so every rank can count what all lanes have given. Where the lanes do not divide evenly,
 * teams share one, and each passes over the units that the other takes. */
#ifndef STOKER_LOADER_FEED_LANE_FEED_H
#define STOKER_LOADER_FEED_LANE_FEED_H

#include "loader/feed/feed.h"
#include "loader/order/job_sources.h"
#include "loader/order/mix/mixture.h"

/* Where all lanes stand before a step. */
typedef struct lane_deal {
    int64_t epoch, step;
    int turn;  /* the team whose batch it is, */
    int teams; /* of so many: a loaded state's until its round is over, so that lanes stay level */
    int64_t taken; /* units of the run, over all ranks */
    int64_t drawn; /* where the first team stands in a mix's sequence of sources */
    int64_t *counts;
    mixture mixture; /* with the weights of */
    int entry;       /* this one of the schedule */
} lane_deal;

/* All that a state holds. The lanes of all sources lie end to end. */
typedef struct lane_table {
    lane_entry *lanes; /* their `next` is unused */
    int64_t *starts;   /* for each source, and one more */
    int64_t first_pass;
    lane_deal handed, planned;
} lane_table;

/* What a source is cut into. */
typedef struct lane_cut {
    int64_t lanes, window;
    uint64_t seed;
} lane_cut;

typedef struct lane_feed {
    feed base; /* its `lanes` are the teams */
    job_sources sources;
    lane_table table;
    int64_t *pending; /* without epoch_steps: each team's batches that are under way */
    int64_t epoch_samples;
    json_t *identities; /* of a mix's sources, for states */
    json_t *absent;     /* the saved places of sources that the mix no longer has */
    buffer picks, entry_of;
} lane_feed;

static inline bool lanes_are_endless(const lane_feed *f)
{
    return f->base.setup->settings.epoch_steps > 0;
}

static inline int64_t lanes_in_all(const lane_feed *f, const lane_table *t)
{
    return t->starts[f->sources.count];
}

static inline int64_t units_in_batch(const lane_feed *f)
{
    const setup *s = f->base.setup;
    return s->grouping.kind == GROUP_BUCKETS ? 1 : s->settings.batch_size;
}

/* ---- lane_choice.c ---- */

/* Checks the options, and chooses a cut for each source, and the number of teams. */
stoker_status lanes_choose(lane_feed *f, lane_cut *cuts, stoker_error *err);

/* ---- lane_deal.c ---- */

/* Free it after a failure too. It stands at the start of the run. */
stoker_status lane_table_open(lane_table *t, int sources, const lane_cut *cuts, stoker_error *err);
void lane_table_free(lane_table *t);
void lane_table_restart(const lane_feed *f, lane_table *t, int64_t pass);

void lane_deal_copy(const lane_feed *f, lane_deal *to, const lane_deal *from);

typedef struct lane_pick {
    int64_t lane, unit;
} lane_pick;

/* Under epoch_steps: moves past a step of all ranks, and writes this rank's units unless `own` is
 * NULL. It fails only when memory runs out, and the deal is then of no use. */
stoker_status lane_deal_step(const lane_feed *f, lane_deal *d, lane_pick *own, stoker_error *err);

/* Whether one of this rank's teams reads a lane of the table. */
bool lane_is_own(const lane_feed *f, const lane_name *name);

/* ---- lane_state.c: as in feed_ops ---- */

json_t *lane_feed_identify(const lane_feed *f); /* gives `identities`, or NULL */
json_t *lane_feed_save(const feed *base);
stoker_status lane_feed_load(feed *base, json_t *saved, stoker_error *err);

/* ---- lane_feed.c ---- */

/* Shows the handed deal in the base. */
void lane_feed_settle(lane_feed *f, bool ended);

#endif
