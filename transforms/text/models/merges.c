#include "transforms/text/models/merges.h"

#include <stdlib.h>

#include "base/random.h"

#define FREE_PLACE UINT64_MAX

enum { MAX_EVICTIONS = 500, SHORT_RUN = 64 };

/* ---- The table ---- */

static inline size_t filter_bit(const merges *m, uint64_t entry, int which)
{
    return (entry >> RANK_BITS) * m->factors[which] >> (m->shift - 2);
}

static uint64_t *place_of(const merges *m, uint64_t entry, int which)
{
    return &m->table[filter_bit(m, entry, which) / 4];
}

static inline uint64_t entry_for(uint32_t left, uint32_t right)
{
    return ((uint64_t)left << ID_BITS | right) << RANK_BITS;
}

/* What the filter rules out reads the first place instead, which costs no branch and no miss. */
static inline uint64_t probe(const merges *m, uint64_t wanted, int which)
{
    size_t bit = filter_bit(m, wanted, which);
    return m->table[bit / 4 & -(m->filter[bit / 64] >> bit % 64 & 1)] ^ wanted;
}

static inline uint32_t merges_rank(const merges *m, uint32_t left, uint32_t right)
{
    uint64_t a = probe(m, entry_for(left, right), 0), b = probe(m, entry_for(left, right), 1);
    uint64_t least = a < b ? a : b;
    return (uint32_t)(least < NO_RANK ? least : NO_RANK);
}

static bool is_in_table(const merges *m, uint64_t entry)
{
    return (*place_of(m, entry, 0) ^ entry) <= NO_RANK ||
           (*place_of(m, entry, 1) ^ entry) <= NO_RANK;
}

static stoker_status fill_filter(merges *m, size_t places, stoker_error *err)
{
    if (!(m->filter = calloc(places / 16, sizeof *m->filter)))
        return FAIL_MEMORY(err);
    for (const uint64_t *place = m->table; place < m->table + places; place++) {
        size_t bit = filter_bit(m, *place, place != place_of(m, *place, 0));
        m->filter[bit / 64] |= (uint64_t)(*place != FREE_PLACE) << bit % 64;
    }
    return STOKER_OK;
}

static bool insert(merges *m, uint64_t entry)
{
    uint64_t *place = place_of(m, entry, 0);
    for (int i = 0; i < MAX_EVICTIONS; i++) {
        uint64_t evicted = *place;
        *place = entry;
        if (evicted == FREE_PLACE)
            return true;
        entry = evicted;
        place = place_of(m, entry, place == place_of(m, entry, 0));
    }
    return false;
}

static bool insert_all(merges *m, const merge *list, size_t count)
{
    m->results_count_up = true;
    for (size_t rank = count; rank-- > 0;) {
        const merge *e = &list[rank];
        m->results_count_up &= e->result == list->result + rank;
        m->results[rank] = e->result;
        uint64_t entry = entry_for(e->left, e->right) | rank;
        if (!is_in_table(m, entry) && !insert(m, entry))
            return false;
    }
    return true;
}

stoker_status merges_build(merges *m, const buffer *list, stoker_error *err)
{
    size_t count = list->size / sizeof(merge);
    if (count >= NO_RANK)
        return FAIL_FILE(err, "it has more than the limit of %d merges", NO_RANK - 1);
    if (!(m->results = calloc(count + 1, sizeof *m->results)))
        return FAIL_MEMORY(err);
    int bits = 4;
    while ((size_t)1 << bits < count * 9 / 4)
        bits++;
    rng random = {0};
    for (int attempt = 1;; bits += attempt++ % 4 == 0) {
        free(m->table);
        if (!(m->table = malloc(sizeof *m->table << bits)))
            return FAIL_MEMORY(err);
        memset(m->table, 0xff, sizeof *m->table << bits);
        m->shift = 64 - bits;
        m->factors[0] = rng_bits(&random) | 1;
        m->factors[1] = rng_bits(&random) | 1;
        if (insert_all(m, (const merge *)list->data, count))
            return fill_filter(m, (size_t)1 << bits, err);
    }
}

void merges_free(merges *m)
{
    free(m->table);
    free(m->filter);
    free(m->results);
    buffer_free(&m->links);
    buffer_free(&m->queue);
}

static inline uint32_t result_of(const merges *m, uint32_t rank)
{
    return m->results_count_up ? m->results[0] + rank : m->results[rank];
}

/* ---- Short runs: a search of all pairs for each merge ---- */

