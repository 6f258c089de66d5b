/* Cutting jobs into tickets, and giving those to seats in rounds. */
#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"
#include "engine/internal.h"

static void take_items(engine *e, job *j, int64_t count)
{
    j->dealt += count;
    e->undealt_items -= count;
    if (j->dealt == j->items)
        e->undealt = j->next;
}

static void give_up_on_rest(engine *e, job *j)
{
    stoker_error error;
    (void)FAIL_MEMORY(&error);
    job_fail(j, j->dealt, &error);
    take_items(e, j, j->items - j->dealt);
    if (j->tickets_out == 0)
        job_mark_filled(e, j);
}

/* Gives the next job its slot, and makes sure that a ticket is at hand. */
static bool can_deal(engine *e, int seat_id)
{
    for (job *j; (j = e->undealt); give_up_on_rest(e, j)) {
        if (!j->slot)
            j->slot = pool_take(&e->pool, seat_id);
        e->starved = !j->slot;
        if (e->starved)
            return false;
        if (e->spare_tickets || (e->spare_tickets = calloc(1, sizeof(ticket))))
            return true;
    }
    return false;
}

/* Leaves no scrap that would be a poor ticket of its own. */
static int64_t ticket_size(const job *j, int64_t wanted)
{
    int64_t left = j->items - j->dealt;
    wanted = max_i64(wanted, j->grain);
    return left < wanted + divide_up(wanted, 2) ? left : wanted;
}

static ticket *cut_ticket(engine *e, int64_t wanted)
{
    job *j = e->undealt;
    ticket *t = e->spare_tickets;
    e->spare_tickets = t->next;
    *t = (ticket){.job = j,
                  .payload = {j->payload.data, j->payload.size},
                  .first = j->dealt,
                  .count = ticket_size(j, wanted),
                  .memory = j->slot->memory,
                  .offset = j->slot->offset,
                  .size = j->slot->size,
                  .new_slot = !j->slot->used,
                  .grown_id = pool_new_segment_id(&e->pool),
                  .size_limit = (size_t)e->pool.byte_limit,
                  .skips = t->skips};
    j->slot->used = true;
    j->tickets_out++;
    take_items(e, j, t->count);
    return t;
}

/* A round is part of one job, or as many whole jobs as fit. */
static void deal_round(engine *e, int seat_id)
{
    int worker = e->undealt->worker;
    int64_t room = pace_round(&e->pace, e->undealt->items);
    for (bool more = true; more;) {
        ticket *t = cut_ticket(e, room);
        room -= t->count;
        more = e->undealt && e->undealt->items <= room && e->undealt->worker == worker &&
               can_deal(e, seat_id);
        t->ends_round = !more;
        crew_assign(e->crew, seat_id, t);
    }
}

void deal_tickets(engine *e)
{
    while (e->undealt) {
        int named = e->undealt->worker;
        int seat_id = named == ANY_WORKER ? crew_free_seat(e->crew) : named;
        if (seat_id < 0 || !can_deal(e, seat_id))
            return;
        deal_round(e, seat_id);
    }
}

bool deal_is_due(const engine *e, bool urgent)
{
    const job *j = e->undealt;
    if (!j || (e->starved && !e->pool.free))
        return false;
    /* Cheap jobs pile up to a round. And when all seats are busy, a result will come. */
    return j->worker != ANY_WORKER ||
           ((urgent || e->undealt_items + j->items > pace_round(&e->pace, j->items)) &&
            crew_free_seat(e->crew) >= 0);
}
