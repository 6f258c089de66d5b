#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/limits.h"
#include "storage/remote/client.h"

#define FIRST_BACKOFF (50 * MILLISECOND)
#define LONGEST_BACKOFF (3 * SECOND)
#define NAME_PATIENCE                                                                              \
    (5 * SECOND) /* before any answer, a host with no address is a typing slip                     \
                  */

enum { MOST_REQUESTS = 256, MOST_REDIRECTS = 10, MOST_MENDINGS = 3, MOST_SPARE_HEDGES = 32 };
enum { MOST_OWN_BYTES = 256 << 20, ANSWERS_TO_A_HEDGE = 5 };

void exchange_set_init(exchange_set *set)
{
    *set = (exchange_set){.limit = (int)min_i64(MOST_REQUESTS, limits_spare_descriptors()),
                          .spare_hedges = MOST_SPARE_HEDGES,
                          .jitter = {derive_seed((uint64_t)clock_now(), (uint64_t)getpid())}};
    TAILQ_INIT(&set->all);
}

exchange *exchange_new(void)
{
    return calloc(1, sizeof(exchange));
}

static void drop_reply(client *c, http_reply *reply)
{
    body_pool_give(&c->bodies, &reply->body);
    http_reply_free(reply);
}

void attempt_end(client *c, attempt *a)
{
    transfer_stop(&a->transfer);
    drop_reply(c, &a->transfer.reply);
    http_request_free(&a->request);
    a->redirects = 0;
}

void exchange_free(client *c, exchange *x)
{
    attempt_end(c, &x->attempts[0]);
    attempt_end(c, &x->attempts[1]);
    drop_reply(c, &x->ask.reply);
    TAILQ_REMOVE(&c->exchanges.all, x, link);
    c->exchanges.count--;
    free(x);
}

static void **state_of(client *c, const remote_service *service)
{
    struct service_state *at = c->session->services;
    while (at->service && at->service != service && at + 1 < c->session->services + MOST_SERVICES)
        at++;
    at->service = service;
    return &at->state;
}

/* Of two attempts, the slower brings pieces that were taken already. */
static bool drain(transfer *t)
{
    exchange *x = t->user;
    client *c = x->client;
    if (t->offset + t->drained >= x->offset) {
        if (!reply_begins_well(x, *state_of(c, x->service), t) ||
            !x->take_piece(c, x, (span){t->reply.body.data, BODY_PIECE}))
            return false;
        x->offset += BODY_PIECE;
        x->size -= BODY_PIECE;
        x->failures = 0;
    }
    client_count(c, TALLY_FETCHED_BYTES, BODY_PIECE);
    return true;
}

static stoker_status send_request(client *c, exchange *x, attempt *a)
{
    bool is_read = x->ask.purpose == ASK_READ;
    a->transfer = (transfer){&a->request, x->offset, is_read ? x->size : x->looks_by_get,
                             x->if_match, .user = x};
    a->transfer.limit = x->ask.purpose == ASK_OWN ? MOST_OWN_BYTES : (size_t)a->transfer.size;
    a->transfer.drain = x->take_piece ? drain : NULL;
    client_count(c, TALLY_REQUESTS, 1);
    return transfer_start(&c->transport, &a->transfer, &x->error);
}

static void tell_trouble(client *c, const exchange *x)
{
    pthread_mutex_lock(&c->lock);
    c->trouble = x->error;
    error_name(x->error.status, x->ask.path, &c->trouble);
    pthread_mutex_unlock(&c->lock);
}

void exchange_retry_later(client *c, exchange *x, int64_t wait, int64_t patience)
{
    if (attempt_is_under_way(&x->attempts[0]) || attempt_is_under_way(&x->attempts[1]))
        return;
    int64_t now = clock_now();
    if (x->failures++ == 0)
        x->first_failure = now;
    x->error.status = STOKER_ERROR_UNAVAILABLE;
    x->error.system_errno = 0;
    int64_t left = patience - (now - x->first_failure);
    if (left <= 0) {
        if (x->failures > 1)
            error_append(&x->error, "; gave up after %d tries in %s (see `retry_for`)", x->failures,
                         format_duration(now - x->first_failure).text);
        x->done(c, x);
        return;
    }
    int64_t longest = min_i64(FIRST_BACKOFF << min_i64(x->failures - 1, 16), LONGEST_BACKOFF);
    wait += longest / 4 + (int64_t)rng_below(&c->exchanges.jitter, (uint64_t)longest * 3 / 4);
    x->retry_at = now + min_i64(wait, left);
    c->exchanges.next_check = min_i64(c->exchanges.next_check, x->retry_at);
    tell_trouble(c, x);
}

static bool was_told_to_stop(void)
{
    return poll_for(&(struct pollfd){remote_stop_fd(), POLLIN}, 1, 0) > 0;
}

