/* What the clock does to exchanges: retries fall due, stragglers get a second request, and silence
 * becomes a failure. */
#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "storage/remote/client.h"

#define CHECK_INTERVAL (50 * MILLISECOND)
#define LEAST_HEDGE_DELAY (500 * MILLISECOND)
#define BLIND_HEDGE_DELAY (2 * SECOND)

enum { SLOWNESS_TO_HEDGE = 4 };

/* Silent for long, or so slow that a fresh request would finish first. */
static bool is_lagging(const attempt *a, int64_t usual, int64_t now)
{
    const transfer *t = &a->transfer;
    int64_t delay =
        usual ? max_i64(SLOWNESS_TO_HEDGE * usual, LEAST_HEDGE_DELAY) : BLIND_HEDGE_DELAY;
    if (!attempt_is_under_way(a))
        return now - t->started > delay;
    return now - t->last_arrival > delay ||
           (usual && now - t->started > delay &&
            t->drained + (int64_t)t->reply.body.size < t->size / 2);
}

static bool drop_if_silent(client *c, exchange *x, attempt *a, int64_t now)
{
    int64_t patience = a->request.patience
                           ? a->request.patience
                           : clamp_i64(c->session->settings.retry_for, 2 * SECOND, 20 * SECOND);
    if (!attempt_is_under_way(a) || now - a->transfer.last_arrival < patience)
        return false;
    attempt_end(c, a);
    x->was_silent = true;
    stoker_fail(&x->error, STOKER_ERROR_UNAVAILABLE, "the server sent nothing for %s",
                format_duration(patience).text);
    if (x->failures == 0) { /* the outage began when the silence did */
        x->failures = 1;
        x->first_failure = now - min_i64(patience, c->session->settings.retry_for / 2);
    }
    exchange_retry_later(c, x, 0, c->session->settings.retry_for);
    return true;
}

/* The older attempt stays, so that its silence can come to count as a failure. */
static void check(client *c, exchange *x, int64_t now)
{
    attempt *a = &x->attempts[0], *b = &x->attempts[1];
    int64_t usual = *x->usual_time;
    if (x->retry_at > now) {
        c->exchanges.next_check = min_i64(c->exchanges.next_check, x->retry_at);
    } else if (x->retry_at) {
        client_count(c, TALLY_RETRIES, 1);
        exchange_try(c, x, a);
    } else if (!drop_if_silent(c, x, a, now) && !drop_if_silent(c, x, b, now) &&
               c->exchanges.spare_hedges >= 1 && !x->was_silent && is_lagging(a, usual, now) &&
               is_lagging(b, usual, now)) {
        c->exchanges.spare_hedges--;
        client_count(c, TALLY_RETRIES, 1);
        bool a_stays = attempt_is_under_way(a) &&
                       (!attempt_is_under_way(b) || a->transfer.started < b->transfer.started);
        exchange_try(c, x, a_stays ? b : a);
    }
}

void exchanges_check(client *c)
{
    exchange_set *set = &c->exchanges;
    int64_t now = clock_now();
    if (now >= set->next_check) {
        set->next_check = now + CHECK_INTERVAL;
        for (exchange *x = TAILQ_FIRST(&set->all), *next; x; x = next) {
            next = TAILQ_NEXT(x, link);
            check(c, x, now);
        }
    }
}
