#include "workers/crew.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "workers/members.h"
#include "workers/task.h"
#include "workers/vigil.h"

enum { ROUNDS_AHEAD = 2, WORKERS_DESCRIBED = 4 };

#define RETRY_SOON (2 * MILLISECOND)

stoker_status crew_open(crew **out, launcher *l, const crew_options *options,
                        const crew_listener *listener, stoker_error *err)
{
    crew *c = calloc(1, sizeof *c + options->workers * sizeof(member));
    if (!c)
        return FAIL_MEMORY(err);
    size_t size = sizeof(activity_table) + options->workers * sizeof(worker_activity);
    stoker_status status = segment_create(&c->activity_memory, "activity", size, err);
    if (status != STOKER_OK || (status = event_open(&c->done, err)) != STOKER_OK) {
        segment_release(c->activity_memory);
        free(c);
        return status;
    }
    c->options = *options;
    c->listener = *listener;
    c->launcher = l;
    c->activity_table = (activity_table *)c->activity_memory->data;
    c->activity_table->host_cpu = NO_CPU;
    c->activity_table->never_spins = options->never_spins;
    c->last_check = clock_now();
    for (int id = 0; id < options->workers; id++) {
        c->members[id].seat = (seat){
            .id = id, .activity = &c->activity_table->workers[id], .channel = CHANNEL_CLOSED};
        activity_announce(&c->activity_table->workers[id], NO_MARK, -1);
        c->activity_table->workers[id].cpu = NO_CPU;
    }
    *out = c;
    return STOKER_OK;
}

void crew_close(crew *c)
{
    atomic_store(&c->activity_table->done, true);
    event_set(&c->done);
    for (int id = 0; id < c->options.workers; id++)
        seat_vacate(&c->members[id].seat);
    c->launcher->close(c->launcher, c->options.shutdown_grace);
    for (int id = 0; id < c->options.workers; id++) {
        for (ticket *t = c->members[id].seat.first, *next; t; t = next) {
            next = t->next;
            c->listener.seat.finished(c->listener.seat.user, t, NULL);
        }
    }
    event_close(&c->done);
    segment_release(c->activity_memory);
    free(c);
}

static bool is_busy_on(const member *m, int cpu)
{
    return m->life == WORKING && m->seat.first && cpu != NO_CPU && m->seat.activity->cpu == cpu;
}

/* A worker beside the host needs no second round, since the host runs whenever it ends one. The
 * others, who have more of a processor, then get more of the work. */
int crew_free_seat(const crew *c)
{
    int best = -1, fewest = ROUNDS_AHEAD, host_cpu = c->activity_table->host_cpu;
    for (int id = 0; id < c->options.workers && fewest > 0; id++) {
        const member *m = &c->members[id];
        if (m->seat.rounds < fewest && m->life != DYING && !is_busy_on(m, host_cpu)) {
            best = id;
            fewest = m->seat.rounds;
        }
    }
    return best;
}

void crew_assign(crew *c, int id, ticket *t)
{
    t->generation = atomic_load(&c->activity_table->generation);
    seat_assign(&c->members[id].seat, t);
}

void crew_cancel(crew *c)
{
    atomic_fetch_add(&c->activity_table->generation, 1);
}

void crew_note_progress(crew *c)
{
    c->progress++;
}

void crew_retire(crew *c, uint64_t segment_id)
{
    for (int id = 0; id < c->options.workers; id++)
        seat_retire(&c->members[id].seat, segment_id);
}

void crew_add_counts(const crew *c, tally *sum)
{
    for (int id = 0; id < c->options.workers; id++)
        activity_add_counts(&c->activity_table->workers[id], sum);
}

pid_t crew_pid(const crew *c, int id)
{
    return c->members[id].life == WORKING ? c->members[id].pid : 0;
}

/* Its tickets stay with the seat until it is reaped, for until then it might still write. */
static void dismiss(crew *c, member *m)
{
    m->life = DYING;
    c->launcher->kill(c->launcher, m->seat.id);
}

stoker_status crew_prepare(crew *c, stoker_error *err)
{
    for (member *m = c->members; m < c->members + c->options.workers; m++) {
        if (m->life == VACANT)
            TRY(succession_fill_vacancy(c, m, err));
        if (m->life == WORKING && (m->flush_failed || !seat_compose(&m->seat)))
            dismiss(c, m);
    }
    return STOKER_OK;
}

void crew_flush(crew *c)
{
    for (member *m = c->members; m < c->members + c->options.workers; m++)
        if (m->life == WORKING && !m->flush_failed)
            m->flush_failed = !seat_flush(&m->seat);
}

static int64_t check_interval(const crew *c)
{
    int64_t interval = c->options.status_interval, limit = c->options.sample_timeout;
    return max_i64(limit > 0 ? min_i64(interval, limit / 8) : interval, MILLISECOND);
}

