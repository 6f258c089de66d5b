/* Waiting for the oldest job. */
#include <inttypes.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "engine/internal.h"

void engine_interrupt(engine *e)
{
    atomic_store(&e->interrupted, true);
    event_set(&e->interruption);
}

bool engine_consume_interrupt(engine *e)
{
    bool by_hook = e->asker.interrupted;
    e->asker.interrupted = false;
    return (atomic_load(&e->interrupted) && atomic_exchange(&e->interrupted, false)) || by_hook;
}

static void report_restarts(engine *e)
{
    buffer reports = e->restart_reports;
    e->restart_reports = (buffer){0};
    pthread_mutex_unlock(&e->lock);
    for (size_t at = 0; at < reports.size; at += sizeof(stoker_error))
        e->options.restarted(e->options.user, (stoker_error *)(reports.data + at));
    buffer_free(&reports);
    pthread_mutex_lock(&e->lock);
}

/* If the caller holds every slot, no wait would ever end. */
static stoker_status ensure_a_slot(engine *e, stoker_error *err)
{
    if (e->taken < e->pool.slots || pool_grow(&e->pool, 1, err) == STOKER_OK)
        return STOKER_OK;
    error_prefix(err, "you hold all %" PRId64 " batches that fit; release some, then try again",
                 e->taken);
    return err->status = STOKER_ERROR_MEMORY;
}

static job *pop(engine *e, job *j)
{
    job *before = NULL;
    for (job *older = e->first; older != j; older = older->next)
        before = older;
    *(before ? &before->next : &e->first) = j->next;
    if (e->last == j)
        e->last = before;
    e->under_way--;
    e->taken++;
    if (e->crew)
        crew_note_progress(e->crew);
    e->depth = pace_depth(&e->pace, j->items);
    return j;
}

/* One look, with the lock held. */
static stoker_status look(engine *e, job **out, stoker_error *err)
{
    if (e->restart_reports.size > 0)
        report_restarts(e);
    if (!engine_ready_job(e)) {
        if (e->failure.status != STOKER_OK)
            return error_copy(err, &e->failure);
        TRY(pinner_check_alive(e->pool.pinner, err));
        TRY(ensure_a_slot(e, err));
        if (!e->crew && in_process_fill(e, err) != STOKER_OK) {
            e->failure = *err;
            return err->status;
        }
    }
    job *ready = engine_ready_job(e);
    if (!ready)
        return STOKER_AGAIN;
    *out = pop(e, ready);
    return STOKER_OK;
}

static stoker_status try_take(engine *e, bool will_wait, job **out, stoker_error *err)
{
    pthread_mutex_lock(&e->lock);
    stoker_status status = look(e, out, err);
    if (status == STOKER_AGAIN && !will_wait && e->helm.is_lent) {
        helm_steer(e, 0);
        status = look(e, out, err);
    }
    bool wake = false;
    e->helm.is_wanted = status == STOKER_AGAIN && will_wait;
    /* Only here, so that a busy stream of jobs costs no system call. A late event_set by the
     * dispatcher just brings the caller here again. */
    if (status == STOKER_AGAIN && e->crew && !helm_keep(e)) {
        event_clear(&e->news);
        e->news_set = false;
        wake = dispatcher_needs_waking(e, true);
    }
    pthread_mutex_unlock(&e->lock);
    if (wake)
        event_set(&e->work);
    return status;
}

static void sleep_for_news(engine *e, int64_t timeout)
{
    int pin_fd = e->pool.pinner ? pinner_fd(e->pool.pinner) : -1;
    struct pollfd fds[] = {{e->interruption.fd, POLLIN, 0},
                           {e->crew ? e->news.fd : pin_fd, POLLIN, 0}};
    poll_for(fds, COUNT_OF(fds), timeout);
    if (fds[0].revents)
        event_clear(&e->interruption);
    if (fds[1].revents && !e->crew)
        pinner_acknowledge(e->pool.pinner);
}

static void await_news(engine *e, int64_t timeout)
{
    pthread_mutex_lock(&e->lock);
    bool steers = e->helm.is_lent;
    if (steers && !engine_has_news(e)) /* it may have been lent just now */
        helm_steer(e, timeout);
    pthread_mutex_unlock(&e->lock);
    if (!steers)
        sleep_for_news(e, timeout);
}

static stoker_status fail_timeout(engine *e, stoker_error *err)
{
    stoker_fail(err, STOKER_ERROR_TIMEOUT, "no batch within the timeout of %s",
                format_duration(e->options.timeout).text);
    pthread_mutex_lock(&e->lock);
    if (e->first->filled || (!e->first->slot && e->pool.cooling))
        error_append(err, "; it is waiting for the GPU");
    else if (e->crew)
        crew_describe_work(e->crew, err);
    pthread_mutex_unlock(&e->lock);
    return STOKER_ERROR_TIMEOUT;
}

static stoker_status wait_and_take(engine *e, job **out, stoker_error *err)
{
    int64_t limit = e->options.timeout, slice = e->options.crew.status_interval;
    if (limit > 0)
        slice = min_i64(slice, divide_up(limit, 8));
    if (asker_has_hook(&e->asker))
        slice = min_i64(slice, ASKING_INTERVAL);
    stoker_status status = STOKER_AGAIN;
    for (int64_t waited = 0; status == STOKER_AGAIN; status = try_take(e, true, out, err)) {
        asker_is_interrupted(&e->asker);
        if (engine_consume_interrupt(e))
            return STOKER_INTERRUPTED;
        if (limit > 0 && waited >= limit)
            return fail_timeout(e, err);
        int64_t start = clock_now();
        await_news(e, slice);
        int64_t slept = clock_waited(start, clock_now(), slice);
        waited += slept;
        e->wait_time += slept;
    }
    return status;
}

static void hand_over(engine *e, job *j)
{
    pin_buffer *pin = j->slot->pin;
    stoker_error error;
    if (!pin || j->error_item >= 0)
        return;
    pin_state state = pin_buffer_state(pin);
    if (state == PIN_FAILED)
        job_fail(j, 0, pin_buffer_error(pin));
    else if (state == PIN_ISSUED &&
             pinner_order_stream(e->pool.pinner, pin, e->stream, &error) != STOKER_OK)
        job_fail(j, 0, &error);
}

stoker_status engine_take(engine *e, bool wait, job **out, stoker_error *err)
{
    stoker_status status = try_take(e, wait, out, err);
    if (status == STOKER_AGAIN && (wait || !e->crew))
        status = wait_and_take(e, out, err);
    if (status == STOKER_OK)
        hand_over(e, *out);
    return status;
}
