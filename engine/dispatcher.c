/* The stoker-dispatch thread: deals tickets and keeps the crew going, unless the caller does. */
#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/thread.h"
#include "engine/internal.h"
#include "ipc/fork_gate.h"

/* Past this many unread reports of restarts, only the statistics count them. */
enum { MAX_RESTART_REPORTS = 1024 };

static void ticket_finished(void *user, ticket *t, const outcome *o)
{
    engine *e = user;
    job *j = t->job;
    if (o)
        job_absorb(e, j, t->first, o);
    t->next = e->spare_tickets;
    e->spare_tickets = t;
    if (--j->tickets_out > 0)
        return;
    if (j->cancelled)
        job_recycle(e, j);
    else if (j->dealt == j->items)
        job_mark_filled(e, j);
}

static void worker_started(void *user, pid_t pid)
{
    placement_bind_process(&((engine *)user)->placement, pid);
}

static void worker_restarted(void *user, const stoker_error *why)
{
    engine *e = user;
    e->restarts++;
    if (e->restart_reports.size < MAX_RESTART_REPORTS * sizeof *why)
        buffer_append(&e->restart_reports, why, sizeof *why);
}

void dispatcher_retire_segment(void *user, uint64_t segment_id)
{
    engine *e = user;
    if (e->crew)
        crew_retire(e->crew, segment_id);
}

void dispatcher_prepare(engine *e)
{
    stoker_error error;
    if (e->failure.status != STOKER_OK)
        return;
    pool_reclaim(&e->pool);
    deal_tickets(e);
    if (crew_prepare(e->crew, &error) != STOKER_OK)
        e->failure = error;
}

void dispatcher_attend(engine *e)
{
    stoker_error error;
    if (e->failure.status == STOKER_OK && !e->closed &&
        crew_attend(e->crew, e->poll_set + POLL_CREW, &error) != STOKER_OK)
        e->failure = error;
}

bool dispatcher_needs_waking(engine *e, bool urgent)
{
    if (!e->has_dispatcher || e->work_set || !deal_is_due(e, urgent))
        return false;
    if (e->helm.is_lent)
        helm_send(e);
    e->work_set = !e->helm.is_lent;
    return e->work_set;
}

/* Called and returns with the lock held, but wakes others and sleeps without it. */
static void flush_and_sleep(engine *e)
{
    bool working = e->failure.status == STOKER_OK;
    bool tell = !e->news_set && engine_has_news(e);
    e->news_set = e->news_set || tell;
    pthread_mutex_unlock(&e->lock);
    int64_t timeout = e->options.crew.status_interval;
    if (working) {
        crew_flush(e->crew);
        timeout = crew_fill_poll(e->crew, e->poll_set + POLL_CREW);
    }
    if (tell)
        event_set(&e->news);
    fork_gate_leave();
    poll_for(e->poll_set, POLL_CREW + (working ? 1 + e->options.crew.workers : 0), timeout);
    fork_gate_enter();
    if (e->poll_set[POLL_WORK].revents)
        event_clear(&e->work);
    if (e->poll_set[POLL_PINNER].revents)
        pinner_acknowledge(e->pool.pinner);
    pthread_mutex_lock(&e->lock);
    e->work_set = false;
}

static void *dispatch(void *user)
{
    engine *e = user;
    pthread_mutex_lock(&e->lock);
    while (!e->closed) {
        dispatcher_prepare(e);
        flush_and_sleep(e);
        dispatcher_attend(e);
        helm_lend_if_wanted(e);
    }
    pthread_mutex_unlock(&e->lock);
    fork_gate_leave();
    return NULL;
}

stoker_status dispatcher_start(engine *e, launcher **l, stoker_error *err)
{
    crew_options options = e->options.crew;
    if (e->options.timeout > 0) /* so that a timeout can say how long each worker has been stuck */
        options.status_interval = min_i64(options.status_interval, e->options.timeout / 16);
    crew_listener listener = {{e, ticket_finished}, worker_started, worker_restarted};
    TRY(crew_open(&e->crew, *l, &options, &listener, err));
    *l = NULL;
    TRY(event_open(&e->work, err));
    if (!(e->poll_set = calloc(POLL_CREW + 1 + options.workers, sizeof *e->poll_set)))
        return FAIL_MEMORY(err);
    e->poll_set[POLL_WORK] = (struct pollfd){e->work.fd, POLLIN, 0};
    e->poll_set[POLL_PINNER] =
        (struct pollfd){e->pool.pinner ? pinner_fd(e->pool.pinner) : -1, POLLIN, 0};
    fork_gate_enter(); /* for the thread, whose very start allocates */
    stoker_status status = thread_start(&e->dispatcher, "stoker-dispatch", dispatch, e, err);
    e->has_dispatcher = status == STOKER_OK;
    if (!e->has_dispatcher)
        fork_gate_leave();
    return status;
}

void dispatcher_stop(engine *e)
{
    if (e->has_dispatcher) {
        event_set(&e->work);
        pthread_join(e->dispatcher, NULL);
    }
    free(e->poll_set);
    /* From `closed` on, releases leave the crew, the pool and the lists to this thread. */
    crew *leaving = e->crew;
    e->crew = NULL;
    if (leaving)
        crew_close(leaving);
}
