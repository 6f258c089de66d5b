/* What job-wide lanes read: the dataset, or each source of a mix. It follows from the setup alone,
 * so the trainer and each worker make their own. */
#ifndef STOKER_LOADER_ORDER_JOB_SOURCES_H
#define STOKER_LOADER_ORDER_JOB_SOURCES_H

#include "loader/order/lane_plan.h"
#include "loader/order/lanes/lane_order.h"
#include "loader/order/lanes/lane_sizes.h"
#include "loader/schema/setup.h"

typedef struct job_source {
    const char *name; /* NULL outside a mix */
    uint64_t seed, fingerprint;
    bool is_stream;
    int64_t max_lanes;

    /* If it is indexed: */
    int64_t start; /* of its samples in the dataset */
    order order;
    dataset_blocks blocks;
    lane_load load;
    lane_order lanes; /* once it is prepared */
} job_source;

typedef struct job_sources {
    job_source *all;
    int count;
} job_sources;

/* Free them after a failure too. */
stoker_status job_sources_open(job_sources *s, const setup *data, stoker_error *err);
void job_sources_free(job_sources *s);

/* Seeds a source as `name` says, and cuts an indexed one into lanes, unless that is done. */
stoker_status job_source_prepare(job_source *s, lane_name name, stoker_error *err);

/* The dataset index of a prepared source's sample. */
int64_t job_source_sample(job_source *s, lane_spot at);

/* Asks a remote dataset for the window that a spot lies in, and gives the number at its end. */
int64_t job_source_read_ahead(job_source *s, const setup *data, lane_spot at);

#endif
