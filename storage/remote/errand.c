#include "base/error.h"
#include "storage/remote/client.h"

/* The thread must let go of it before it can end, so after an interruption this waits for that. */
stoker_status errand_run(errand *e, stoker_error *err)
{
    client *c;
    TRY(client_find(&c, err));
    pthread_mutex_lock(&c->lock);
    stoker_status status = network_wake(c, err);
    if (status == STOKER_OK) {
        TAILQ_INSERT_TAIL(&c->errands, e, link);
        while (!e->is_over && client_wait(c))
            continue;
        if ((e->is_cancelled = !e->is_over))
            network_interrupt(c);
        while (!e->is_over)
            pthread_cond_wait(&c->news, &c->lock);
        status = e->is_cancelled   ? FAIL_INTERRUPTED(err)
                 : e->error.status ? error_copy(err, &e->error)
                                   : STOKER_OK;
    }
    pthread_mutex_unlock(&c->lock);
    return status;
}

stoker_status remote_ask_all(remote_ask *asks, size_t count, stoker_error *err)
{
    return errand_run(&(errand){count, asks}, err);
}

static void take_look(client *c, errand *e, const exchange *x)
{
    object_info *info = &e->infos[x->number];
    *info = client_describe(c, x->found.size, x->found.version);
    pthread_mutex_lock(&c->lock);
    known_objects_note(&c->objects, x->ask.path, info);
    pthread_mutex_unlock(&c->lock);
}

static void take_outcome(client *c, exchange *x)
{
    errand *e = x->owner;
    bool may_be_absent = !e->asks && e->count > 1 && x->error.system_errno == ENOENT;
    if (x->error.status != STOKER_OK && !may_be_absent && e->error.status == STOKER_OK) {
        e->error = x->error;
        e->failed_path = x->ask.path;
    }
    if (e->asks) {
        e->asks[x->number].reply = x->ask.reply;
        x->ask.reply = (http_reply){0};
    } else if (x->error.status == STOKER_OK) {
        take_look(c, e, x);
    }
    e->running--;
    exchange_free(c, x);
}

static void start_next(client *c, errand *e)
{
    size_t i = e->next++;
    if (!e->asks && e->infos[i].type != OBJECT_ABSENT)
        return;
    exchange *x = exchange_new();
    if (!x) {
        e->error.status = FAIL_MEMORY(&e->error);
        return;
    }
    x->ask = e->asks ? (remote_ask){e->asks[i].path, ASK_OWN, e->asks[i].detail}
                     : (remote_ask){e->paths[i], ASK_LOOK};
    x->done = take_outcome;
    x->owner = e;
    x->number = i;
    e->running++;
    exchange_start(c, x);
}

static void drop_exchanges(client *c, const errand *e)
{
    for (exchange *x = TAILQ_FIRST(&c->exchanges.all), *next; x; x = next) {
        next = TAILQ_NEXT(x, link);
        if (x->owner == e)
            exchange_free(c, x);
    }
}

/* True once it is over. */
static bool tend(client *c, errand *e, bool is_cancelled)
{
    while (!is_cancelled && e->error.status == STOKER_OK && e->next < e->count &&
           e->running < (size_t)c->exchanges.limit)
        start_next(c, e);
    if (!is_cancelled && e->error.status == STOKER_OK)
        return e->next == e->count && e->running == 0;
    drop_exchanges(c, e);
    return true;
}

void errands_tend(client *c)
{
    pthread_mutex_lock(&c->lock);
    for (errand *e = TAILQ_FIRST(&c->errands), *next; e; e = next) {
        bool is_cancelled = e->is_cancelled;
        pthread_mutex_unlock(&c->lock);
        bool is_over = tend(c, e, is_cancelled);
        pthread_mutex_lock(&c->lock);
        next = TAILQ_NEXT(e, link);
        if (is_over) {
            TAILQ_REMOVE(&c->errands, e, link);
            e->is_over = true;
            pthread_cond_broadcast(&c->news);
        }
    }
    pthread_mutex_unlock(&c->lock);
}
