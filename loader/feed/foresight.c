#include "loader/feed/foresight.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "loader/order/plan.h"
#include "storage/remote/session.h"

/* The queue grows or shrinks until a plan waits this long in it, whatever the trainer's pace. That
 * covers a slow request and its retry. */
#define LEAD (500 * MILLISECOND)
#define TIME_APART (60 * SECOND)

enum { LEAST_SAMPLES = 256, MOST_JOBS = 1024 };
#define MOST_BYTES (16 * MIB)

typedef struct waiting_job {
    job_request request;
    int listener;
    int64_t samples, planned_at;
    size_t plan_size;
} waiting_job;

static const waiting_job *oldest(const foresight *s)
{
    return (const waiting_job *)(s->queue.data + s->head);
}

static size_t size_in_queue(const waiting_job *j)
{
    return sizeof *j + round_up(j->plan_size, sizeof(int64_t));
}

/* Every worker reads from every window, so without a shared cache none fetches a whole one. */
static bool note_needs(foresight *s, waiting_job *j, const map_plan *plan)
{
    j->listener = (int)(s->planned++ % s->listeners);
    int64_t *indices =
        buffer_extend(&s->indices[j->listener], (size_t)j->samples * sizeof *indices);
    if (indices && j->samples > 0)
        plan_find_indices(plan, 0, j->samples, indices);
    s->last_pass = plan->pass;
    return indices && (s->listeners > 1 ||
                       buffer_append(&s->runs, s->feed->new_runs.data, s->feed->new_runs.size));
}

static bool is_in_next_pass(const foresight *s)
{
    return s->last_pass > s->feed->epoch;
}

/* After running out of memory a plan is lost, and only a replan mends that. */
static stoker_status plan_another(foresight *s, buffer *plan, stoker_error *err)
{
    waiting_job j = {.request.bytes = s->feed->setup->layout->fixed_bytes};
    plan->size = s->feed->new_runs.size = 0;
    TRY(s->feed->ops->plan(s->feed, plan, &j.request, err));
    j.samples = plan_index_count((const map_plan *)plan->data);
    j.planned_at = clock_now();
    j.plan_size = plan->size;
    uint8_t *room = buffer_extend(&s->queue, size_in_queue(&j));
    if (!room || !note_needs(s, &j, (const map_plan *)plan->data))
        return FAIL_MEMORY(err);
    memcpy(mempcpy(room, &j, sizeof j), plan->data, plan->size);
    s->jobs++;
    s->samples += j.samples;
    return STOKER_OK;
}

static bool is_full(const foresight *s)
{
    if (is_in_next_pass(s))
        return s->jobs > 0;
    return s->jobs > s->listeners &&
           (s->jobs >= MOST_JOBS || s->queue.size - s->head >= MOST_BYTES);
}

static stoker_status fill_queue(foresight *s, buffer *scratch, stoker_error *err)
{
    int64_t waited = s->jobs > 0 ? clock_now() - oldest(s)->planned_at : LEAD;
    int more = waited < LEAD ? 2 : waited < 2 * LEAD ? 1 : 0;
    while (!is_full(s) && (more-- > 0 || s->jobs <= s->listeners ||
                           s->samples - oldest(s)->samples < LEAST_SAMPLES))
        TRY(plan_another(s, scratch, err));
    return STOKER_OK;
}

static void drop_oldest(foresight *s)
{
    s->jobs--;
    s->samples -= oldest(s)->samples;
    s->head += size_in_queue(oldest(s));
    if (s->head > s->queue.size / 2) {
        memmove(s->queue.data, s->queue.data + s->head, s->queue.size -= s->head);
        s->head = 0;
    }
}

void foresight_note_refusals(foresight *s, int64_t refusals)
{
    if (refusals > s->refusals)
        s->apart_until = clock_now() + TIME_APART;
    s->refusals = refusals;
}

static void forget_needs(foresight *s)
{
    s->runs.size = 0;
    for (int i = 0; i < s->seats; i++)
        s->indices[i].size = 0;
}

/* After a change, the waiting jobs are announced anew, each to the worker that will now get it. */
static bool choose_listeners(foresight *s)
{
    if (!s->indices) {
        if (!(s->indices = calloc(max_i64(s->feed->workers, 1), sizeof *s->indices)))
            return false;
        s->seats = (int)max_i64(s->feed->workers, 1);
        s->never_shares = s->seats > 1 && !remote_shares_fetches();
    }
    int before = s->listeners;
    s->listeners = s->never_shares || clock_now() < s->apart_until ? s->seats : 1;
    if (s->listeners == before)
        return true;
    forget_needs(s);
    s->feed->new_runs.size = 0;
    for (size_t at = s->head; at < s->queue.size;) {
        waiting_job *j = (waiting_job *)(s->queue.data + at);
        if (!note_needs(s, j, (const map_plan *)(j + 1)))
            return false;
        at += size_in_queue(j);
    }
    return true;
}

stoker_status foresight_plan(foresight *s, buffer *payload, job_request *request, stoker_error *err)
{
    if (!s->is_on)
        return s->feed->ops->plan(s->feed, payload, request, err);
    if (!choose_listeners(s))
        return FAIL_MEMORY(err);
    TRY(fill_queue(s, payload, err));
    const waiting_job *j = oldest(s);
    buffer *indices = &s->indices[j->listener],
           *runs = is_in_next_pass(s) ? &(buffer){0} : &s->runs;
    payload->size = 0;
    if (!forecast_append(payload, indices, runs) || !buffer_append(payload, j + 1, j->plan_size))
        return FAIL_MEMORY(err);
    *request = j->request;
    if (s->listeners > 1) {
        request->worker = j->listener;
        request->grain = request->items;
    }
    indices->size = runs->size = 0;
    drop_oldest(s);
    return STOKER_OK;
}

void foresight_replan(foresight *s)
{
    s->queue.size = s->head = 0;
    s->jobs = s->samples = s->last_pass = 0;
    forget_needs(s);
    s->feed->ops->replan(s->feed);
}

void foresight_free(foresight *s)
{
    buffer_free(&s->queue);
    for (int i = 0; i < s->seats; i++)
        buffer_free(&s->indices[i]);
    free(s->indices);
    buffer_free(&s->runs);
}