/* A pair's rank and then its place, so that the least is the one to merge. */
static inline int32_t turn_of(const merges *m, uint32_t left, uint32_t right, size_t place)
{
    uint32_t rank = merges_rank(m, left, right);
    if (!m->results_count_up)
        __builtin_prefetch(m->results + (rank < NO_RANK ? rank : 0));
    return (int32_t)(rank << 8 | place);
}

enum { NEVER = NO_RANK << 8 };

static inline int32_t least_of(const int32_t *turns, size_t count)
{
    int32_t least = NEVER;
    for (size_t i = 0; i < count; i++)
        least = turns[i] < least ? turns[i] : least;
    return least;
}

/* Bit i of `alive` says that ids[i] is still there. */
static size_t merge_short(const merges *m, uint32_t *ids, size_t count)
{
    int32_t turns[SHORT_RUN];
    uint64_t alive = UINT64_MAX >> (64 - count);
    for (size_t i = 0; i + 1 < count; i++)
        turns[i] = turn_of(m, ids[i], ids[i + 1], i);
    for (int32_t least; (least = least_of(turns, count - 1)) < NEVER;) {
        size_t at = least & 255;
        uint64_t before = alive & ((UINT64_C(1) << at) - 1), after = alive & ~UINT64_C(1) << at;
        size_t gone = (size_t)__builtin_ctzll(after);
        uint32_t id = ids[at] = result_of(m, (uint32_t)least >> 8);
        after &= after - 1;
        alive ^= UINT64_C(1) << gone;
        turns[gone] = NEVER;
        turns[at] = after ? turn_of(m, id, ids[__builtin_ctzll(after)], at) : NEVER;
        if (before) {
            size_t left = 63 - (size_t)__builtin_clzll(before);
            turns[left] = turn_of(m, ids[left], id, left);
        }
    }
    for (count = 0; alive; alive &= alive - 1)
        ids[count++] = ids[__builtin_ctzll(alive)];
    return count;
}

/* ---- Long runs: a tournament, whose root is the pair to merge ---- */

typedef struct link {
    uint32_t before, after;
} link;

typedef struct tournament {
    uint64_t *turns; /* node i has the children 2i and 2i + 1, and pair i is node count + i */
    size_t count;
} tournament;

static inline uint64_t lesser_child(const uint64_t *turns, size_t parent)
{
    return turns[2 * parent] < turns[2 * parent + 1] ? turns[2 * parent] : turns[2 * parent + 1];
}

static void set_rank(const tournament *t, size_t place, uint32_t rank)
{
    t->turns[t->count + place] = (uint64_t)rank << 32 | place;
    for (size_t i = (t->count + place) / 2; i > 0; i /= 2) {
        uint64_t least = lesser_child(t->turns, i);
        if (t->turns[i] == least)
            break;
        t->turns[i] = least;
    }
}

static size_t merge_long(const merges *m, uint32_t *ids, size_t count)
{
    link *links = (link *)m->links.data;
    tournament t = {(uint64_t *)m->queue.data, count};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t rank = i + 1 < count ? merges_rank(m, ids[i], ids[i + 1]) : NO_RANK;
        links[i] = (link){i - 1, i + 1};
        t.turns[count + i] = (uint64_t)rank << 32 | i;
    }
    for (size_t i = count - 1; i > 0; i--)
        t.turns[i] = lesser_child(t.turns, i);
    while (t.turns[1] >> 32 != NO_RANK) {
        uint32_t at = (uint32_t)t.turns[1], id = ids[at] = result_of(m, t.turns[1] >> 32);
        uint32_t gone = links[at].after, before = links[at].before, after = links[gone].after;
        links[at].after = after;
        links[after].before = at;
        set_rank(&t, gone, NO_RANK);
        if (at > 0)
            set_rank(&t, before, merges_rank(m, ids[before], id));
        set_rank(&t, at, after < count ? merges_rank(m, id, ids[after]) : NO_RANK);
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i = links[i].after)
        ids[kept++] = ids[i];
    return kept;
}

stoker_status merges_apply(merges *m, numbers *ids, size_t first, stoker_error *err)
{
    size_t count = ids->count - first;
    if (count < 2)
        return STOKER_OK;
    if (count > SHORT_RUN && (!buffer_reserve(&m->links, (count + 1) * sizeof(link)) ||
                              !buffer_reserve(&m->queue, 2 * count * sizeof(uint64_t))))
        return FAIL_MEMORY(err);
    uint32_t *run = numbers_of(ids) + first;
    ids->count =
        first + (count > SHORT_RUN ? merge_long(m, run, count) : merge_short(m, run, count));
    return STOKER_OK;
}
