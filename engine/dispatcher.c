/* The stoker-dispatch thread: cuts jobs into tickets, and keeps the crew going. */
#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/thread.h"
#include "engine/internal.h"
#include "ipc/fork_gate.h"

enum { POLL_WORK, POLL_PINNER, POLL_CREW };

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

static void take_items(engine *e, job *j, int64_t count)
{
    j->dealt += count;
    e->undealt_items -= count;
    if (j->dealt == j->items)
        e->undealt = j->next;
}

static void give_up_on_rest(engine *e, job *j)
{
    stoker_error error;
    (void)FAIL_MEMORY(&error);
    job_fail(j, j->dealt, &error);
    take_items(e, j, j->items - j->dealt);
    if (j->tickets_out == 0)
        job_mark_filled(e, j);
}

/* Gives the next job its slot, and makes sure that a ticket is at hand. */
static bool can_deal(engine *e)
{
    for (job *j; (j = e->undealt); give_up_on_rest(e, j)) {
        if (!j->slot)
            j->slot = pool_take(&e->pool);
        e->starved = !j->slot;
        if (e->starved)
            return false;
        if (e->spare_tickets || (e->spare_tickets = calloc(1, sizeof(ticket))))
            return true;
    }
    return false;
}

/* Leaves no scrap that would be a poor ticket of its own. */
static int64_t ticket_size(const job *j, int64_t wanted)
{
    int64_t left = j->items - j->dealt;
    wanted = max_i64(wanted, j->grain);
    return left < wanted + divide_up(wanted, 2) ? left : wanted;
}

static ticket *cut_ticket(engine *e, int64_t wanted)
{
    job *j = e->undealt;
    ticket *t = e->spare_tickets;
    e->spare_tickets = t->next;
    *t = (ticket){.job = j,
                  .payload = {j->payload.data, j->payload.size},
                  .first = j->dealt,
                  .count = ticket_size(j, wanted),
                  .memory = j->slot->memory,
                  .offset = j->slot->offset,
                  .size = j->slot->size,
                  .new_slot = !j->slot->used,
                  .grown_id = pool_new_segment_id(&e->pool),
                  .size_limit = (size_t)e->pool.byte_limit,
                  .skips = t->skips};
    j->slot->used = true;
    j->tickets_out++;
    take_items(e, j, t->count);
    return t;
}

/* A round is part of one job, or as many whole jobs as fit. */
static void deal_round(engine *e, int seat_id)
{
    int worker = e->undealt->worker;
    int64_t room = pace_round(&e->pace, e->undealt->items);
    for (bool more = true; more;) {
        ticket *t = cut_ticket(e, room);
        room -= t->count;
        more = can_deal(e) && e->undealt->items <= room && e->undealt->worker == worker;
        t->ends_round = !more;
        crew_assign(e->crew, seat_id, t);
    }
}

static void deal(engine *e)
{
    while (can_deal(e)) {
        int named = e->undealt->worker;
        int seat_id = named == ANY_WORKER ? crew_free_seat(e->crew) : named;
        if (seat_id < 0)
            return;
        deal_round(e, seat_id);
    }
}

bool dispatcher_needs_waking(engine *e, bool urgent)
{
    const job *j = e->undealt;
    if (!e->has_dispatcher || e->work_set || !j || (e->starved && !e->pool.free))
        return false;
    /* Cheap jobs pile up to a round. And when all seats are busy, a result will wake it. */
    e->work_set = j->worker != ANY_WORKER ||
                  ((urgent || e->undealt_items + j->items > pace_round(&e->pace, j->items)) &&
                   crew_free_seat(e->crew) >= 0);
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
    stoker_error error;
    pthread_mutex_lock(&e->lock);
    while (!e->closed) {
        if (e->failure.status == STOKER_OK) {
            pool_reclaim(&e->pool);
            deal(e);
            if (crew_prepare(e->crew, &error) != STOKER_OK)
                e->failure = error;
        }
        flush_and_sleep(e);
        if (e->failure.status == STOKER_OK && !e->closed &&
            crew_attend(e->crew, e->poll_set + POLL_CREW, &error) != STOKER_OK)
            e->failure = error;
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
