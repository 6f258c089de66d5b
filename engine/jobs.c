/* The stages of a job, whoever fills it. */
#include <stdlib.h>

#include "base/error.h"
#include "engine/internal.h"

job *job_new(engine *e, const job_request *request)
{
    if (!e->spare_jobs)
        e->spare_jobs = calloc(1, sizeof(job) + e->options.attachment_size);
    job *j = e->spare_jobs;
    if (!j)
        return NULL;
    j->payload.size = j->reply.size = 0;
    if (!buffer_append(&j->payload, request->payload.data, request->payload.size))
        return NULL;
    e->spare_jobs = j->next;
    j->engine = e;
    j->next = NULL;
    j->items = request->items;
    j->grain = request->grain;
    j->worker = request->worker;
    j->bytes = request->bytes;
    j->dealt = 0;
    j->filled = j->cancelled = j->retires_slot = false;
    j->error_item = -1;
    return j;
}

void job_recycle(engine *e, job *j)
{
    fd_close_all(&j->fds);
    if (j->slot && j->retires_slot) {
        j->slot->memory->owns_pages = false;
        pool_drop(&e->pool, j->slot);
    } else if (j->slot) {
        pool_give_back(&e->pool, j->slot);
    }
    j->slot = NULL;
    j->next = e->spare_jobs;
    e->spare_jobs = j;
}

/* The earliest error wins, so that it does not depend on which worker was faster. */
void job_fail(job *j, int64_t item, const stoker_error *error)
{
    if (j->error_item < 0 || item < j->error_item) {
        j->error_item = item;
        j->error = *error;
    }
}

static bool take_reply(job *j, const outcome *o)
{
    if (o->reply.size > 0 && !buffer_append(&j->reply, o->reply.data, o->reply.size))
        return false;
    if (!o->fds || o->fds->size == 0)
        return true;
    if (!buffer_append(&j->fds, o->fds->data, o->fds->size))
        return false;
    o->fds->size = 0;
    return true;
}

void job_absorb(engine *e, job *j, int64_t first_item, const outcome *o)
{
    stoker_error error;
    pace_record(&e->pace, o->busy_time, o->busy_items);
    if (o->error)
        job_fail(j, first_item, o->error);
    if (o->used > 0)
        j->bytes = o->used;
    if (o->slot_kept) {
        j->slot->memory->owns_pages = false; /* now, since it may be about to be replaced */
        j->retires_slot = true;
    }
    if (o->grown && pool_replace_memory(&e->pool, j->slot, o->grown, &error) != STOKER_OK)
        job_fail(j, first_item, &error);
    if (!take_reply(j, o)) {
        (void)FAIL_MEMORY(&error);
        job_fail(j, first_item, &error);
    }
}

static bool goes_to_pinner(const job *j)
{
    return j->slot->pin && j->error_item < 0;
}

void job_mark_filled(engine *e, job *j)
{
    j->filled = true;
    if (goes_to_pinner(j))
        pinner_submit(e->pool.pinner, j->slot->pin, j->bytes);
}

static bool is_over(const engine *e, const job *j)
{
    if (!j->filled || !goes_to_pinner(j))
        return j->filled;
    pin_state state = pin_buffer_state(j->slot->pin);
    return state == PIN_LANDED || state == PIN_FAILED || (state == PIN_ISSUED && e->has_stream);
}

job *engine_ready_job(const engine *e)
{
    for (job *j = e->first; j; j = e->options.any_order ? j->next : NULL)
        if (is_over(e, j))
            return j;
    return NULL;
}

bool engine_has_news(const engine *e)
{
    return engine_ready_job(e) || e->restart_reports.size > 0 || e->failure.status != STOKER_OK ||
           (e->first && e->taken == e->pool.slots);
}

job_result job_get_result(job *j)
{
    uint8_t *host = j->slot->memory->data + j->slot->offset;
    return (job_result){.error = j->error_item < 0 ? NULL : &j->error,
                        .payload = {j->payload.data, j->payload.size},
                        .reply = {j->reply.data, j->reply.size},
                        .fds = {j->fds.data, j->fds.size},
                        .host = host,
                        .data = goes_to_pinner(j) ? pin_buffer_data(j->slot->pin) : host,
                        .finished = goes_to_pinner(j) ? pin_buffer_finished(j->slot->pin) : NULL,
                        .bytes = j->bytes,
                        .attachment = j->attachment};
}

void job_retire_slot(job *j)
{
    j->retires_slot = true;
}

pin_moments job_pin_moments(job *j)
{
    return goes_to_pinner(j) ? pinner_moments(j->engine->pool.pinner, j->slot->pin)
                             : (pin_moments){0};
}

bool job_is_ours(const job *j)
{
    return engine_is_ours(j->engine);
}

stoker_status job_fence(job *j, stoker_stream stream, stoker_error *err)
{
    if (!j->slot->pin)
        return STOKER_OK;
    return pinner_fence_now(j->engine->pool.pinner, j->slot->pin, stream, err);
}

static stoker_status refuse_child(const job *j, stoker_error *err)
{
    if (!job_is_ours(j))
        return FAIL(err, STOKER_ERROR_ARGUMENT, "a forked child cannot use a batch on the GPU");
    return STOKER_OK;
}

stoker_status job_share_with_stream(job *j, stoker_stream stream, stoker_error *err)
{
    if (!j->slot->pin)
        return STOKER_OK;
    TRY(refuse_child(j, err));
    TRY(pinner_order_stream(j->engine->pool.pinner, j->slot->pin, stream, err));
    return pinner_fence_at_release(j->engine->pool.pinner, j->slot->pin, stream, err);
}

stoker_status job_share_with_reader(job *j, pin_reader reader, stoker_error *err)
{
    if (!j->slot->pin)
        return STOKER_OK;
    TRY(refuse_child(j, err));
    TRY(pinner_await_copy(j->engine->pool.pinner, j->slot->pin, err));
    return pinner_fence_for(j->engine->pool.pinner, j->slot->pin, reader, err);
}

stoker_status job_unpin_slots(job *j, stoker_error *err)
{
    return j->slot->pin ? pinner_unpin(j->engine->pool.pinner, err) : STOKER_OK;
}

void engine_free_spares(engine *e)
{
    for (job *j; (j = e->spare_jobs); free(j)) {
        e->spare_jobs = j->next;
        buffer_free(&j->payload);
        buffer_free(&j->reply);
        buffer_free(&j->fds);
    }
    for (ticket *t; (t = e->spare_tickets); free(t)) {
        e->spare_tickets = t->next;
        buffer_free(&t->skips);
    }
}
