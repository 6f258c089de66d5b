#include "engine/pool.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/io.h"

/* Each segment costs a descriptor, but a batch that outlives the loader keeps its whole segment. */
#define SMALLEST_SEGMENT (4 * MIB)
enum { SEGMENTS_PER_GROWTH = 4 };
/* As deep as `prefetch: auto` goes. A caller who keeps batches leaves far more slots free. */
enum { SLOTS_SEARCHED = 256 };

/* A segment, and the count and size of the slots that lie in it. */
typedef struct pool_segment {
    segment *memory;
    int64_t slots;
    int64_t bytes;
    struct pool_segment *next;
} pool_segment;

uint64_t pool_new_segment_id(pool *p)
{
    return ++p->last_id;
}

/* Takes `memory`. The caller counts as one of its slots, until it calls leave_segment. */
static pool_segment *adopt_segment(pool *p, segment *memory, int64_t bytes)
{
    pool_segment *parent = malloc(sizeof *parent);
    if (!parent) {
        segment_release(memory);
        return NULL;
    }
    memory->owns_pages = true;
    placement_bind_memory(p->placement, memory->data, memory->size);
    *parent = (pool_segment){memory, 1, bytes, p->segments};
    p->segments = parent;
    p->bytes += bytes;
    return parent;
}

static void leave_segment(pool *p, pool_segment *parent)
{
    if (--parent->slots > 0)
        return;
    pool_segment **link = &p->segments;
    while (*link != parent)
        link = &(*link)->next;
    *link = parent->next;
    p->bytes -= parent->bytes;
    p->retired(p->user, parent->memory->id);
    segment_release(parent->memory);
    free(parent);
}

static bool place_slot(pool *p, slot *s, pool_segment *parent, size_t offset, size_t size)
{
    pin_buffer *pin = p->pinner ? pinner_add(p->pinner, parent->memory, offset, size) : NULL;
    if (p->pinner && !pin)
        return false;
    *s = (slot){parent, parent->memory, offset, size, pin};
    parent->slots++;
    return true;
}

static void unplace_slot(pool *p, const slot *s)
{
    if (s->pin)
        pinner_remove(p->pinner, s->pin);
    leave_segment(p, s->parent);
}

static void push(slot **list, slot *s)
{
    s->next = *list;
    *list = s;
}

static slot *pop(slot **list)
{
    slot *s = *list;
    if (s)
        *list = s->next;
    return s;
}

static stoker_status add_segment(pool *p, int64_t count, size_t size, stoker_error *err)
{
    segment *memory;
    TRY(segment_create(&memory, "slots", count * size, err));
    memory->id = pool_new_segment_id(p);
    pool_segment *parent = adopt_segment(p, memory, count * (int64_t)size);
    if (!parent)
        return FAIL_MEMORY(err);
    for (; count > 0; count--) {
        slot *s = malloc(sizeof *s);
        if (!s || !place_slot(p, s, parent, (count - 1) * size, size)) {
            free(s);
            break;
        }
        push(&p->free, s);
        p->slots++;
    }
    leave_segment(p, parent);
    return count == 0 ? STOKER_OK : FAIL_MEMORY(err);
}

stoker_status pool_grow(pool *p, int64_t count, stoker_error *err)
{
    int64_t size = (int64_t)round_up(p->slot_size, SLOT_ALIGNMENT);
    int64_t room = (p->byte_limit - p->bytes) / size;
    if (room <= 0)
        return FAIL(
            err, STOKER_ERROR_MEMORY, "%s are in use, and %s more would pass memory_limit (%s)",
            format_bytes(p->bytes).text, format_bytes(size).text, format_bytes(p->byte_limit).text);
    /* A caller who keeps every batch gets ever larger segments, and so needs few descriptors. */
    bool first = p->slots == 0;
    count = min_i64(max_i64(count, p->slots * 2 / 5), room);
    int64_t each = max_i64(divide_up(count, first ? SEGMENTS_PER_GROWTH : 1),
                           divide_up(SMALLEST_SEGMENT, size));
    for (; count > 0; count -= each)
        TRY(add_segment(p, min_i64(each, count), size, err));
    return STOKER_OK;
}

void pool_require(pool *p, size_t size)
{
    if (size <= p->least_size)
        return;
    p->least_size = size;
    p->slot_size = max_i64(p->slot_size, size);
    pool_drop_unused(p);
}

/* The link to a free slot that `worker` filled last, or else to the first. */
static slot **choose_free(pool *p, int worker)
{
    slot **link = &p->free;
    for (int i = 0; *link && i < SLOTS_SEARCHED; i++, link = &(*link)->next)
        if ((*link)->used && (*link)->filler == worker && (*link)->size >= p->least_size)
            return link;
    return &p->free;
}

slot *pool_take(pool *p, int worker)
{
    /* Even past the limit, since a job may be waiting for just this one. */
    while (p->free && p->free->size < p->least_size) {
        pool_drop(p, pop(&p->free));
        add_segment(p, 1, (int64_t)round_up(p->slot_size, SLOT_ALIGNMENT), NULL);
    }
    slot *s = pop(choose_free(p, worker));
    if (s)
        s->filler = worker;
    return s;
}

void pool_give_back(pool *p, slot *s)
{
    if (s->pin && pin_buffer_state(s->pin) != PIN_IDLE)
        pinner_release(p->pinner, s->pin);
    /* Slots that grew may have taken the pool past its limit. */
    if (p->bytes > p->byte_limit && p->slots > 1)
        pool_drop(p, s);
    else
        push(s->pin && pin_buffer_state(s->pin) != PIN_IDLE ? &p->cooling : &p->free, s);
}

void pool_reclaim(pool *p)
{
    for (slot **link = &p->cooling; *link;) {
        if (pin_buffer_state((*link)->pin) == PIN_IDLE)
            push(&p->free, pop(link));
        else
            link = &(*link)->next;
    }
}

stoker_status pool_replace_memory(pool *p, slot *s, segment *grown, stoker_error *err)
{
    size_t size = grown->size;
    pool_segment *parent = adopt_segment(p, grown, (int64_t)size);
    if (!parent)
        return FAIL_MEMORY(err);
    slot old = *s;
    bool placed = place_slot(p, s, parent, 0, size);
    leave_segment(p, parent);
    if (!placed)
        return FAIL_MEMORY(err);
    unplace_slot(p, &old);
    p->slot_size = max_i64(p->slot_size, size);
    /* The others would grow as well, unchecked. New ones are made only while there is room. */
    if (p->slots > p->byte_limit / (int64_t)p->slot_size)
        pool_drop_unused(p);
    return STOKER_OK;
}

void pool_drop(pool *p, slot *s)
{
    /* Pages that were left to another process no longer count, or they could use up the limit. */
    if (!s->memory->owns_pages) {
        s->parent->bytes -= (int64_t)s->size;
        p->bytes -= (int64_t)s->size;
    }
    unplace_slot(p, s);
    free(s);
    p->slots--;
}

void pool_close_descriptors(pool *p)
{
    for (pool_segment *parent = p->segments; parent; parent = parent->next)
        fd_close(&parent->memory->fd);
}

void pool_drop_unused(pool *p)
{
    for (slot *s; (s = pop(&p->free)) || (s = pop(&p->cooling));)
        pool_drop(p, s);
}
