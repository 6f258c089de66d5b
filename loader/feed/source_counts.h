/* The statistics of a mix's sources, for the feeds of indexed datasets. */
#ifndef STOKER_LOADER_FEED_SOURCE_COUNTS_H
#define STOKER_LOADER_FEED_SOURCE_COUNTS_H

#include "loader/feed/feed.h"
#include "loader/order/sampler/sampler.h"

/* Gives the feed its `sources`, if the dataset is a mix. */
stoker_status source_counts_open(feed *f, const sampler *s, stoker_error *err);

/* Counts the samples and tokens of a job that is being accepted. */
void source_counts_add(feed *f, const sampler *s, const job_result *result);

void source_counts_set_passes(feed *f, sampler *s, standpoint at);

#endif