int64_t crew_fill_poll(const crew *c, struct pollfd *fds)
{
    int64_t timeout = c->last_check + check_interval(c) - clock_now();
    fds[0] = (struct pollfd){c->launcher->fd, POLLIN, 0};
    for (int id = 0; id < c->options.workers; id++) {
        const member *m = &c->members[id];
        const channel *ch = &m->seat.channel;
        bool has_more = (ch->sending && !ch->congested) || (!ch->sending && m->seat.unsent);
        fds[1 + id] = (struct pollfd){m->life == WORKING ? ch->fd : -1,
                                      has_more ? POLLIN | POLLOUT : POLLIN, 0};
        if (m->life == VACANT || (m->life == WORKING && (m->flush_failed || ch->congested)))
            timeout = min_i64(timeout, RETRY_SOON);
    }
    return timeout;
}

bool crew_keep_vigil(crew *c, struct pollfd *fds)
{
    int cpu = vigil_show(&c->activity_table->host_cpu);
    bool shares = false;
    for (int id = 0; id < c->options.workers; id++)
        shares = shares || is_busy_on(&c->members[id], cpu);
    for (int id = 0; shares && id < c->options.workers; id++)
        if (!is_busy_on(&c->members[id], cpu))
            fds[1 + id].fd = -1;
    return shares;
}

void crew_end_vigil(crew *c)
{
    c->activity_table->host_cpu = NO_CPU;
}

static void check_worker(crew *c, member *m, int64_t waited)
{
    bool usable = seat_collect(&m->seat, &c->listener.seat, true);
    uint64_t beat = atomic_load_explicit(&m->seat.activity->beat, memory_order_relaxed);
    bool busy = m->seat.first != NULL;
    m->stalled = busy && m->was_busy && beat == m->last_beat ? m->stalled + waited : 0;
    m->was_busy = busy;
    m->last_beat = beat;
    m->timed_out = c->options.sample_timeout > 0 && m->stalled >= c->options.sample_timeout;
    if (!usable || m->timed_out)
        dismiss(c, m);
}

static stoker_status check_status(crew *c, stoker_error *err)
{
    int64_t now = clock_now();
    if (now - c->last_check < check_interval(c))
        return STOKER_OK;
    int64_t waited = clock_waited(c->last_check, now, check_interval(c));
    c->last_check = now;
    bool awaited = false;
    for (member *m = c->members; m < c->members + c->options.workers; m++) {
        awaited = awaited || m->life != WORKING;
        if (m->life == DYING)
            dismiss(c, m);
        else if (m->life == WORKING)
            check_worker(c, m, waited);
    }
    return c->launcher->check(c->launcher, awaited ? waited : 0, err);
}

static stoker_status attend(crew *c, const struct pollfd *fds, stoker_error *err)
{
    for (int id = 0; id < c->options.workers; id++) {
        member *m = &c->members[id];
        if ((fds[1 + id].revents & ~POLLOUT) && !seat_collect(&m->seat, &c->listener.seat, false))
            dismiss(c, m);
    }
    for (worker_news news; fds[0].revents;) {
        stoker_status status = c->launcher->next_news(c->launcher, &news, err);
        if (status == STOKER_AGAIN)
            break;
        TRY(status);
        TRY(succession_take_news(c, &news, err));
    }
    return check_status(c, err);
}

stoker_status crew_attend(crew *c, const struct pollfd *fds, stoker_error *err)
{
    return attend(c, fds, err) == STOKER_OK ? STOKER_OK : (err->status = STOKER_ERROR_WORKER);
}

/* Orders by time stalled, and then by id. */
static bool stalled_longer(const member *a, const member *b)
{
    return a->stalled != b->stalled ? a->stalled > b->stalled : a < b;
}

static const member *next_busiest(const crew *c, const member *previous)
{
    const member *best = NULL;
    for (const member *m = c->members; m < c->members + c->options.workers; m++)
        if (m->seat.first && (!previous || stalled_longer(previous, m)) &&
            (!best || stalled_longer(m, best)))
            best = m;
    return best;
}

void crew_describe_work(const crew *c, stoker_error *err)
{
    const member *m = NULL;
    for (int i = 0; err && i < WORKERS_DESCRIBED && (m = next_busiest(c, m)); i++) {
        int64_t sample = atomic_load(&m->seat.activity->sample);
        error_append(err, "; worker %d (pid %d) has been ", m->seat.id, m->pid);
        if (sample >= 0)
            error_append(err, "on sample %" PRId64, sample);
        else
            error_append(err, "starting, or between samples,");
        error_append(err, " for %s", format_duration(m->stalled).text);
        if (i == 0) {
            err->worker = m->seat.id;
            err->sample = sample;
        }
    }
}
