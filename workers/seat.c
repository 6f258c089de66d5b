#include "workers/seat.h"

#include <string.h>

#include "base/error.h"
#include "base/sizes.h"

void seat_assign(seat *s, ticket *t)
{
    t->next = NULL;
    t->sequence = ++s->last_sequence;
    t->careful = false;
    t->skips.size = 0;
    *(s->last ? &s->last->next : &s->first) = t;
    s->last = t;
    if (!s->unsent)
        s->unsent = t;
    s->rounds += t->ends_round;
}

static uint64_t *find_mapped(const seat *s, uint64_t id)
{
    uint64_t *ids = (uint64_t *)s->mapped.data;
    for (size_t i = 0; i < s->mapped.size / sizeof id; i++)
        if (ids[i] == id)
            return &ids[i];
    return NULL;
}

/* Also makes room to retire it, which then cannot fail. */
static bool note_mapped(seat *s, uint64_t id)
{
    return buffer_append(&s->mapped, &id, sizeof id) &&
           buffer_reserve(&s->retired, s->retired.size + s->mapped.size);
}

void seat_retire(seat *s, uint64_t segment_id)
{
    uint64_t *found = find_mapped(s, segment_id);
    if (!found)
        return;
    s->mapped.size -= sizeof *found;
    *found = *(uint64_t *)(s->mapped.data + s->mapped.size);
    buffer_append(&s->retired, &segment_id, sizeof segment_id);
}

static bool pack_ticket(seat *s, const ticket *t, message *m)
{
    static const uint8_t padding[WIRE_ALIGNMENT];
    wire_ticket wire = {.sequence = t->sequence,
                        .generation = t->generation,
                        .segment_id = t->memory->id,
                        .offset = t->offset,
                        .size = t->size,
                        .grown_id = t->grown_id,
                        .size_limit = t->size_limit,
                        .first = t->first,
                        .count = t->count,
                        .payload_size = t->payload.size,
                        .fd_index = -1,
                        .skip_count = t->skips.size / sizeof(fatal_work),
                        .careful = t->careful,
                        .new_slot = t->new_slot,
                        .ends_round = t->ends_round};
    if (!find_mapped(s, wire.segment_id) &&
        ((wire.fd_index = message_add_fd(m, t->memory->fd)) < 0 ||
         !note_mapped(s, wire.segment_id)))
        return false;
    return buffer_append(&m->body, &wire, sizeof wire) &&
           buffer_append(&m->body, t->skips.data, t->skips.size) &&
           buffer_append(&m->body, t->payload.data, t->payload.size) &&
           buffer_append(&m->body, padding, -t->payload.size % WIRE_ALIGNMENT);
}

bool seat_compose(seat *s)
{
    if (s->channel.sending || (!s->unsent && s->retired.size == 0))
        return true;
    message *m = channel_compose(&s->channel, MESSAGE_TICKETS);
    uint64_t retired = s->retired.size / sizeof retired;
    bool ok = buffer_append(&m->body, &retired, sizeof retired) &&
              buffer_append(&m->body, s->retired.data, s->retired.size);
    s->retired.size = 0;
    for (; ok && s->unsent; s->unsent = s->unsent->next)
        ok = pack_ticket(s, s->unsent, m);
    if (!ok) {
        s->channel.sending = false;
        (void)FAIL_MEMORY(&s->trouble);
    }
    return ok;
}

bool seat_flush(seat *s)
{
    stoker_status status = channel_flush(&s->channel, &s->trouble);
    return status == STOKER_OK || status == STOKER_AGAIN;
}

static void finish_first(seat *s, const seat_listener *listener, const outcome *o)
{
    ticket *t = s->first;
    s->first = t->next;
    if (!s->first)
        s->last = NULL;
    s->rounds -= t->ends_round;
    s->finished_count++;
    listener->finished(listener->user, t, o);
}

static void finish_through(seat *s, const seat_listener *listener, uint64_t sequence)
{
    while (s->first != s->unsent && s->first->sequence <= sequence)
        finish_first(s, listener, &(outcome){0});
}

static stoker_status fail_unreadable(seat *s)
{
    return FAIL(&s->trouble, STOKER_ERROR_SYSTEM, "its message could not be read");
}

static stoker_status adopt_grown(seat *s, message *m, segment **grown)
{
    if (message_fd_count(m) == 0)
        return fail_unreadable(s);
    if (!note_mapped(s, s->first->grown_id))
        return FAIL_MEMORY(&s->trouble);
    int fd = message_take_fd(m, (int)message_fd_count(m) - 1);
    m->fds.size -= sizeof fd;
    TRY(segment_adopt(grown, fd, &s->trouble));
    (*grown)->id = s->first->grown_id;
    return STOKER_OK;
}

static stoker_status take_result(seat *s, const seat_listener *listener, message *m)
{
    span rest = message_span(m);
    wire_result result;
    stoker_error error;
    if (!span_read(&rest, &result, sizeof result) ||
        (result.failed && !span_read(&rest, &error, sizeof error)))
        return fail_unreadable(s);
    finish_through(s, listener, result.sequence - 1);
    if (s->first == s->unsent || s->first->sequence != result.sequence)
        return fail_unreadable(s);
    outcome o = {result.failed ? &error : NULL,
                 rest,
                 result.used,
                 NULL,
                 result.busy_time,
                 result.busy_items,
                 &m->fds,
                 result.slot_kept};
    if (result.grew)
        TRY(adopt_grown(s, m, &o.grown));
    finish_first(s, listener, &o);
    return STOKER_OK;
}

static stoker_status take_message(seat *s, const seat_listener *listener)
{
    message *m = &s->channel.in;
    TRY(channel_receive(&s->channel, &s->trouble));
    if (m->type == MESSAGE_RESULT)
        return take_result(s, listener, m);
    if (!message_read(m, &s->trouble, sizeof s->trouble))
        return fail_unreadable(s);
    s->refused = m->type == MESSAGE_REFUSAL;
    return STOKER_OK;
}

bool seat_collect(seat *s, const seat_listener *listener, bool thorough)
{
    if (s->garbled)
        return false;
    /* Read before the messages: a ticket that it covers either had nothing to report, or has its
     * result in the channel by now. */
    uint64_t finished = atomic_load_explicit(&s->activity->finished, memory_order_acquire);
    stoker_status status;
    while ((status = take_message(s, listener)) == STOKER_OK && thorough)
        continue;
    s->garbled = status < 0;
    if (thorough && !s->garbled)
        finish_through(s, listener, finished);
    return status == STOKER_OK || status == STOKER_AGAIN;
}

void seat_vacate(seat *s)
{
    channel_close(&s->channel);
    buffer_free(&s->mapped);
    buffer_free(&s->retired);
    s->unsent = s->first;
    s->refused = s->garbled = false;
    s->trouble.status = STOKER_OK;
}
