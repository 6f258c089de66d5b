/* Calling a dataset's read_ahead on a worker's helper threads, so that slow reads overlap. */
#ifndef STOKER_LOADER_FILL_READ_AHEAD_H
#define STOKER_LOADER_FILL_READ_AHEAD_H

#include "stoker.h"

typedef struct read_ahead read_ahead;

enum { MAX_READ_AHEAD_THREADS = 64 };

/* It is all only a hint: there may be fewer threads, this gives NULL when memory runs out, and
 * what does not fit the queue is dropped. */
read_ahead *read_ahead_start(const stoker_dataset *dataset, int threads);
void read_ahead_request(read_ahead *r, const int64_t *indices, int64_t count);

/* Drops the queue, and waits for the calls under way. NULL is fine. */
void read_ahead_stop(read_ahead *ahead);

#endif