static void fail_to_send(client *c, exchange *x, attempt *a, stoker_status status)
{
    attempt_end(c, a);
    x->error.status = status;
    if (was_told_to_stop()) /* which may have been meant for another */
        x->retry_at = c->exchanges.next_check = clock_now();
    else if (status == STOKER_ERROR_UNAVAILABLE)
        exchange_retry_later(c, x, 0, c->session->settings.retry_for);
    else
        x->done(c, x);
}

void exchange_try(client *c, exchange *x, attempt *a)
{
    attempt_end(c, a);
    x->retry_at = 0;
    a->request.method = x->ask.purpose == ASK_LOOK && !x->looks_by_get ? "HEAD" : "GET";
    c->session->is_in_service = true;
    stoker_status status =
        x->service->prepare(state_of(c, x->service), &x->ask, &a->request, &x->error);
    c->session->is_in_service = false;
    if (status == STOKER_OK)
        status = send_request(c, x, a);
    if (status != STOKER_OK)
        fail_to_send(c, x, a, status);
}

void exchange_start(client *c, exchange *x)
{
    int size_class = x->ask.purpose == ASK_OWN ? 0 : 1 + (x->size > MIB / 2) + (x->size > 2 * MIB);
    x->usual_time = &c->exchanges.usual_time[size_class];
    x->client = c;
    x->service = (const remote_service *)store_of(x->ask.path);
    TAILQ_INSERT_TAIL(&c->exchanges.all, x, link);
    c->exchanges.count++;
    exchange_try(c, x, &x->attempts[0]);
}

static void follow(client *c, exchange *x, attempt *a)
{
    stoker_status status =
        a->redirects++ == MOST_REDIRECTS
            ? FAIL(&x->error, STOKER_ERROR_SYSTEM, "the server redirects more than %d times",
                   MOST_REDIRECTS)
            : http_redirect(&a->request, http_header(&x->ask.reply, "Location"), &x->error);
    if (status == STOKER_OK)
        status = send_request(c, x, a);
    if (status != STOKER_OK)
        fail_to_send(c, x, a, status);
}

static void drop_bytes_taken(exchange *x, const transfer *t)
{
    buffer *body = &x->ask.reply.body;
    size_t taken = (size_t)min_i64(x->offset - t->offset - t->drained, (int64_t)body->size);
    if (taken > 0)
        memmove(body->data, body->data + taken, body->size -= taken);
}

static void succeed(client *c, exchange *x, const attempt *a)
{
    exchange_set *set = &c->exchanges;
    int64_t *usual = x->usual_time, took = clock_now() - a->transfer.started;
    *usual = *usual ? *usual + (took - *usual) / 16 : took;
    if (set->spare_hedges < MOST_SPARE_HEDGES)
        set->spare_hedges += 1.0 / ANSWERS_TO_A_HEDGE;
    drop_bytes_taken(x, &a->transfer);
    x->error.status = STOKER_OK;
    if (c->trouble.status != STOKER_OK)
        tell_trouble(c, x);
    x->done(c, x);
}

static void take_answer(client *c, exchange *x, attempt *a)
{
    int64_t wait = 0;
    drop_reply(c, &x->ask.reply);
    x->ask.reply = a->transfer.reply;
    a->transfer.reply = (http_reply){0};
    c->session->was_answered = c->session->is_in_service = true;
    reply_meaning meaning = reply_understand(x, *state_of(c, x->service), a, &wait);
    c->session->is_in_service = false;
    if (meaning == MEANS_DONE)
        succeed(c, x, a);
    else if (meaning == MEANS_MOVED)
        follow(c, x, a);
    else if (meaning == MEANS_LATER)
        exchange_retry_later(c, x, wait, c->session->settings.retry_for);
    else if (meaning == MEANS_AGAIN && x->mendings++ < MOST_MENDINGS + x->looks_by_get)
        exchange_try(c, x, a);
    else
        x->done(c, x);
}

static void take_breakage(client *c, exchange *x, const transfer *t)
{
    int64_t patience = c->session->settings.retry_for;
    stoker_fail(&x->error, STOKER_ERROR_SYSTEM, "%s", t->cause);
    if (t->end == TRANSFER_NO_ADDRESS && !c->session->was_answered)
        patience = min_i64(patience, NAME_PATIENCE);
    if (t->end == TRANSFER_REFUSED)
        x->done(c, x);
    else
        exchange_retry_later(c, x, 0, patience);
}

void exchanges_take_replies(client *c)
{
    for (transfer *t; (t = transport_take_ended(&c->transport));) {
        exchange *x = t->user;
        if (x->ask.purpose == ASK_READ && t->reply.status / 100 == 2)
            client_count(c, TALLY_FETCHED_BYTES, (int64_t)t->reply.body.size);
        if (t->end == TRANSFER_ANSWERED || t->end == TRANSFER_TOO_LONG)
            take_answer(c, x, &x->attempts[t == &x->attempts[1].transfer]);
        else
            take_breakage(c, x, t);
    }
}
