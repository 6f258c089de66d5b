/* What batches that are still to come will read. For remote data, one precedes each plan. */
#ifndef STOKER_LOADER_ORDER_FORECAST_H
#define STOKER_LOADER_ORDER_FORECAST_H

#include "loader/schema/setup.h"

typedef struct forecast {
    const int64_t *indices; /* in the order of their turns */
    int64_t index_count;
    const int64_t *runs; /* the first index and the count of each window that lanes enter */
    int64_t run_count;
} forecast;

/* Whether this setup's jobs have one. */
bool forecast_is_made(const setup *s);

/* Both buffers hold int64s, as above. False when memory runs out. */
bool forecast_append(buffer *payload, const buffer *indices, const buffer *runs);

/* Moves past it. */
forecast forecast_take(span *payload);

/* Starts fetching it all, and does not wait. */
void forecast_read_ahead(const forecast *f, const setup *s);

#endif
