/* With no workers: the same body, run by the thread that waits for the job. */
#include "base/random.h"
#include "base/system/clock.h"
#include "engine/internal.h"

static stoker_status start_body(engine *e, stoker_error *err)
{
    const worker_body *body = e->options.body;
    e->own_info = (stoker_worker_info){0, 1, derive_seed(e->options.crew.seed, 0), -1};
    e->body_started = !body->init || body->init(body->user, &e->own_info, err) == STOKER_OK;
    return e->body_started ? STOKER_OK : (err->status = STOKER_ERROR_WORKER);
}

void in_process_stop(engine *e)
{
    const worker_body *body = e->options.body;
    if (e->body_started && body->exit)
        body->exit(body->user, &e->own_info);
}

static stoker_status run_job(engine *e, job *j, outcome *o, stoker_error *err)
{
    worker_activity activity = {0};
    atomic_uint_fast64_t generation = 0;
    task t = {.payload = {j->payload.data, j->payload.size},
              .count = j->items,
              .data = j->slot->memory->data + j->slot->offset,
              .size = j->slot->size,
              .memory = j->slot->memory,
              .reply = &j->reply,
              .fds = &j->fds,
              .activity = &activity,
              .stop = &e->interrupted,
              .asker = &e->asker,
              .current_generation = &generation,
              .size_limit = (size_t)e->options.memory_limit};
    j->reply.size = 0;
    if (!j->slot->used)
        task_prepare_memory(&t, j->slot->memory, j->slot->offset, j->slot->size);
    j->slot->used = true;
    int64_t start = clock_now();
    stoker_status status = e->options.body->run(e->options.body->user, &t, err);
    *o = (outcome){.error = status < 0 ? err : NULL,
                   .used = t.used,
                   .grown = t.grown,
                   .slot_kept = t.slot_kept,
                   .busy_time = clock_now() - start};
    e->wait_time += o->busy_time;
    activity_add_counts(&activity, &e->own_counts);
    return status;
}

stoker_status in_process_fill(engine *e, stoker_error *err)
{
    job *j = e->undealt;
    pool_reclaim(&e->pool);
    if (!j || (!j->slot && !(j->slot = pool_take(&e->pool, 0))))
        return STOKER_OK;
    outcome o = {0};
    pthread_mutex_unlock(&e->lock);
    stoker_status status = e->body_started ? STOKER_OK : start_body(e, err);
    if (status == STOKER_OK)
        status = run_job(e, j, &o, err);
    pthread_mutex_lock(&e->lock);
    if (!e->body_started)
        return status;
    job_absorb(e, j, 0, &o);
    if (status != STOKER_INTERRUPTED) {
        e->undealt = j->next;
        e->undealt_items -= j->items;
        job_mark_filled(e, j);
    } else {
        e->asker.interrupted = true; /* a callback may have been the only one to know */
    }
    return STOKER_OK;
}
