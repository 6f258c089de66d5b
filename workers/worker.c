#include "workers/worker.h"

#include <stdio.h>
#include <sys/prctl.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/io.h"
#include "ipc/channel.h"
#include "workers/vigil.h"

/* A round of tickets that proves slower than expected reports along the way. */
#define REPORT_AFTER (4 * MILLISECOND)

typedef struct worker {
    const worker_body *body;
    stoker_worker_info info;
    channel channel;
    segment *activity_memory;
    activity_table *activity_table;
    buffer segments; /* of segment *, all mapped */
    buffer reply, fds;
    int64_t busy_time, busy_items;
    vigil vigil;
    stoker_error err;
} worker;

static stoker_status fail_protocol(worker *w)
{
    return FAIL(&w->err, STOKER_ERROR_SYSTEM, "a worker got a message that it cannot read");
}

static segment **find_segment(const worker *w, uint64_t id)
{
    segment **all = (segment **)w->segments.data;
    for (size_t i = 0; i < w->segments.size / sizeof *all; i++)
        if (all[i]->id == id)
            return &all[i];
    return NULL;
}

static stoker_status keep_segment(worker *w, segment *s, uint64_t id)
{
    s->id = id;
    fd_close(&s->fd);
    if (buffer_append(&w->segments, &s, sizeof s))
        return STOKER_OK;
    segment_release(s);
    return FAIL_MEMORY(&w->err);
}

static void forget_segment(worker *w, uint64_t id)
{
    segment **found = find_segment(w, id);
    if (!found)
        return;
    segment_release(*found);
    w->segments.size -= sizeof *found;
    *found = *(segment **)(w->segments.data + w->segments.size);
}

static stoker_status locate_slot(worker *w, const wire_ticket *ticket, task *t)
{
    if (ticket->fd_index >= 0) {
        segment *arrived;
        TRY(segment_adopt(&arrived, message_take_fd(&w->channel.in, ticket->fd_index), &w->err));
        TRY(keep_segment(w, arrived, ticket->segment_id));
    }
    segment **found = find_segment(w, ticket->segment_id);
    if (!found || ticket->size > (*found)->size || ticket->offset > (*found)->size - ticket->size)
        return fail_protocol(w);
    t->data = (*found)->data + ticket->offset;
    t->size = ticket->size;
    t->memory = *found;
    if (ticket->new_slot)
        task_prepare_memory(t, *found, ticket->offset, ticket->size);
    return STOKER_OK;
}

static stoker_status read_ticket(worker *w, span *rest, wire_ticket *ticket, task *t)
{
    if (!span_read(rest, ticket, sizeof *ticket))
        return fail_protocol(w);
    const fatal_work *skips = span_skip(rest, ticket->skip_count * sizeof(fatal_work));
    const uint8_t *payload = span_skip(rest, round_up(ticket->payload_size, WIRE_ALIGNMENT));
    if (!skips || !payload)
        return fail_protocol(w);
    w->reply.size = 0;
    *t = (task){.payload = {payload, ticket->payload_size},
                .first = ticket->first,
                .count = ticket->count,
                .careful = ticket->careful,
                .reply = &w->reply,
                .fds = &w->fds,
                .skips = skips,
                .skip_count = ticket->skip_count,
                .activity = &w->activity_table->workers[w->info.id],
                .stop = &w->activity_table->done,
                .current_generation = &w->activity_table->generation,
                .generation = ticket->generation,
                .size_limit = ticket->size_limit};
    return locate_slot(w, ticket, t);
}

static stoker_status send_result(worker *w, uint64_t sequence, const task *t, bool failed)
{
    wire_result result = {sequence, t->used,          w->busy_time, w->busy_items,
                          failed,   t->grown != NULL, t->slot_kept};
    w->busy_time = w->busy_items = 0;
    message *m = channel_compose(&w->channel, MESSAGE_RESULT);
    if (!buffer_append(&m->body, &result, sizeof result) ||
        (failed && !buffer_append(&m->body, &w->err, sizeof w->err)) ||
        !buffer_append(&m->body, w->reply.data, w->reply.size) ||
        !buffer_append(&m->fds, w->fds.data, w->fds.size) ||
        (t->grown && message_add_fd(m, t->grown->fd) < 0))
        return FAIL_MEMORY(&w->err);
    return channel_flush_waiting(&w->channel, w->info.done_fd, &w->err);
}

