/* The size of every sample, for bucketing and packing: from the dataset's `size`, or else measured
 * once and kept in cache_dir. */
#ifndef STOKER_LOADER_ORDER_PLANNER_SAMPLE_SIZES_H
#define STOKER_LOADER_ORDER_PLANNER_SAMPLE_SIZES_H

#include "datasets/index/index_cache.h"
#include "loader/schema/setup.h"

typedef struct sample_sizes {
    const setup *setup;
    const int64_t *measured; /* or NULL to ask the dataset */
    dataset_index index;
    uint64_t fingerprint;  /* of the measured ones */
    dataset_extras extras; /* zeroed for measured ones */
} sample_sizes;

/* Measuring forks workers, and ends them. Close it after a failure too. */
stoker_status sample_sizes_open(sample_sizes *sizes, const setup *s, stoker_error *err);
void sample_sizes_close(sample_sizes *sizes);

/* Call after asking for many: fails if the files that they came from have changed. */
stoker_status sample_sizes_check(const sample_sizes *sizes, stoker_error *err);

static inline void sample_sizes_expect(const sample_sizes *sizes, int64_t index)
{
    if (sizes->extras.expect_size)
        sizes->extras.expect_size(sizes->setup->dataset.user, index);
}

/* Negative if it is not known. */
static inline int64_t sample_sizes_at(const sample_sizes *sizes, int64_t index)
{
    const setup *s = sizes->setup;
    return sizes->measured ? sizes->measured[index]
                           : s->dataset.size(s->dataset.user, index, s->grouping.value);
}

#endif
