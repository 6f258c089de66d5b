/* An exchange gets one ask answered: it has the service prepare requests, follows redirects,
 * retries with backoff, and sends a second request beside one that is far slower than its fellows.
 * All of it is for the network's thread. */
#ifndef STOKER_STORAGE_REMOTE_EXCHANGE_H
#define STOKER_STORAGE_REMOTE_EXCHANGE_H

#include <sys/queue.h>

#include "base/random.h"
#include "storage/http/transport.h"
#include "storage/remote/service.h"

typedef struct client client;

typedef struct attempt {
    http_request request;
    transfer transfer;
    int redirects;
} attempt;

typedef struct exchange {
    /* Set by its owner. */
    remote_ask ask;
    int64_t offset, size; /* of a read */
    const char *if_match; /* or NULL */
    /* Is called once, and frees it. Its outcome is `error.status`. */
    void (*done)(client *c, struct exchange *x);
    /* Optional. Is offered the next bytes of a long read, with `found` set. If it takes them, the
     * range to read begins after them, also for a retry. */
    bool (*take_piece)(client *c, struct exchange *x, span piece);
    void *owner;
    size_t number; /* the owner's */

    stoker_error error;
    object_info found; /* after a look or a read; the reply's body is then what was read */

    client *client;
    const remote_service *service;
    int64_t *usual_time; /* of its fellows */
    attempt attempts[2];
    bool looks_by_get; /* since HEAD was refused */
    bool was_silent;   /* for so long that it is an outage, which a hedge would only drag out */
    int failures, mendings;
    int64_t first_failure, retry_at;
    TAILQ_ENTRY(exchange) link;
} exchange;

enum { SIZE_CLASSES = 4 };

typedef struct exchange_set {
    TAILQ_HEAD(, exchange) all;
    int count, limit; /* the limit is for what nobody waits for */
    int64_t next_check;
    int64_t usual_time[SIZE_CLASSES]; /* a moving average; 0 until one has been answered */
    double spare_hedges;
    rng jitter;
} exchange_set;

void exchange_set_init(exchange_set *set);

exchange *exchange_new(void); /* NULL when memory runs out */
/* `done` may be called before this returns. */
void exchange_start(client *c, exchange *x);
/* Also before it is done, and then `done` is not called. */
void exchange_free(client *c, exchange *x);

void exchanges_take_replies(client *c);
/* Retries and hedges whatever is due. While there are any, call it again by `next_check`. */
void exchanges_check(client *c);

/* ---- For exchange_timers.c. The first two may end the exchange. ---- */

void exchange_try(client *c, exchange *x, attempt *a);
/* After a failure that may pass, which is in `x->error`; unless the other attempt is under way. */
void exchange_retry_later(client *c, exchange *x, int64_t wait, int64_t patience);
void attempt_end(client *c, attempt *a);

static inline bool attempt_is_under_way(const attempt *a)
{
    return a->transfer.transport != NULL;
}

/* ---- reply.c: what a reply means ---- */

typedef enum reply_meaning {
    MEANS_DONE,
    MEANS_MOVED,
    MEANS_AGAIN,
    MEANS_LATER,
    MEANS_FAILED
} reply_meaning;

/* Of the reply in `x->ask`. Fills `x->found`, or `x->error`, and for MEANS_LATER perhaps `*wait`.
 */
reply_meaning reply_understand(exchange *x, void *state, const attempt *a, int64_t *wait);

/* Whether a reply that is still arriving holds the range that was asked for. Fills `x->found`. */
bool reply_begins_well(exchange *x, void *state, const transfer *t);

#define CHANGED_CAUSE "it has changed since the dataset was opened"

#endif
