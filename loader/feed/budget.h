/* How many workers, how far ahead and how much memory: the options, and what `auto` comes to. */
#ifndef STOKER_LOADER_FEED_BUDGET_H
#define STOKER_LOADER_FEED_BUDGET_H

#include "base/system/limits.h"
#include "loader/feed/feed.h"

typedef struct budget {
    int workers;
    int min_depth, max_depth;
    size_t slot_size;
    int64_t memory_limit;
    bool has_spare_time; /* no quota would take from the workers what spinning uses */
} budget;

/* Fails, with the sizes, if the slots cannot fit. */
stoker_status budget_plan(budget *b, const feed *f, const limits *machine, stoker_error *err);

/* This rank's share of the processors; at least 1. */
int budget_cpus(const ranks *r, const limits *machine);

#endif
