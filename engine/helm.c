#include "base/sizes.h"
#include "engine/internal.h"
#include "ipc/fork_gate.h"
#include "workers/vigil.h"

/* With longer rounds, wake-ups cost too little to matter. */
#define BRIEF_ROUND (500 * MICROSECOND)
/* No shorter than the kernel's tick, or each sleep would have to set the processor's timer. */
#define LEASE (10 * MILLISECOND)

/* The pin thread has to be fed while the caller is away, which only the dispatcher can do. */
static bool suits_caller(const engine *e)
{
    if (!e->helm.is_wanted || !e->first || e->pool.pinner || e->failure.status != STOKER_OK)
        return false;
    int64_t time = pace_round_time(&e->pace, e->first->items, e->first->grain);
    return time > 0 && time < BRIEF_ROUND;
}

static void sleep_for_a_lease(engine *e)
{
    pthread_mutex_unlock(&e->lock);
    fork_gate_leave();
    if (poll_for(&(struct pollfd){e->work.fd, POLLIN, 0}, 1, LEASE) > 0)
        event_clear(&e->work);
    fork_gate_enter();
    pthread_mutex_lock(&e->lock);
    e->work_set = false;
}

void helm_lend_if_wanted(engine *e)
{
    helm *h = &e->helm;
    if (!engine_ready_job(e) || !suits_caller(e))
        return;
    *h = (helm){.is_lent = true};
    e->news_set = true;
    e->work_set = false;
    event_set(&e->news);
    while (h->is_lent && !e->closed) {
        uint64_t polls = h->polls;
        sleep_for_a_lease(e);
        h->is_lent = h->is_lent && (h->is_polling || h->polls != polls);
    }
    crew_end_vigil(e->crew);
}

bool helm_keep(engine *e)
{
    helm *h = &e->helm;
    if (h->is_lent && (h->last_wait >= LEASE || !suits_caller(e))) {
        h->is_lent = false;
        event_set(&e->work);
    }
    return h->is_lent;
}

void helm_send(engine *e)
{
    dispatcher_prepare(e);
    if (e->failure.status == STOKER_OK)
        crew_flush(e->crew);
}

/* The set is the dispatcher's, with `interruption` in place of `work`. */
static int poll_crew(engine *e, int64_t spin, int64_t timeout)
{
    struct pollfd *fds = e->poll_set;
    size_t count = POLL_CREW + 1 + e->options.crew.workers;
    fds[POLL_WORK].fd = e->interruption.fd;
    e->helm.is_polling = true;
    pthread_mutex_unlock(&e->lock);
    int ready = 0;
    for (int64_t end = clock_now() + spin; spin > 0 && ready == 0 && clock_now() < end;)
        ready = poll_for(fds, count, 0);
    if (ready == 0)
        ready = poll_for(fds, count, timeout);
    if (fds[POLL_WORK].revents)
        event_clear(&e->interruption);
    pthread_mutex_lock(&e->lock);
    e->helm.is_polling = false;
    e->helm.polls++;
    fds[POLL_WORK].fd = e->work.fd;
    return ready;
}

void helm_steer(engine *e, int64_t timeout)
{
    struct pollfd *crew_fds = e->poll_set + POLL_CREW;
    int64_t start = clock_now();
    helm_send(e);
    if (engine_has_news(e))
        return;
    timeout = min_i64(min_i64(timeout, LEASE), crew_fill_poll(e->crew, crew_fds));
    if (poll_crew(e, 0, 0) == 0 && timeout > 0) {
        bool shares = crew_keep_vigil(e->crew, crew_fds);
        bool spins = !shares && !e->options.crew.never_spins && e->helm.last_wait < VIGIL_SPIN;
        poll_crew(e, spins ? VIGIL_SPIN : 0, timeout);
    }
    e->helm.last_wait = clock_now() - start;
    dispatcher_attend(e);
}
