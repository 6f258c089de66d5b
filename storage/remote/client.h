/* What a session has in one process. Readers and the network's thread meet here, under `lock`:
 * readers queue fetches and errands and wait for `news`, and the thread carries them out. */
#ifndef STOKER_STORAGE_REMOTE_CLIENT_H
#define STOKER_STORAGE_REMOTE_CLIENT_H

#include <stdatomic.h>

#include "storage/remote/errand.h"
#include "storage/remote/exchange.h"
#include "storage/remote/fetch.h"
#include "storage/remote/session.h"

enum { MOST_SERVICES = 8 };

struct remote_session {
    remote_settings settings;
    cache_run run;
    pins *pins;
    _Atomic(client *) client;
    atomic_bool interrupted;
    _Atomic pid_t counted_by;
    atomic_int_fast64_t counts[TALLY_ITEMS];

    /* The network's thread's, which a forked child inherits. */
    struct service_state {
        const remote_service *service;
        void *state;
    } services[MOST_SERVICES];
    bool is_in_service; /* a child that finds this set cannot trust those */
    bool was_answered;  /* by any server */
};

struct client {
    remote_session *session;
    pid_t pid;
    bool has_cache;
    disk_cache cache;
    atomic_int cache_refusals; /* of the last bodies in a row */
    body_pool bodies;

    pthread_mutex_t lock;
    pthread_cond_t news;
    known_objects objects;
    fetch_table fetches;
    TAILQ_HEAD(, errand) errands;
    stoker_error trouble; /* STOKER_OK unless requests are being retried */
    bool is_running, is_woken, is_interrupted, is_stopping;
    pthread_t thread;
    int wake_fd, stop_fd;

    /* The network's thread's alone. */
    transport transport;
    exchange_set exchanges;
    int64_t claims_ignored_until;
};

/* This process's, for the thread's session. */
stoker_status client_find(client **out, stoker_error *err);
client *client_if_any(void); /* makes none */

static inline void client_count(client *c, tally_item item, int64_t amount)
{
    atomic_fetch_add_explicit(&c->session->counts[item], amount, memory_order_relaxed);
}

static inline int64_t client_grain(const client *c)
{
    return c->has_cache ? CACHE_PAGE : 1;
}

/* What callers are told. Without a version, nothing that an earlier run made of it is current. */
static inline object_info client_describe(const client *c, int64_t size, uint64_t version)
{
    uint64_t of_this_run = 1 + mix_bits((uint64_t)c->session->run.start) % (FIRST_TOLD_VERSION - 1);
    return (object_info){OBJECT_FILE, size, version < FIRST_TOLD_VERSION ? of_this_run : version};
}

/* For the network's thread: whether the disk cache took a body. */
void client_note_keeping(client *c, bool is_kept);

/* With the lock. Waits for news, or a short while. False if the caller must give up. */
bool client_wait(client *c);

#define FAIL_INTERRUPTED(err) FAIL(err, STOKER_INTERRUPTED, "interrupted")

/* ---- reading.c ---- */

object_identity identity_of_file(const client *c, const data_file *file);
const object_identity *identity_of_handle(object_handle handle);

/* ---- network.c ---- */

/* With the lock: has the thread look for work, and starts it if need be. */
stoker_status network_wake(client *c, stoker_error *err);
/* With the lock: also ends a service's own wait. */
void network_interrupt(client *c);
void network_stop(client *c);

#endif