static stoker_status run_ticket(worker *w, const wire_ticket *ticket, task *t)
{
    int64_t start = clock_now();
    stoker_status status =
        task_begin(t, NO_MARK, -1) ? w->body->run(w->body->user, t, &w->err) : STOKER_INTERRUPTED;
    if (!task_begin(t, NO_MARK, -1) && atomic_load(t->stop))
        return STOKER_INTERRUPTED;
    if (status == STOKER_OK) {
        w->busy_time += clock_now() - start;
        w->busy_items += t->count;
    }
    bool has_news =
        status < 0 || w->reply.size > 0 || w->fds.size > 0 || t->used > 0 || t->slot_kept;
    if (has_news || ticket->ends_round || w->busy_time > REPORT_AFTER)
        TRY(send_result(w, ticket->sequence, t, status < 0));
    fd_close_all(&w->fds);
    atomic_store_explicit(&t->activity->finished, ticket->sequence, memory_order_release);
    if (ticket->ends_round)
        vigil_give_way(&w->vigil);
    return t->grown ? keep_segment(w, t->grown, ticket->grown_id) : STOKER_OK;
}

static stoker_status run_message(worker *w)
{
    span rest = message_span(&w->channel.in);
    uint64_t retired, id;
    if (w->channel.in.type != MESSAGE_TICKETS || !span_read(&rest, &retired, sizeof retired))
        return fail_protocol(w);
    while (retired-- > 0 && span_read(&rest, &id, sizeof id))
        forget_segment(w, id);
    while (rest.size > 0) {
        wire_ticket ticket;
        task t;
        TRY(read_ticket(w, &rest, &ticket, &t));
        TRY(run_ticket(w, &ticket, &t));
    }
    return STOKER_OK;
}

static stoker_status await_message(worker *w)
{
    int64_t start = clock_now();
    bool spins = vigil_may_spin(&w->vigil);
    stoker_status status = STOKER_AGAIN;
    while (spins && status == STOKER_AGAIN && clock_now() - start < VIGIL_SPIN)
        status = channel_receive(&w->channel, &w->err);
    if (status == STOKER_AGAIN)
        status = channel_receive_waiting(&w->channel, w->info.done_fd, &w->err);
    w->vigil.last_wait = clock_now() - start;
    vigil_show(&w->activity_table->workers[w->info.id].cpu);
    return status;
}

static stoker_status serve(worker *w)
{
    for (;;) {
        TRY(await_message(w));
        TRY(run_message(w));
    }
}

static stoker_status greet(worker *w)
{
    TRY(channel_receive_waiting(&w->channel, -1, &w->err));
    message *m = &w->channel.in;
    wire_hello hello;
    if (m->type != MESSAGE_HELLO || !message_read(m, &hello, sizeof hello) ||
        hello.version != PROTOCOL_VERSION)
        return fail_protocol(w);
    w->info = (stoker_worker_info){hello.id, hello.count, hello.seed, message_take_fd(m, 1)};
    TRY(segment_adopt(&w->activity_memory, message_take_fd(m, 0), &w->err));
    fd_close(&w->activity_memory->fd);
    w->activity_table = (activity_table *)w->activity_memory->data;
    w->vigil = (vigil){w->activity_table, hello.id, hello.count};
    char name[16];
    snprintf(name, sizeof name, "stoker-w%d", hello.id);
    prctl(PR_SET_NAME, name);
    return STOKER_OK;
}

static int leave(worker *w, stoker_status status, uint32_t last_words)
{
    /* After half a message nothing more could be understood. */
    if (status < 0 && !(w->channel.sending && w->channel.sent_bytes > 0) &&
        buffer_append(&channel_compose(&w->channel, last_words)->body, &w->err, sizeof w->err))
        channel_flush_waiting(&w->channel, w->info.done_fd, NULL);
    return status < 0;
}

int worker_main(int channel_fd, const worker_body *body)
{
    worker w = {.body = body, .info.done_fd = -1, .channel = channel_from_fd(channel_fd)};
    stoker_status status = greet(&w);
    if (status != STOKER_OK)
        return leave(&w, status, MESSAGE_BREAKDOWN);
    if (body->init && (status = body->init(body->user, &w.info, &w.err)) != STOKER_OK)
        return leave(&w, status, MESSAGE_REFUSAL);
    status = serve(&w);
    if (status > 0 && body->exit)
        body->exit(body->user, &w.info);
    /* The host frees the slots as soon as we have finished, which is slow while we map them. */
    while (w.segments.size > 0)
        forget_segment(&w, (*(segment **)w.segments.data)->id);
    return leave(&w, status, MESSAGE_BREAKDOWN);
}
