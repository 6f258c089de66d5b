/* Finding samples' sizes by reading them. A loader of its own does that, so the work is spread over
 * workers, and a file that kills one is only a bad sample. */
#ifndef STOKER_LOADER_ORDER_MEASURING_H
#define STOKER_LOADER_ORDER_MEASURING_H

#include "datasets/index/index_cache.h"
#include "loader/schema/setup.h"

/* Writes the sizes of `count` samples, with -1 for the bad ones: of those listed, or of all if
 * `indices` is NULL. `builder`, if not NULL, is told of each. */
stoker_status measure_samples(const setup *s, const dataset_context *context,
                              const int64_t *indices, int64_t count, int64_t *sizes,
                              index_builder *builder, stoker_error *err);

#endif
