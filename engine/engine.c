/* The engine's life, and what goes in and comes back. */
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "engine/internal.h"

/* For the pin thread, even when the workers used up the grace. */
#define LEAST_DRIVER_PATIENCE (20 * MILLISECOND)

static stoker_status start(engine *e, launcher **l, stoker_error *err)
{
    const engine_options *o = &e->options;
    TRY(event_open(&e->news, err));
    TRY(event_open(&e->interruption, err));
    TRY(pinner_open(&e->pool.pinner, &o->pin, &e->pin_report, err));
    placement_request wanted = {o->numa, e->pin_report.numa_node,
                                o->crew.workers * e->pin_report.ranks_on_node};
    TRY(placement_choose(&e->placement, wanted, err));
    pinner_place(e->pool.pinner, &e->placement);
    TRY(pool_grow(&e->pool, o->max_depth + (*l != NULL), err));
    if (*l)
        return dispatcher_start(e, l, err);
    event_set(&e->news); /* for good: the work is done in engine_take */
    return STOKER_OK;
}

stoker_status engine_open(engine **out, const engine_options *options, launcher *l,
                          stoker_error *err)
{
    engine *e = malloc(sizeof *e);
    if (e)
        *e = (engine){.options = *options,
                      .asker = {options->hooks},
                      .pid = getpid(),
                      .news = EVENT_CLOSED,
                      .interruption = EVENT_CLOSED,
                      .work = EVENT_CLOSED,
                      .depth = options->min_depth,
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .pool = {.slot_size = options->slot_size,
                               .byte_limit = options->memory_limit,
                               .placement = &e->placement,
                               .retired = dispatcher_retire_segment,
                               .user = e},
                      .pace = {(int)max_i64(options->crew.workers, 1), options->min_depth,
                               options->max_depth}};
    stoker_status status = e ? start(e, &l, err) : FAIL_MEMORY(err);
    if (l)
        l->close(l, 0);
    if (status == STOKER_OK)
        *out = e;
    else if (e)
        engine_close(e);
    return status;
}

bool engine_is_ours(const engine *e)
{
    return e->pid == getpid();
}

static void destroy(engine *e, int64_t patience)
{
    pinner_close(e->pool.pinner, patience);
    pthread_mutex_destroy(&e->lock);
    free(e);
}

static void cancel_all(engine *e)
{
    if (e->crew)
        crew_cancel(e->crew);
    for (job *j = e->first, *next; j; j = next) {
        next = j->next;
        j->cancelled = true;
        if (j->tickets_out == 0)
            job_recycle(e, j);
    }
    e->first = e->last = e->undealt = NULL;
    e->undealt_items = e->under_way = 0;
}

stoker_status engine_check_slots(const engine *e, size_t slot_size, stoker_error *err)
{
    if ((int64_t)slot_size > e->options.memory_limit / 2 && slot_size > e->options.slot_size)
        return FAIL(err, STOKER_ERROR_MEMORY, "two slots of %s would pass memory_limit (%s)",
                    format_bytes((int64_t)slot_size).text,
                    format_bytes(e->options.memory_limit).text);
    return STOKER_OK;
}

void engine_resize(engine *e, size_t slot_size, int min_depth, int max_depth)
{
    pthread_mutex_lock(&e->lock);
    cancel_all(e);
    e->pace.min_depth = e->depth = min_depth;
    e->pace.max_depth = max_depth;
    pool_require(&e->pool, slot_size);
    pthread_mutex_unlock(&e->lock);
}

void engine_set_finishing(engine *e, const finishing *wanted)
{
    pinner_set_finishing(e->pool.pinner, wanted);
}

void engine_cancel(engine *e)
{
    pthread_mutex_lock(&e->lock);
    cancel_all(e);
    pthread_mutex_unlock(&e->lock);
}

