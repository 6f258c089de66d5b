#include "datasets/columns/page_ring.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/system/huge_pages.h"
#include "base/system/limits.h"

enum { TRIES_FOR_ROOM = 16 };

static size_t mapping_size(int64_t reserved)
{
    return round_up(sizeof(page_cache), HUGE_PAGE) + round_up((size_t)reserved, HUGE_PAGE);
}

stoker_status page_cache_new(page_cache **out, int64_t all_bytes, stoker_error *err)
{
    /* Addresses are cheap, and the estimate may be far too low. */
    int64_t reserved = 16 * clamp_i64(all_bytes, PAGE_CACHE_AT_FIRST / 2, PAGE_CACHE_MOST / 16);
    page_cache *c = map_shared(-1, mapping_size(reserved));
    if (c == MAP_FAILED)
        return FAIL_ERRNO(err, STOKER_ERROR_MEMORY, "cannot reserve %s for unpacked pages",
                          format_bytes(reserved).text);
    limits machine = limits_read("");
    c->reserved = reserved;
    c->most = min_i64(reserved, limits_free_bytes(&machine) / 2);
    c->grows_to = min_i64(min_i64(PAGE_CACHE_GROWS_TO, reserved), limits_free_bytes(&machine) / 8);
    c->ring = (uint8_t *)c + round_up(sizeof *c, HUGE_PAGE);
    c->head = 1ULL << OFFSET_BITS;
    c->size = PAGE_CACHE_AT_FIRST;
    *out = c;
    return STOKER_OK;
}

void page_cache_free(page_cache *c)
{
    if (c)
        munmap(c, mapping_size(c->reserved));
}

void page_cache_limit(page_cache *c, int64_t bytes)
{
    c->most = min_i64(c->most, max_i64(bytes, RING_UNIT));
    c->grows_to = min_i64(c->grows_to, c->most);
    c->size = min_i64(c->size, c->most);
}

static void raise_to(_Atomic int64_t *number, int64_t least)
{
    int64_t old = atomic_load(number);
    while (old < least && !atomic_compare_exchange_weak(number, &old, least)) {
    }
}

void ring_grow(page_cache *c, int64_t size)
{
    raise_to(&c->size, min_i64(size, c->grows_to));
}

/* A page at the edge of a window is still in use while the other lanes bring in their next. */
void page_cache_expect(page_cache *c, int64_t bytes)
{
    raise_to(&c->size, min_i64(bytes, c->most / 5 * 4) / 4 * 5);
    c->is_announced = true;
}

page_cache_counts page_cache_count(const page_cache *c)
{
    return (page_cache_counts){atomic_load(&c->size), atomic_load(&c->made_bytes)};
}

/* ---- Seats ---- */

static bool is_alive(pid_t process)
{
    return process != 0 && (kill(process, 0) == 0 || errno != ESRCH);
}

bool ring_seat_is_alive(const ring_seat *seat)
{
    return is_alive(atomic_load(&seat->owner));
}

ring_seat *ring_join(page_cache *c)
{
    for (int i = 0; i < RING_SEATS; i++) {
        ring_seat *seat = &c->seats[i];
        int owner = atomic_load(&seat->owner);
        if (is_alive(owner) || !atomic_compare_exchange_strong(&seat->owner, &owner, getpid()))
            continue;
        atomic_store(&seat->pin, 0);
        atomic_store(&seat->making, 0);
        int used = atomic_load(&c->seats_used);
        while (used <= i && !atomic_compare_exchange_weak(&c->seats_used, &used, i + 1)) {
        }
        return seat;
    }
    return NULL;
}

void ring_leave(ring_seat *seat)
{
    if (atomic_load(&seat->owner) != getpid()) /* inherited through a fork */
        return;
    atomic_store(&seat->pin, 0);
    atomic_store(&seat->owner, 0);
}

/* ---- Room ---- */

/* Moves the head past so many units, which start at `from` or later unless a new lap begins. */
static ring_spot advance(page_cache *c, uint64_t units, ring_spot from)
{
    ring_spot head = atomic_load(&c->head), spot;
    do {
        spot = head > from ? head : from;
        if ((spot_offset(spot) + units) * RING_UNIT > (uint64_t)atomic_load(&c->size))
            spot = (spot | ((1ULL << OFFSET_BITS) - 1)) + 1;
    } while (!atomic_compare_exchange_weak(&c->head, &head, spot + units));
    return spot;
}

/* The end of a living user's pin that overlaps these units, or 0. */
static uint64_t pinned_until(const page_cache *c, const ring_seat *own, uint64_t first,
                             uint64_t end)
{
    for (int i = 0, used = atomic_load(&c->seats_used); i < used; i++) {
        const ring_seat *seat = &c->seats[i];
        uint64_t pin = atomic_load(&seat->pin);
        if (seat != own && pin >> 32 < end && (uint32_t)pin > first && ring_seat_is_alive(seat))
            return (uint32_t)pin;
    }
    return 0;
}

/* Each is asked for by the user whose room holds its first byte. Small datasets need none. */
static void make_huge(const page_cache *c, ring_spot spot, size_t bytes)
{
    size_t start = spot_offset(spot) * RING_UNIT;
    for (size_t at = round_up(start + !start, HUGE_PAGE); at < start + bytes; at += HUGE_PAGE)
        if (!huge_page_make(c->ring + at))
            return;
}

bool ring_take(page_cache *c, ring_seat *seat, size_t bytes, ring_spot *out)
{
    ring_grow(c, 4 * (int64_t)bytes);
    if ((int64_t)bytes + RING_UNIT > atomic_load(&c->size))
        return false;
    uint64_t units = (bytes + RING_UNIT - 1) / RING_UNIT;
    ring_spot from = 0;
    for (int i = 0; i < TRIES_FOR_ROOM; i++) {
        *out = advance(c, units, from);
        if (!ring_pin(c, seat, *out, bytes))
            continue;
        uint64_t first = spot_offset(*out), blocked = pinned_until(c, seat, first, first + units);
        if (blocked == 0) {
            make_huge(c, *out, bytes);
            return true;
        }
        from = *out - first + min_i64((int64_t)blocked, atomic_load(&c->size) / RING_UNIT);
    }
    return false;
}
