/* Planning batches some time before they are submitted, so that remote bytes have arrived by their
 * turn. It works for any indexed feed, since it only reads the plans.
 *
 * Each job then begins with a forecast: what the batches that were planned along with it will read.
 * The worker that gets the job's first rows asks for that. Where workers share no cache, each batch
 * is given to one of them when it is planned, and only that one hears of it. That also holds for a
 * while after the cache has refused their bytes.
 *
 * A run may well stop at the end of a pass, so of the next one it asks only for the batches that
 * are submitted anyway. */
#ifndef STOKER_LOADER_FEED_FORESIGHT_H
#define STOKER_LOADER_FEED_FORESIGHT_H

#include "loader/feed/feed.h"
#include "loader/order/forecast.h"

/* Set the first two, and zero the rest. */
typedef struct foresight {
    feed *feed;
    bool is_on; /* else it passes the feed's plans on as they are */

    buffer queue; /* from `head` on: each waiting job, and then its plan */
    size_t head;
    int64_t jobs, samples;      /* in the queue */
    int64_t planned, last_pass; /* jobs so far; and the pass of the latest */
    int seats;                  /* the most listeners */
    int listeners;              /* the workers, if each must fetch for itself; else 1 */
    buffer *indices;            /* for the next forecast to each listener */
    buffer runs;
    bool never_shares;
    int64_t refusals, apart_until;
} foresight;

/* Takes the workers' TALLY_CACHE_REFUSALS so far. */
void foresight_note_refusals(foresight *s, int64_t refusals);

/* As the feed's `plan` and `replan`. */
stoker_status foresight_plan(foresight *s, buffer *payload, job_request *request,
                             stoker_error *err);
void foresight_replan(foresight *s);

/* A job's payload as the feed wrote it. */
static inline span foresight_plan_in(const foresight *s, span payload)
{
    if (s->is_on)
        forecast_take(&payload);
    return payload;
}

void foresight_free(foresight *s);

#endif