/* Once the workers are gone. Called with the lock, which it gives up. */
static void clear_away(engine *e, int64_t patience)
{
    for (job *j; (j = e->released_late);) {
        e->released_late = j->next;
        e->taken--;
        job_recycle(e, j);
    }
    pool_drop_unused(&e->pool);
    engine_free_spares(e);
    bool last = e->taken == 0;
    pthread_mutex_unlock(&e->lock);
    if (last)
        destroy(e, patience);
}

void engine_close(engine *e)
{
    int64_t deadline = clock_now() + e->options.crew.shutdown_grace;
    pthread_mutex_lock(&e->lock);
    cancel_all(e);
    e->closed = true;
    pthread_mutex_unlock(&e->lock);
    dispatcher_stop(e);
    in_process_stop(e);
    event_close(&e->work);
    event_close(&e->news);
    event_close(&e->interruption);
    buffer_free(&e->restart_reports);
    pthread_mutex_lock(&e->lock);
    e->workers_gone = true;
    pool_close_descriptors(&e->pool);
    clear_away(e, max_i64(deadline - clock_now(), LEAST_DRIVER_PATIENCE));
}

void job_release(job *j, bool may_wait)
{
    engine *e = j->engine;
    pthread_mutex_lock(&e->lock);
    if (e->closed) {
        j->next = e->released_late;
        e->released_late = j;
    } else {
        e->taken--;
        job_recycle(e, j);
        /* With the lock held, since a close on another thread could otherwise free the event. */
        if (e->starved && dispatcher_needs_waking(e, true))
            event_set(&e->work);
    }
    if (e->workers_gone)
        clear_away(e, may_wait ? e->options.crew.shutdown_grace : 0);
    else
        pthread_mutex_unlock(&e->lock);
}

bool engine_wants_job(const engine *e)
{
    return e->under_way < e->depth;
}

static void enqueue(engine *e, job *j)
{
    *(e->last ? &e->last->next : &e->first) = j;
    e->last = j;
    if (!e->undealt)
        e->undealt = j;
    e->undealt_items += j->items;
    e->under_way++;
    /* If the pool cannot grow, fewer jobs run ahead; engine_take fails only if none can. */
    int64_t missing = e->under_way + e->taken - e->pool.slots;
    if (missing > 0)
        pool_grow(&e->pool, missing, NULL);
}

stoker_status engine_submit(engine *e, const job_request *request, stoker_error *err)
{
    pthread_mutex_lock(&e->lock);
    job *j = job_new(e, request);
    if (j)
        enqueue(e, j);
    bool wake = dispatcher_needs_waking(e, e->first == e->undealt);
    pthread_mutex_unlock(&e->lock);
    if (wake)
        event_set(&e->work);
    return j ? STOKER_OK : FAIL_MEMORY(err);
}

int engine_fd(const engine *e)
{
    return e->news.fd;
}

void engine_set_stream(engine *e, stoker_stream stream)
{
    pthread_mutex_lock(&e->lock);
    e->has_stream = true;
    e->stream = stream;
    pthread_mutex_unlock(&e->lock);
}

engine_stats engine_get_stats(engine *e)
{
    pthread_mutex_lock(&e->lock);
    engine_stats stats = {
        e->pool.slots, e->pool.bytes, e->restarts, e->wait_time, pinner_times(e->pool.pinner),
        e->own_counts, e->under_way,  e->taken};
    if (e->crew)
        crew_add_counts(e->crew, &stats.counted);
    pthread_mutex_unlock(&e->lock);
    return stats;
}

int64_t engine_wait_time(const engine *e)
{
    return e->wait_time;
}

const pin_report *engine_pin_report(const engine *e)
{
    return &e->pin_report;
}

const placement *engine_placement(const engine *e)
{
    return &e->placement;
}

pid_t engine_worker_pid(engine *e, int id)
{
    pthread_mutex_lock(&e->lock);
    pid_t pid = id >= 0 && id < e->options.crew.workers ? crew_pid(e->crew, id) : 0;
    pthread_mutex_unlock(&e->lock);
    return pid;
}
