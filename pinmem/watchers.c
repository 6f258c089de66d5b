#include "pinmem/watchers.h"

#include "base/error.h"
#include "base/system/thread.h"

void watchers_init(watchers *all, void (*wake)(void *user), void *user)
{
    *all = (watchers){.wake = wake, .user = user, .lock = PTHREAD_MUTEX_INITIALIZER};
}

static stoker_status sleep_until_over(awaited what)
{
    device *d = what.device;
    device_scope scope;
    TRY(d->ops->enter(d, &scope, NULL));
    stoker_status status =
        what.event ? d->ops->finish_event(d, what.event, NULL) : d->ops->finish_all(d, NULL);
    d->ops->leave(d, scope);
    return status;
}

/* With the lock held, which it drops meanwhile. */
static void watch(watcher *w)
{
    watchers *all = w->all;
    pthread_mutex_unlock(&all->lock);
    stoker_status status = sleep_until_over(w->what);
    pthread_mutex_lock(&all->lock);
    if (status != STOKER_OK)
        all->broken = true;
    else if (w->what.finished)
        *w->what.finished = true;
    w->busy = false;
    pthread_mutex_unlock(&all->lock);
    all->wake(all->user);
    pthread_mutex_lock(&all->lock);
}

static void *run_watcher(void *user)
{
    watcher *w = user;
    pthread_mutex_lock(&w->all->lock);
    while (!w->all->closing) {
        if (w->busy)
            watch(w);
        else
            pthread_cond_wait(&w->called, &w->all->lock);
    }
    pthread_mutex_unlock(&w->all->lock);
    return NULL;
}

/* The next three are called with the lock held. */

static watcher *find_idle(watchers *all)
{
    for (int i = 0; i < all->count; i++)
        if (!all->each[i].busy)
            return &all->each[i];
    if (all->count == MAX_WATCHERS)
        return NULL;
    watcher *w = &all->each[all->count];
    *w = (watcher){.all = all, .called = PTHREAD_COND_INITIALIZER};
    if (thread_start(&w->thread, "stoker-gpu-wait", run_watcher, w, NULL) != STOKER_OK)
        return NULL;
    all->count++;
    return w;
}

static bool has_watcher(const watchers *all, awaited what)
{
    for (const watcher *w = all->each; w < all->each + all->count; w++)
        if (w->busy && w->what.device == what.device && w->what.stream == what.stream &&
            !w->what.event == !what.event)
            return true;
    return false;
}

/* False if no wake-up is to come. */
static bool arrange_wake_up(watchers *all, awaited what)
{
    if (has_watcher(all, what))
        return true;
    watcher *w = all->broken ? NULL : find_idle(all);
    if (!w)
        return false;
    w->what = what;
    w->busy = true;
    pthread_cond_signal(&w->called);
    return true;
}

static bool is_watched(watchers *all, awaited what)
{
    bool found = false;
    pthread_mutex_lock(&all->lock);
    for (const watcher *w = all->each; w < all->each + all->count; w++)
        found |= w->busy && w->what.event == what.event && w->what.finished == what.finished;
    pthread_mutex_unlock(&all->lock);
    return found;
}

stoker_status watchers_check_event(watchers *all, device *d, stoker_stream stream, device_event e,
                                   stoker_error *err)
{
    awaited what = {d, stream, e};
    if (is_watched(all, what))
        return STOKER_AGAIN;
    stoker_status status = d->ops->query_event(d, e, err);
    if (status != STOKER_AGAIN)
        return status;
    pthread_mutex_lock(&all->lock);
    all->must_poll |= !arrange_wake_up(all, what);
    pthread_mutex_unlock(&all->lock);
    return STOKER_AGAIN;
}

bool watchers_check_device(watchers *all, device *d, bool *finished)
{
    awaited what = {d, .finished = finished};
    if (is_watched(all, what))
        return false;
    pthread_mutex_lock(&all->lock);
    bool over = *finished, is_arranged = !over && arrange_wake_up(all, what);
    pthread_mutex_unlock(&all->lock);
    /* A device cannot be polled. If this fails too, its context is lost and runs nothing more. */
    if (!over && !is_arranged)
        sleep_until_over(what);
    return !is_arranged;
}

void watchers_close(watchers *all)
{
    pthread_mutex_lock(&all->lock);
    all->closing = true;
    for (int i = 0; i < all->count; i++)
        pthread_cond_signal(&all->each[i].called);
    pthread_mutex_unlock(&all->lock);
    for (int i = 0; i < all->count; i++) {
        pthread_join(all->each[i].thread, NULL);
        pthread_cond_destroy(&all->each[i].called);
    }
    pthread_mutex_destroy(&all->lock);
}
