#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/interruption.h"
#include "base/sizes.h"
#include "base/system/thread.h"
#include "storage/object.h"
#include "storage/remote/client.h"

/* A smaller cache would lose a window of the order before all workers had read it; or for the
 * second, what the streams of a machine's ranks have in hand and ahead. */
#define ROOM_TO_SHARE (512 * MIB)
#define ROOM_TO_KEEP (16 * GIB)

/* The scope's session is the thread's heritage; its watcher is for this thread alone. */
static _Thread_local remote_scope entered;

static remote_session *current_session(void)
{
    static remote_session plain = {.settings.disk_cache = DISK_CACHE_OFF};
    return thread_heritage ? thread_heritage : &plain;
}

remote_session *remote_current(void)
{
    return thread_heritage;
}

pins *remote_pins(void)
{
    return current_session()->pins;
}

remote_scope remote_enter(remote_scope scope)
{
    remote_scope before = entered;
    before.session = thread_heritage;
    entered = scope;
    thread_heritage = scope.session;
    atomic_store_explicit(&current_session()->interrupted, false, memory_order_relaxed);
    return before;
}

stoker_status remote_session_new(remote_session **out, remote_settings settings, stoker_error *err)
{
    remote_session *s = calloc(1, sizeof *s);
    if (!s || (settings.cache_dir && !(settings.cache_dir = strdup(settings.cache_dir)))) {
        free(s);
        return FAIL_MEMORY(err);
    }
    s->settings = settings;
    s->run = (cache_run){wall_clock(), stores_route()};
    s->pins = pins_new();
    *out = s;
    return STOKER_OK;
}

static client *client_new(remote_session *s)
{
    client *c = calloc(1, sizeof *c);
    if (!c)
        return NULL;
    const remote_settings *set = &s->settings;
    c->session = s;
    c->pid = getpid();
    c->has_cache = set->cache_dir && set->disk_cache != DISK_CACHE_OFF && set->disk_cache != 0 &&
                   disk_cache_open(&c->cache, set->cache_dir, set->disk_cache, s->run);
    c->bodies = BODY_POOL_EMPTY;
    pthread_mutex_init(&c->lock, NULL);
    pthread_cond_init(&c->news, NULL);
    known_objects_init(&c->objects);
    fetch_table_init(&c->fetches);
    TAILQ_INIT(&c->errands);
    return c;
}

static void client_free(client *c)
{
    network_stop(c);
    fetch_table_free(c);
    known_objects_free(&c->objects);
    body_pool_free(&c->bodies);
    if (c->has_cache)
        disk_cache_close(&c->cache);
    pthread_cond_destroy(&c->news);
    pthread_mutex_destroy(&c->lock);
    free(c);
}

/* One that came through a fork is left as it is: its thread and its descriptors are not ours. */
static client *own_client(const remote_session *s)
{
    client *c = atomic_load(&s->client);
    return c && c->pid == getpid() ? c : NULL;
}

client *client_if_any(void)
{
    return own_client(current_session());
}

static void disown_inheritance(remote_session *s)
{
    if (atomic_exchange(&s->counted_by, getpid()) == getpid())
        return;
    for (int i = 0; i < TALLY_ITEMS; i++)
        atomic_store(&s->counts[i], 0);
    if (s->is_in_service)
        memset(s->services, 0, sizeof s->services);
    s->is_in_service = false;
}

stoker_status client_find(client **out, stoker_error *err)
{
    remote_session *s = current_session();
    client *found = atomic_load(&s->client);
    if (!found || found->pid != getpid()) {
        disown_inheritance(s);
        client *made = client_new(s);
        if (!made)
            return FAIL_MEMORY(err);
        if (atomic_compare_exchange_strong(&s->client, &found, made))
            found = made;
        else
            client_free(made);
    }
    *out = found;
    return STOKER_OK;
}

void remote_session_rest(remote_session *s)
{
    client *c = own_client(s ? s : current_session());
    if (!c)
        return;
    atomic_store(&c->session->client, NULL);
    client_free(c);
}

bool remote_session_describe(remote_session *s, const char *path, buffer *out)
{
    remote_session_rest(s);
    for (const struct service_state *at = s->services; at < s->services + MOST_SERVICES; at++)
        if (at->state && &at->service->store == store_of(path) && at->service->describe)
            return at->service->describe(at->state, path, out);
    return true;
}

void remote_session_free(remote_session *s)
{
    if (!s)
        return;
    remote_session_rest(s);
    for (const struct service_state *at = s->services; at < s->services + MOST_SERVICES; at++)
        if (at->state && at->service->free_state)
            at->service->free_state(at->state);
    pins_free(s->pins);
    free((char *)s->settings.cache_dir);
    free(s);
}

/* The watcher is the caller's code, so it runs without the lock. */
static bool watcher_objects(client *c)
{
    stoker_error trouble = c->trouble;
    pthread_mutex_unlock(&c->lock);
    bool goes_on = entered.keeps_waiting(entered.user, trouble.status ? trouble.message : NULL);
    pthread_mutex_lock(&c->lock);
    return !goes_on;
}

bool client_wait(client *c)
{
    static _Thread_local int64_t next_ask;
    int64_t now = clock_now();
    if (now >= next_ask) {
        next_ask = now + ASKING_INTERVAL;
        if (entered.keeps_waiting && watcher_objects(c))
            remote_interrupt();
    } else if (!remote_was_interrupted()) {
        struct timespec until = ns_to_timespec(next_ask);
        pthread_cond_clockwait(&c->news, &c->lock, CLOCK_MONOTONIC, &until);
    }
    return !remote_was_interrupted();
}

void remote_interrupt(void)
{
    atomic_store(&current_session()->interrupted, true);
}

bool remote_was_interrupted(void)
{
    return atomic_load_explicit(&current_session()->interrupted, memory_order_relaxed);
}

void remote_forget_hints(void)
{
    client *c = client_if_any();
    if (!c)
        return;
    pthread_mutex_lock(&c->lock);
    fetches_forget_hints(c);
    pthread_mutex_unlock(&c->lock);
}

bool remote_shares_fetches(void)
{
    client *c;
    return client_find(&c, NULL) == STOKER_OK && c->has_cache && c->cache.room >= ROOM_TO_SHARE;
}

void client_note_keeping(client *c, bool is_kept)
{
    enum { FEW = 3 }; /* a lock or a sweep may cost a single body */
    c->cache_refusals = is_kept ? 0 : (int)min_i64(c->cache_refusals + 1, FEW);
    bool is_cramped = disk_cache_room_now(&c->cache) < ROOM_TO_SHARE;
    client_count(c, TALLY_CACHE_REFUSALS, c->has_cache && (c->cache_refusals == FEW || is_cramped));
}

bool remote_keeps_fetches(void)
{
    client *c;
    return client_find(&c, NULL) == STOKER_OK && c->has_cache && c->cache.room >= ROOM_TO_KEEP &&
           c->cache_refusals == 0;
}

static bool has_own_counts(const remote_session *s)
{
    pid_t counter = s ? atomic_load(&s->counted_by) : 0;
    return counter && counter == getpid();
}

void remote_session_take_counts(remote_session *s, tally *sum)
{
    for (int i = has_own_counts(s) ? 0 : TALLY_ITEMS; i < TALLY_ITEMS; i++)
        sum->counts[i] += atomic_exchange(&s->counts[i], 0);
}

void remote_session_add_counts(const remote_session *s, tally *sum)
{
    for (int i = has_own_counts(s) ? 0 : TALLY_ITEMS; i < TALLY_ITEMS; i++)
        sum->counts[i] += atomic_load(&s->counts[i]);
}
