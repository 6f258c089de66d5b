/* The feed of a bucketed or packed dataset, for the two files that make it up. */
#ifndef STOKER_LOADER_FEED_GROUPED_FEED_H
#define STOKER_LOADER_FEED_GROUPED_FEED_H

#include "loader/feed/feed.h"
#include "loader/order/lanes/dealing.h"
#include "loader/order/planner/planner.h"

typedef struct feed_state {
    step_start start;
    cursor at, epoch_start;
    int64_t ended;
} feed_state;

typedef struct grouped_feed {
    feed base;
    sampler sampler;
    sample_sizes sizes;
    step_grid grid;
    dealer dealer;
    planner ahead, scout; /* for `planned`; and for questions about other states */
    feed_state handed, planned;
    bool ahead_is_lost;
    int64_t counted_epoch, counted_groups; /* the first is -1 until one is counted */
} grouped_feed;

static inline const settings *settings_of(const grouped_feed *g)
{
    return &g->base.setup->settings;
}

static inline const grouping *grouping_of(const grouped_feed *g)
{
    return &g->base.setup->grouping;
}

static inline int64_t groups_per_rank(const grouped_feed *g)
{
    return grouping_packs(grouping_of(g)) ? settings_of(g)->batch_size : 1;
}

static inline int64_t step_size(const grouped_feed *g)
{
    return g->grid.step_size;
}

static inline bool has_epoch_steps(const grouped_feed *g)
{
    return settings_of(g)->epoch_steps > 0;
}

static inline void start_at(const grouped_feed *g, planner *p, const feed_state *at)
{
    planner_start(p, has_epoch_steps(g) ? 0 : at->start.epoch, at->at);
}

/* Sets the cursor of a state at which `p` stands, and whether the epoch is over there. */
stoker_status grouped_settle(const grouped_feed *g, planner *p, feed_state *at, stoker_error *err);
void grouped_move_to(grouped_feed *g, feed_state p);

/* As in feed_ops. */
int64_t grouped_count_steps(feed *f);
stoker_status grouped_seek(feed *f, int64_t epoch, int64_t step, stoker_error *err);
void grouped_count_passes(feed *f);
json_t *grouped_save(const feed *f);
stoker_status grouped_load(feed *f, json_t *saved, stoker_error *err);

#endif
