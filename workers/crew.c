#include "workers/crew.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"
#include "base/system/clock.h"
#include "base/system/io.h"
#include "ipc/event.h"
#include "workers/process.h"
#include "workers/task.h"
#include "workers/vigil.h"

enum { ROUNDS_AHEAD = 2, DEATHS_TO_SKIP = 3, WORKERS_DESCRIBED = 4 };

#define RETRY_SOON (2 * MILLISECOND)

typedef enum life { VACANT, STARTING, WORKING, DYING } life;

typedef struct member {
    seat seat;
    life life;
    pid_t pid;
    bool flush_failed;

    uint64_t last_beat;
    bool was_busy;
    int64_t stalled; /* time on one piece of work, added up by the status checks */
    bool timed_out;

    int64_t deaths;
    uint64_t finished_at_death, progress_at_death;
    int64_t suspect_mark; /* what the last worker died on, */
    int suspect_deaths;   /* and how many in a row did */
} member;

struct crew {
    crew_options options;
    crew_listener listener;
    launcher *launcher;
    segment *activity_memory;
    activity_table *activity_table;
    event done;
    int64_t last_check;
    uint64_t progress;
    member members[];
};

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

static short_text describe_death(const crew *c, const member *m, int wait_status)
{
    short_text how = process_describe_end(wait_status);
    if (m->timed_out)
        snprintf(how.text, sizeof how.text, "overran sample_timeout (%s)",
                 format_duration(c->options.sample_timeout).text);
    return how;
}

/* One death proves nothing, since anyone may have killed the worker. */
static bool mark_as_fatal(const crew *c, member *m, const char *how)
{
    bool our_fault = m->seat.trouble.status != STOKER_OK;
    int64_t mark = our_fault ? NO_MARK : atomic_load(&m->seat.activity->mark);
    ticket *t = m->seat.first;
    bool again = mark == m->suspect_mark || m->suspect_mark == MANY_MARKS;
    m->suspect_deaths = again ? m->suspect_deaths + 1 : 1;
    m->suspect_mark = mark;
    if (!t)
        return false;
    t->careful = true;
    int64_t enough = clamp_i64(c->options.max_restarts, 1, DEATHS_TO_SKIP - 1) + 1;
    if (mark < 0 || m->suspect_deaths < enough)
        return false;
    fatal_work work = {.mark = mark};
    snprintf(work.cause, sizeof work.cause, "%d workers in a row died on it; the last %s",
             m->suspect_deaths, how);
    return buffer_append(&t->skips, &work, sizeof work);
}

/* Decides between a replacement and giving up. `why` says who died of what. */
static stoker_status count_death(crew *c, member *m, const char *how, stoker_error *why)
{
    bool refused = m->seat.refused;
    bool was_spare = !m->seat.first && c->progress != m->progress_at_death;
    if (m->seat.finished_count != m->finished_at_death || was_spare)
        m->deaths = m->suspect_deaths = 0;
    m->progress_at_death = c->progress;
    m->finished_at_death = m->seat.finished_count;
    m->deaths = mark_as_fatal(c, m, how) ? 0 : m->deaths + 1;
    seat_vacate(&m->seat);
    activity_announce(m->seat.activity, NO_MARK, -1);
    atomic_store(&m->seat.activity->finished, 0); /* it may cover tickets that are now done again */
    m->life = VACANT;
    m->pid = 0;
    m->stalled = 0;
    m->timed_out = m->was_busy = m->flush_failed = false;
    why->status = STOKER_ERROR_WORKER;
    why->worker = m->seat.id;
    if (refused)
        return STOKER_ERROR_WORKER;
    if (m->deaths > c->options.max_restarts) {
        error_append(why, "; that is death %" PRId64 " with no progress, past max_restarts",
                     m->deaths);
        return STOKER_ERROR_WORKER;
    }
    c->listener.restarted(c->listener.seat.user, why);
    return STOKER_OK;
}

static stoker_status bury(crew *c, member *m, int wait_status, stoker_error *err)
{
    seat_collect(&m->seat, &c->listener.seat, true);
    short_text how = describe_death(c, m, wait_status);
    int64_t sample = atomic_load(&m->seat.activity->sample);
    stoker_fail(err, STOKER_ERROR_WORKER, "worker %d (pid %d) ", m->seat.id, m->pid);
    if (m->seat.trouble.status != STOKER_OK)
        error_append(err, "failed: %s", m->seat.trouble.message);
    else
        error_append(err, "%s", how.text);
    if (sample >= 0)
        error_append(err, " on sample %" PRId64, sample);
    err->sample = sample;
    return count_death(c, m, how.text, err);
}

static stoker_status count_failed_start(crew *c, member *m, stoker_error *err)
{
    error_prefix(err, "worker %d could not be started", m->seat.id);
    return count_death(c, m, "", err);
}

static stoker_status take_news(crew *c, const worker_news *news, stoker_error *err)
{
    member *m = &c->members[news->id];
    if (news->change == WORKER_ENDED)
        return bury(c, m, news->detail, err);
    if (news->change == WORKER_UNBORN) {
        error_set_errno(err, STOKER_ERROR_WORKER, news->detail, "fork");
        return count_failed_start(c, m, err);
    }
    m->pid = news->detail;
    m->life = WORKING;
    c->listener.started(c->listener.seat.user, m->pid);
    return STOKER_OK;
}

static stoker_status launch(crew *c, member *m, stoker_error *err)
{
    int worker_fd, id = m->seat.id;
    TRY(channel_open_pair(&m->seat.channel, &worker_fd, err));
    wire_hello hello = {PROTOCOL_VERSION, id, c->options.workers, 0,
                        derive_seed(c->options.seed, id)};
    message *greeting = channel_compose(&m->seat.channel, MESSAGE_HELLO);
    stoker_status status = buffer_append(&greeting->body, &hello, sizeof hello) &&
                                   message_add_fd(greeting, c->activity_memory->fd) >= 0 &&
                                   message_add_fd(greeting, c->done.fd) >= 0
                               ? c->launcher->start(c->launcher, id, worker_fd, err)
                               : FAIL_MEMORY(err);
    fd_close(&worker_fd);
    if (status == STOKER_OK)
        m->life = STARTING;
    else
        channel_close(&m->seat.channel);
    return status;
}

stoker_status crew_prepare(crew *c, stoker_error *err)
{
    for (member *m = c->members; m < c->members + c->options.workers; m++) {
        if (m->life == VACANT && launch(c, m, err) < 0)
            TRY(count_failed_start(c, m, err));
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
        TRY(take_news(c, &news, err));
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
