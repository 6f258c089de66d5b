/* The trainer's view of the data: where the iterator stands, and what to ask for next.
 *
 * A feed has two states. The handed one moves as batches are handed over, and is what gets saved.
 * The planned one runs ahead as batches are planned, and can always be set back to the other. */
#ifndef STOKER_LOADER_FEED_FEED_H
#define STOKER_LOADER_FEED_FEED_H

#include <jansson.h>

#include "engine/engine.h"
#include "loader/config/ranks.h"
#include "loader/order/step_grid.h"
#include "loader/schema/setup.h"

/* What the oldest job turned out to be. */
typedef struct arrival {
    int64_t rows;           /* 0: not a batch after all */
    int64_t samples;        /* rows that are not padding */
    int64_t cells, padding; /* of packed rows */
    bool replan;            /* the jobs still under way are of no use */
} arrival;

/* Dataset indices from `first` on. */
typedef struct index_run {
    int64_t first, count;
} index_run;

typedef struct feed feed;

typedef struct feed_ops {
    /* Writes the next plan, and moves on. */
    stoker_status (*plan)(feed *f, buffer *payload, job_request *request, stoker_error *err);
    void (*replan)(feed *f);
    /* Moves past the oldest job, failed or not. An error is final. */
    stoker_status (*accept)(feed *f, const job_result *result, arrival *a, stoker_error *err);
    void (*start_next_epoch)(feed *f); /* once `ended` */
    /* These move only the handed state. A failure changes nothing. */
    stoker_status (*seek)(feed *f, int64_t epoch, int64_t step, stoker_error *err);
    stoker_status (*set_indices)(feed *f, const int64_t *indices, int64_t count, stoker_error *err);
    stoker_status (*load)(feed *f, json_t *saved, stoker_error *err);
    json_t *(*save)(const feed *f); /* NULL when memory runs out */
    void (*free)(feed *f);
    int64_t (*count_steps)(feed *f); /* of the current epoch, or -1 */
    /* Optional. The settings have a new batch_size, and a replan follows. A failure changes
     * nothing. */
    stoker_status (*resize)(feed *f, stoker_error *err);
    void (*count_passes)(feed *f); /* optional: brings the `passes` of `sources` up to date */
} feed_ops;

struct feed {
    const feed_ops *ops;
    const setup *setup;
    ranks ranks;
    int workers;
    int lanes;            /* 0 for a map dataset */
    uint64_t order_print; /* of all but the seed and `shuffle` that decides the order */
    int64_t epoch, step;  /* of the next batch */
    bool ended;           /* the epoch's last batch is handed over, and STOKER_END is not */
    int64_t error_base;   /* the samples of which max_errors is a share */
    /* A mix whose place lists its `sources` checks their data itself. Where `order_print` holds
     * their weights, such a state is checked against `rules_print` instead. */
    bool checks_sources;
    uint64_t rules_print;
    stoker_source_stats *sources;
    int source_count;
    buffer new_runs; /* of index_run: the lanes' windows that the last plan was first to enter */
};

/* With no length to take a share of, max_errors counts the samples so far, but at least these. */
enum { LEAST_ERROR_BASE = 1000 };

/* Deals what a step holds evenly and in order: this rank's count, and that of the ranks before. */
int64_t feed_deal(ranks r, int64_t count, int64_t *before);

/* The fewest rows that one worker should get of a batch. */
int64_t feed_grain(const feed *f, int64_t rows);

/* For seeking. */
stoker_status feed_check_step(int64_t step, int64_t steps, stoker_error *err);

/* Even after a failure, the caller frees `*out` if that was set. */
stoker_status grouped_feed_open(feed **out, const setup *s, const stoker_config *config, ranks r,
                                stoker_error *err);
stoker_status map_feed_open(feed **out, const setup *s, const stoker_config *config, ranks r,
                            stoker_error *err);
stoker_status stream_feed_open(feed **out, const setup *s, const stoker_config *config, ranks r,
                               stoker_error *err);
stoker_status lane_feed_open(feed **out, const setup *s, const stoker_config *config, ranks r,
                             stoker_error *err);

/* Refuses the options that no stream can follow. */
stoker_status stream_check_options(const setup *data, const stoker_config *config, ranks r,
                                   stoker_error *err);

#endif
