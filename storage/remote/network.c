/* The network's thread, which does all of a client's requests and all its writing to the cache. */
#include <sys/eventfd.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/io.h"
#include "base/system/thread.h"
#include "storage/http/fork_gate.h"
#include "storage/remote/client.h"

#define OWN_REQUEST_PATIENCE (10 * SECOND)

enum { MOST_OWN_REPLY_BYTES = 16 << 20 };

static _Thread_local client *served;

/* False once it must stop. */
static bool take_wake(client *c)
{
    eventfd_t count;
    pthread_mutex_lock(&c->lock);
    eventfd_read(c->wake_fd, &count);
    if (c->is_interrupted)
        eventfd_read(c->stop_fd, &count);
    c->is_woken = c->is_interrupted = false;
    bool goes_on = !c->is_stopping;
    pthread_mutex_unlock(&c->lock);
    return goes_on;
}

static void *serve(void *user)
{
    client *c = served = user;
    network_gate_enter();
    for (int64_t wake = 0; !transport_wait(&c->transport, wake - clock_now()) || take_wake(c);) {
        exchanges_take_replies(c);
        exchanges_check(c);
        errands_tend(c);
        wake = fetches_start(c);
        if (c->exchanges.count > 0)
            wake = min_i64(wake, c->exchanges.next_check);
    }
    while (!TAILQ_EMPTY(&c->exchanges.all))
        exchange_free(c, TAILQ_FIRST(&c->exchanges.all));
    transport_close(&c->transport);
    network_gate_leave();
    return NULL;
}

static stoker_status start(client *c, stoker_error *err)
{
    c->wake_fd = fd_above_stdio(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    c->stop_fd = fd_above_stdio(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    c->transport = (transport){.poller = -1};
    exchange_set_init(&c->exchanges);
    stoker_status status =
        c->wake_fd < 0 || c->stop_fd < 0
            ? FAIL_ERRNO(err, STOKER_ERROR_SYSTEM, "cannot wait for the network")
            : transport_open(&c->transport, c->wake_fd, c->exchanges.limit + 8, &c->bodies, err);
    if (status == STOKER_OK)
        status = thread_start(&c->thread, "stoker-net", serve, c, err);
    if (!(c->is_running = status == STOKER_OK)) {
        transport_close(&c->transport);
        fd_close(&c->wake_fd);
        fd_close(&c->stop_fd);
    }
    return status;
}

stoker_status network_wake(client *c, stoker_error *err)
{
    if (!c->is_running)
        TRY(start(c, err));
    if (!c->is_woken)
        eventfd_write(c->wake_fd, 1);
    c->is_woken = true;
    return STOKER_OK;
}

void network_interrupt(client *c)
{
    c->is_interrupted = true;
    eventfd_write(c->stop_fd, 1);
    network_wake(c, NULL);
}

void network_stop(client *c)
{
    if (!c->is_running)
        return;
    pthread_mutex_lock(&c->lock);
    c->is_stopping = true;
    network_interrupt(c);
    pthread_mutex_unlock(&c->lock);
    pthread_join(c->thread, NULL);
    fd_close(&c->wake_fd);
    fd_close(&c->stop_fd);
}

int remote_stop_fd(void)
{
    return served ? served->stop_fd : -1;
}

static stoker_status send_and_wait(transport *t, transfer *x, stoker_error *err)
{
    int64_t patience = x->request->patience ? x->request->patience : OWN_REQUEST_PATIENCE;
    TRY(transfer_start(t, x, err));
    while (!transport_take_ended(t)) {
        int64_t left = x->last_arrival + patience - clock_now();
        if (left <= 0)
            return FAIL(err, STOKER_ERROR_UNAVAILABLE, "the server sent nothing for %s",
                        format_duration(patience).text);
        if (transport_wait(t, left))
            return FAIL_INTERRUPTED(err);
    }
    if (x->end == TRANSFER_TOO_LONG)
        return FAIL(err, STOKER_ERROR_SYSTEM, "the reply is too long");
    stoker_status status =
        x->end == TRANSFER_REFUSED ? STOKER_ERROR_SYSTEM : STOKER_ERROR_UNAVAILABLE;
    return x->end == TRANSFER_ANSWERED ? STOKER_OK : FAIL(err, status, "%s", x->cause);
}

/* On a transport of its own, so that nothing else ends meanwhile and calls the service again. */
stoker_status remote_send(const http_request *request, http_reply *out, stoker_error *err)
{
    transport t;
    transfer x = {request, .limit = MOST_OWN_REPLY_BYTES};
    stoker_status status = transport_open(&t, served->stop_fd, 1, &served->bodies, err);
    if (status == STOKER_OK)
        status = send_and_wait(&t, &x, err);
    transfer_stop(&x);
    transport_close(&t);
    *out = x.reply;
    return status;
}
