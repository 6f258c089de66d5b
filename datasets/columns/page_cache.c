/* Finding pages by their keys. An entry of a bucket holds a few bits of the key's hash, and either
 * the page's spot or, with a lap of 0, the seat of the user that is making it. */
#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"
#include "base/system/clock.h"
#include "base/system/sleeps.h"
#include "datasets/columns/page_ring.h"

#define FIRST_NAP (20 * MICROSECOND)
#define LONGEST_NAP (2 * MILLISECOND)
#define PATIENCE (2 * SECOND) /* with a maker that lives, but may have been stopped */

/* It stands before each page. Others read it before they pin it, and trust it only afterwards. */
typedef struct page_label {
    _Alignas(RING_UNIT) _Atomic int64_t chunk, part;
    _Atomic size_t size;
} page_label;

struct page_user {
    page_cache *cache;
    ring_seat *seat; /* NULL if it shares nothing */
    int done_fd;
    bool has_page;
    page_key key;
    span page;
    ring_spot spot;
    void *own; /* the page, if it found no room in the ring */
};

page_user *page_user_new(page_cache *cache, const stoker_worker_info *worker)
{
    page_user *u = malloc(sizeof *u);
    if (u)
        *u = (page_user){.cache = cache,
                         .seat = cache ? ring_join(cache) : NULL,
                         .done_fd = worker ? worker->done_fd : -1};
    return u;
}

void page_user_free(page_user *u)
{
    if (!u)
        return;
    if (u->seat)
        ring_leave(u->seat);
    free(u->own);
    free(u);
}

void *page_room(page_user *u, size_t size)
{
    uint8_t *room;
    if (u->seat && ring_take(u->cache, u->seat, sizeof(page_label) + size, &u->spot)) {
        page_label *label = (page_label *)ring_at(u->cache, u->spot);
        label->chunk = u->key.chunk;
        label->part = u->key.part;
        label->size = size;
        room = (uint8_t *)(label + 1);
    } else {
        room = u->own = posix_memalign(&u->own, RING_UNIT, size + !size) == 0 ? u->own : NULL;
    }
    u->page = (span){room, size};
    return room;
}

/* Never 0. */
static uint64_t hash_of(page_key key)
{
    return derive_seed((uint64_t)key.chunk, (uint64_t)key.part) | RING_BUCKETS;
}

static uint64_t entry_of(uint64_t hash, ring_spot spot)
{
    return hash >> SPOT_BITS << SPOT_BITS | (spot & ((1ULL << SPOT_BITS) - 1));
}

static bool is_claim(uint64_t entry)
{
    return spot_lap(entry) == 0;
}

static bool take_if_wanted(page_user *u, ring_spot spot)
{
    const page_label *label = (const page_label *)ring_at(u->cache, spot);
    size_t size = label->size;
    u->page = (span){(const uint8_t *)(label + 1), size};
    return label->chunk == u->key.chunk && label->part == u->key.part &&
           ring_pin(u->cache, u->seat, spot, sizeof *label + size);
}

/* What a look into a bucket has shown. */
typedef struct finding {
    page_state outcome;
    _Atomic uint64_t *way; /* the one to claim */
    uint64_t entry;        /* which that held */
    bool was_lost;         /* a larger ring would still have the page */
} finding;

/* The higher, the less is lost by overwriting the entry. */
static uint64_t staleness(const page_cache *c, uint64_t entry)
{
    if (entry == 0)
        return UINT64_MAX;
    if (is_claim(entry))
        return c->seats[spot_offset(entry) - 1].making == 0 ? UINT64_MAX : 0;
    return (atomic_load(&c->head) - entry) & ((1ULL << SPOT_BITS) - 1);
}

/* Whether the ring may grow enough to have kept a page. An announced working set is nearly right,
 * so then a page from long ago is merely one of the last epoch. */
static bool is_within_reach(const page_cache *c, ring_spot spot)
{
    int64_t laps = c->is_announced ? 1 : c->grows_to / c->size;
    return ring_passes(c, spot) <= (uint64_t)laps;
}

