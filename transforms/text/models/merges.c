#include "transforms/text/models/merges.h"

enum { SHORT_RUN = 64, TURNS_AT_ONCE = 16 };

void merges_free(merges *m)
{
    merge_table_free(&m->table);
    buffer_free(&m->links);
    buffer_free(&m->queue);
}

/* ---- Short runs: a search of all pairs for each merge ----
 *
 * Each merge must wait for the table, so a group's runs go in step, in loops without branches. The
 * processor then waits for many reads at once. */

enum { NEVER = NO_RANK << 8 };

typedef struct run {
    int32_t turns[SHORT_RUN]; /* a pair's rank and then its place, so that the least is next */
    int32_t next;
    uint32_t *ids;
    size_t last;    /* the place of the last id */
    uint64_t alive; /* bit i says that ids[i] is still there */
} run;

/* A pair whose turn is to be looked up. */
typedef struct question {
    uint64_t pair; /* as entry_for gives it, and its place instead of a rank */
    int32_t *turn;
    const uint64_t *places[2];
} question;

static inline void ask(question *q, run *r, size_t left, size_t right)
{
    q->pair = entry_for(r->ids[left], r->ids[right]) | left;
    q->turn = &r->turns[left];
}

static void answer(const merge_table *m, question *first, const question *end)
{
    const merge_table table = *m; /* which no store can change */
    for (question *q = first; q < end; q++) {
        const uint64_t *a = probe(&table, q->pair, 0), *b = probe(&table, q->pair, 1);
        __builtin_prefetch(q->places[0] = a);
        __builtin_prefetch(q->places[1] = b);
    }
    for (const question *q = first; q < end; q++) {
        uint32_t rank = rank_in(*q->places[0], *q->places[1], q->pair & ~(uint64_t)255);
        *q->turn = (int32_t)(rank << 8 | (q->pair & 255));
    }
}

static question *start_run(const merge_table *m, run *r, uint32_t *ids, size_t count,
                           question *asked)
{
    r->ids = ids;
    r->last = count - 1;
    r->alive = UINT64_MAX >> (64 - count);
    for (size_t i = 0; i < SHORT_RUN; i++)
        r->turns[i] = NEVER;
    for (size_t i = 0; i < r->last; i++)
        if (ids[i] < LOW_IDS && ids[i + 1] < LOW_IDS)
            r->turns[i] = (int32_t)(m->low_ranks[LOW_IDS * ids[i] + ids[i + 1]] << 8 | i);
        else
            ask(asked++, r, i, i + 1);
    return asked;
}

static inline int32_t least_turn(const run *r)
{
    int32_t least = NEVER;
    for (const int32_t *turns = r->turns; turns < r->turns + r->last; turns += TURNS_AT_ONCE)
        for (size_t i = 0; i < TURNS_AT_ONCE; i++)
            least = turns[i] < least ? turns[i] : least;
    return least;
}

/* Writes two questions, and keeps those for the neighbours that there are. */
static inline question *merge_next(const merge_table *m, run *r, question *asked)
{
    size_t at = r->next & 255;
    uint64_t before = r->alive & ((UINT64_C(1) << at) - 1), after = r->alive & ~UINT64_C(1) << at;
    size_t gone = (size_t)__builtin_ctzll(after);
    after &= after - 1;
    r->alive ^= UINT64_C(1) << gone;
    r->ids[at] = result_of(m, (uint32_t)r->next >> 8);
    r->turns[at] = r->turns[gone] = NEVER;
    ask(asked, r, at, (size_t)__builtin_ctzll(after | UINT64_C(1) << r->last));
    asked += after != 0;
    ask(asked, r, 63 - (size_t)__builtin_clzll(before | 1), at);
    return asked + (before != 0);
}

static bool is_short(size_t count)
{
    return count > 0 && count <= SHORT_RUN;
}

/* Fills runs[i] for each short word i. */
static void merge_short(const merge_table *m, const word_group *group, uint32_t *ids, run *runs)
{
    question questions[MAX_GROUP * SHORT_RUN], *asked = questions;
    run *busy[MAX_GROUP];
    size_t count = 0;
    for (size_t i = 0; i < group->count; i++) {
        size_t size = word_group_size(group, i);
        if (is_short(size))
            asked = start_run(m, busy[count++] = &runs[i], ids + group->bounds[i], size, asked);
    }
    while (count > 0) {
        answer(m, questions, asked);
        size_t kept = 0;
        for (size_t i = 0; i < count; i++) {
            run *r = busy[kept] = busy[i];
            r->next = least_turn(r);
            if (!m->results_count_up)
                __builtin_prefetch(m->results + (r->next < NEVER ? r->next >> 8 : 0));
            kept += r->next < NEVER;
        }
        count = kept;
        asked = questions;
        for (size_t i = 0; i < count; i++)
            asked = merge_next(m, busy[i], asked);
    }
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

/* Writes what is left to `out`, which is not after `ids`, and gives its end; NULL without memory.
 */
static uint32_t *merge_long(merges *m, uint32_t *ids, size_t count, uint32_t *out)
{
    if (!buffer_reserve(&m->links, (count + 1) * sizeof(link)) ||
        !buffer_reserve(&m->queue, 2 * count * sizeof(uint64_t)))
        return NULL;
    link *links = (link *)m->links.data;
    tournament t = {(uint64_t *)m->queue.data, count};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t rank = i + 1 < count ? rank_of(&m->table, ids[i], ids[i + 1]) : NO_RANK;
        links[i] = (link){i - 1, i + 1};
        t.turns[count + i] = (uint64_t)rank << 32 | i;
    }
    for (size_t i = count - 1; i > 0; i--)
        t.turns[i] = lesser_child(t.turns, i);
    while (t.turns[1] >> 32 != NO_RANK) {
        uint32_t at = (uint32_t)t.turns[1], id = ids[at] = result_of(&m->table, t.turns[1] >> 32);
        uint32_t gone = links[at].after, before = links[at].before, after = links[gone].after;
        links[at].after = after;
        links[after].before = at;
        set_rank(&t, gone, NO_RANK);
        if (at > 0)
            set_rank(&t, before, rank_of(&m->table, ids[before], id));
        set_rank(&t, at, after < count ? rank_of(&m->table, id, ids[after]) : NO_RANK);
    }
    for (size_t i = 0; i < count; i = links[i].after)
        *out++ = ids[i];
    return out;
}

stoker_status merges_apply(merges *m, word_group *group, numbers *ids, stoker_error *err)
{
    if (ids->count == group->bounds[0])
        return STOKER_OK;
    run runs[MAX_GROUP];
    uint32_t *all = numbers_of(ids), *out = all + group->bounds[0];
    merge_short(&m->table, group, all, runs);
    for (size_t i = 0; i < group->count; i++) {
        size_t first = group->bounds[i], count = word_group_size(group, i);
        group->bounds[i] = (size_t)(out - all);
        for (uint64_t alive = is_short(count) ? runs[i].alive : 0; alive; alive &= alive - 1)
            *out++ = all[first + (size_t)__builtin_ctzll(alive)];
        if (count > SHORT_RUN && !(out = merge_long(m, all + first, count, out)))
            return FAIL_MEMORY(err);
    }
    ids->count = group->bounds[group->count] = (size_t)(out - all);
    return STOKER_OK;
}
