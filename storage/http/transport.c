/* Waiting for libcurl's sockets. With epoll a turn costs the same however many are open. */
#include "storage/http/transport.h"

#include <sys/epoll.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/io.h"
#include "storage/http/curl_api.h"
#include "storage/http/fork_gate.h"
#include "storage/http/transfer.h"

#ifdef HAVE_CURL

static int watch_socket(CURL *handle, curl_socket_t fd, int what, void *user, void *unused)
{
    (void)handle, (void)unused;
    const transport *t = user;
    struct epoll_event event = {.events = (what & CURL_POLL_IN ? EPOLLIN : 0U) |
                                          (what & CURL_POLL_OUT ? EPOLLOUT : 0U),
                                .data.fd = fd};
    if (what == CURL_POLL_REMOVE)
        epoll_ctl(t->poller, EPOLL_CTL_DEL, fd, NULL);
    else if (epoll_ctl(t->poller, EPOLL_CTL_ADD, fd, &event) != 0)
        epoll_ctl(t->poller, EPOLL_CTL_MOD, fd, &event);
    return 0;
}

static int set_timer(CURLM *multi, long milliseconds, void *user)
{
    (void)multi;
    ((transport *)user)->timer = milliseconds < 0 ? 0 : clock_now() + milliseconds * MILLISECOND;
    return 0;
}

static stoker_status start_curl(transport *t, stoker_error *err)
{
    TRY(curl_load(err));
    if (!(t->multi = curl.multi_init()))
        return FAIL_MEMORY(err);
    curl.multi_setopt(t->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl.multi_setopt(t->multi, CURLMOPT_SOCKETDATA, t);
    curl.multi_setopt(t->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl.multi_setopt(t->multi, CURLMOPT_TIMERDATA, t);
    curl.multi_setopt(t->multi, CURLMOPT_MAXCONNECTS, (long)t->connections);
    return STOKER_OK;
}

static CURL *take_handle(transport *t)
{
    if (t->idle_handles.size == 0)
        return curl.easy_init();
    t->idle_handles.size -= sizeof(CURL *);
    return *(CURL **)(t->idle_handles.data + t->idle_handles.size);
}

static void end_curl(transport *t)
{
    while (t->idle_handles.size > 0)
        curl.easy_cleanup(take_handle(t));
    curl.multi_cleanup(t->multi);
}

static void give_turn(transport *t, int fd, uint32_t events)
{
    int running, what = (events & (EPOLLIN | EPOLLHUP) ? CURL_CSELECT_IN : 0) |
                        (events & EPOLLOUT ? CURL_CSELECT_OUT : 0) |
                        (events & EPOLLERR ? CURL_CSELECT_IN | CURL_CSELECT_OUT : 0);
    curl.multi_socket_action(t->multi, fd < 0 ? CURL_SOCKET_TIMEOUT : fd, what, &running);
}

stoker_status transfer_start(transport *t, transfer *x, stoker_error *err)
{
    if (!t->multi)
        TRY(start_curl(t, err));
    if (!(x->handle = take_handle(t)))
        return FAIL_MEMORY(err);
    x->transport = t;
    x->started = x->last_arrival = clock_now();
    if (transfer_configure(x) && curl.multi_add_handle(t->multi, x->handle) == CURLM_OK)
        return STOKER_OK;
    transfer_stop(x);
    return FAIL_MEMORY(err);
}

void transfer_stop(transfer *x)
{
    transport *t = x->transport;
    if (!t)
        return;
    curl.multi_remove_handle(t->multi, x->handle);
    curl.easy_reset(x->handle);
    curl.slist_free_all(x->header_list);
    if (!buffer_append(&t->idle_handles, (const void *)&x->handle, sizeof x->handle))
        curl.easy_cleanup(x->handle);
    x->transport = NULL;
    x->handle = x->header_list = NULL;
}

transfer *transport_take_ended(transport *t)
{
    int left;
    const CURLMsg *message = t->multi ? curl.multi_info_read(t->multi, &left) : NULL;
    if (!message)
        return NULL;
    transfer *x;
    curl.easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &x);
    transfer_conclude(x, message->data.result);
    transfer_stop(x);
    return x;
}

#else

static void end_curl(transport *t)
{
    (void)t;
}

static void give_turn(transport *t, int fd, uint32_t events)
{
    (void)t, (void)fd, (void)events;
}

stoker_status transfer_start(transport *t, transfer *x, stoker_error *err)
{
    (void)t, (void)x;
    return FAIL(err, STOKER_ERROR_UNSUPPORTED,
                "reading a URL needs libcurl, and this build of stoker was made without it; "
                "install libcurl4-openssl-dev and build again");
}

void transfer_stop(transfer *x)
{
    (void)x;
}

transfer *transport_take_ended(transport *t)
{
    (void)t;
    return NULL;
}

#endif

stoker_status transport_open(transport *t, int wake_fd, int connections, body_pool *bodies,
                             stoker_error *err)
{
    *t = (transport){fd_above_stdio(epoll_create1(EPOLL_CLOEXEC)), wake_fd, connections, bodies};
    struct epoll_event event = {.events = EPOLLIN, .data.fd = wake_fd};
    if (t->poller < 0 || epoll_ctl(t->poller, EPOLL_CTL_ADD, wake_fd, &event) != 0)
        return FAIL_ERRNO(err, STOKER_ERROR_SYSTEM, "cannot wait for the network");
    return STOKER_OK;
}

void transport_close(transport *t)
{
    if (t->multi)
        end_curl(t);
    t->multi = NULL;
    buffer_free(&t->idle_handles);
    fd_close(&t->poller);
}

bool transport_wait(transport *t, int64_t timeout)
{
    struct epoll_event events[64];
    if (t->timer)
        timeout = min_i64(timeout, t->timer - clock_now());
    int milliseconds = (int)divide_up(clamp_i64(timeout, 0, 3600 * SECOND), MILLISECOND);
    network_gate_leave();
    int count = epoll_wait(t->poller, events, COUNT_OF(events), milliseconds);
    network_gate_enter();
    bool woken = false;
    for (int i = 0; i < count; i++) {
        if (events[i].data.fd == t->wake_fd)
            woken = true;
        else
            give_turn(t, events[i].data.fd, events[i].events);
    }
    if (t->timer && clock_now() >= t->timer) {
        t->timer = clock_now() + MILLISECOND; /* in case libcurl's clock is a little behind */
        give_turn(t, -1, 0);
    }
    return woken;
}
