/* The memory that the users of a page cache share, and how they take turns in it with no lock.
 *
 * A page lies at a *spot*, which is a lap of the ring and an offset. It is whole until the head
 * passes that offset on the next lap. A user pins a page first and then looks at the head, while
 * one that wants room moves the head first and then looks at the pins, so one of them sees the
 * other. */
#ifndef STOKER_DATASETS_COLUMNS_PAGE_RING_H
#define STOKER_DATASETS_COLUMNS_PAGE_RING_H

#include <stdatomic.h>

#include "datasets/columns/page_cache.h"

enum { RING_UNIT = 64, RING_SEATS = 2048, RING_BUCKETS = 1 << 16, RING_WAYS = 8 };

/* Offsets count in units. Laps start at 1, and wrap only after hundreds of terabytes. */
typedef uint64_t ring_spot;
enum { OFFSET_BITS = 28, LAP_BITS = 24, SPOT_BITS = OFFSET_BITS + LAP_BITS };

static inline uint64_t spot_offset(ring_spot spot)
{
    return spot & ((1ULL << OFFSET_BITS) - 1);
}

static inline uint64_t spot_lap(ring_spot spot)
{
    return spot >> OFFSET_BITS & ((1ULL << LAP_BITS) - 1);
}

typedef struct ring_seat {
    _Alignas(RING_UNIT) atomic_int owner; /* a process, or 0 */
    _Atomic uint64_t pin;                 /* the first unit in the high half, and the end */
    _Atomic uint64_t making;              /* the hash of the key whose page it is making */
} ring_seat;

struct page_cache {
    int64_t reserved, most, grows_to; /* the last holds unless a working set is announced */
    uint8_t *ring;
    _Alignas(RING_UNIT) _Atomic ring_spot head;
    _Atomic int64_t size, made_bytes;
    atomic_int seats_used;
    atomic_bool is_announced;
    ring_seat seats[RING_SEATS];
    _Atomic uint64_t buckets[RING_BUCKETS][RING_WAYS]; /* which page_cache.c fills */
};

/* NULL if all are taken. The seats of dead processes are free. */
ring_seat *ring_join(page_cache *c);
void ring_leave(ring_seat *seat);
bool ring_seat_is_alive(const ring_seat *seat);

/* How often the head has passed a spot since its page was written. */
static inline uint64_t ring_passes(const page_cache *c, ring_spot spot)
{
    ring_spot head = atomic_load(&c->head);
    uint64_t laps = (spot_lap(head) - spot_lap(spot)) & ((1ULL << LAP_BITS) - 1);
    return laps - (spot_offset(head) <= spot_offset(spot));
}

static inline uint8_t *ring_at(const page_cache *c, ring_spot spot)
{
    return c->ring + spot_offset(spot) * RING_UNIT;
}

/* In place of the seat's last pin. If true, the bytes are whole, and stay so. */
static inline bool ring_pin(const page_cache *c, ring_seat *seat, ring_spot spot, size_t bytes)
{
    uint64_t first = spot_offset(spot), units = (bytes + RING_UNIT - 1) / RING_UNIT;
    atomic_store(&seat->pin, first << 32 | (uint32_t)(first + units));
    return ring_passes(c, spot) == 0;
}

/* Takes room at the head, and pins it. False if there is none between the pins of others. */
bool ring_take(page_cache *c, ring_seat *seat, size_t bytes, ring_spot *out);

/* Towards `size`, but not past `grows_to`. */
void ring_grow(page_cache *c, int64_t size);

#endif