static finding look(page_user *u, uint64_t hash)
{
    page_cache *c = u->cache;
    _Atomic uint64_t *bucket = c->buckets[hash % RING_BUCKETS];
    uint64_t entries[RING_WAYS];
    finding f = {PAGE_MISSING};
    for (int i = 0; i < RING_WAYS; i++) {
        uint64_t entry = entries[i] = atomic_load(&bucket[i]);
        if (entry == 0 || (entry ^ hash) >> SPOT_BITS != 0)
            continue;
        if (is_claim(entry)) {
            const ring_seat *maker = &c->seats[spot_offset(entry) - 1];
            if (maker->making == hash)
                f = (finding){ring_seat_is_alive(maker) ? PAGE_IN_THE_MAKING : PAGE_MISSING,
                              &bucket[i], entry};
        } else if (ring_passes(c, entry) == 0) {
            if (take_if_wanted(u, entry))
                return (finding){PAGE_FOUND};
        } else if (!f.way) {
            f = (finding){PAGE_MISSING, &bucket[i], entry, is_within_reach(c, entry)};
        }
    }
    if (f.way)
        return f;
    int stalest = 0;
    for (int i = 1; i < RING_WAYS; i++)
        if (staleness(c, entries[i]) > staleness(c, entries[stalest]))
            stalest = i;
    return (finding){PAGE_MISSING, &bucket[stalest], entries[stalest]};
}

/* Gives PAGE_FOUND, or else has put `claim` into the finding's way. */
static finding find_or_claim(page_user *u, uint64_t hash, uint64_t claim)
{
    for (int64_t waited = 0;;) {
        finding f = look(u, hash);
        if (f.outcome == PAGE_FOUND)
            return f;
        if (f.outcome == PAGE_IN_THE_MAKING && waited < PATIENCE) {
            int64_t nap = clamp_i64(waited / 4, FIRST_NAP, LONGEST_NAP);
            int64_t sleeps = thread_sleep_count();
            bool is_closing = poll_for(&(struct pollfd){u->done_fd, POLLIN}, 1, nap) > 0;
            thread_forget_sleeps(sleeps);
            waited = is_closing ? PATIENCE : waited + nap;
            continue;
        }
        atomic_store(&u->seat->making, hash);
        if (atomic_compare_exchange_strong(f.way, &f.entry, claim))
            return f;
        atomic_store(&u->seat->making, 0);
    }
}

static stoker_status get_shared(page_user *u, page_maker make, void *context, stoker_error *err)
{
    page_cache *c = u->cache;
    uint64_t hash = hash_of(u->key);
    uint64_t claim = entry_of(hash, (uint64_t)(u->seat - c->seats) + 1);
    finding f = find_or_claim(u, hash, claim);
    if (f.outcome == PAGE_FOUND)
        return STOKER_OK;
    stoker_status status = make(context, u, err);
    bool is_shared = status == STOKER_OK && !u->own;
    atomic_compare_exchange_strong(f.way, &claim, is_shared ? entry_of(hash, u->spot) : 0);
    atomic_store(&u->seat->making, 0);
    if (status != STOKER_OK)
        return status;
    atomic_fetch_add(&c->made_bytes, (int64_t)u->page.size);
    if (f.was_lost)
        ring_grow(c, atomic_load(&c->size) + (int64_t)u->page.size);
    return STOKER_OK;
}

/* Lets the last page go, unless it is this one. */
static bool turn_to(page_user *u, page_key key)
{
    if (u->has_page && u->key.chunk == key.chunk && u->key.part == key.part)
        return true;
    free(u->own);
    u->own = NULL;
    u->key = key;
    return u->has_page = false;
}

stoker_status page_get(page_user *u, page_key key, page_maker make, void *context, span *out,
                       stoker_error *err)
{
    if (!turn_to(u, key))
        TRY(u->seat ? get_shared(u, make, context, err) : make(context, u, err));
    u->has_page = true;
    *out = u->page;
    return STOKER_OK;
}

page_state page_look(page_user *u, page_key key)
{
    if (turn_to(u, key))
        return PAGE_FOUND;
    page_state state = u->seat ? look(u, hash_of(key)).outcome : PAGE_MISSING;
    u->has_page = state == PAGE_FOUND;
    return state;
}
