/* One worker after another in a seat: starting each, and judging what its death means. */
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/system/io.h"
#include "workers/members.h"
#include "workers/process.h"
#include "workers/task.h"

enum { DEATHS_TO_SKIP = 3 };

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

stoker_status succession_take_news(crew *c, const worker_news *news, stoker_error *err)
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

stoker_status succession_fill_vacancy(crew *c, member *m, stoker_error *err)
{
    return launch(c, m, err) < 0 ? count_failed_start(c, m, err) : STOKER_OK;
}
