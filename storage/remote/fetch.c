#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "base/system/clock.h"
#include "storage/remote/client.h"

#define MOST_MEMORY (256 * MIB)
#define MOST_ACTIVE_MEMORY (64 * MIB)
#define MOST_SPENT_MEMORY (64 * MIB)
#define JOINED_GAP (64 * KIB)
#define GUESSED_SIZE (128 * KIB)
#define STALE_AFTER (5 * SECOND)

enum { MOST_HINTS = 1 << 15 };

void fetch_table_init(fetch_table *zeroed)
{
    for (int state = 0; state < FETCH_STATES; state++)
        TAILQ_INIT(&zeroed->lists[state]);
}

static size_t bucket_of(const known_object *o, int64_t offset)
{
    return (o->identity.hash[1] + (uint64_t)offset / STRETCH) % FETCH_BUCKETS;
}

static int64_t weight_of(const fetch *f)
{
    if (f->bytes.data)
        return (int64_t)f->bytes.capacity;
    return f->object->identity.size == SIZE_UNKNOWN ? GUESSED_SIZE : f->range.end - f->range.start;
}

static void enlist(client *c, fetch *f, fetch_state state)
{
    f->state = state;
    f->since = clock_now();
    c->fetches.weights[state] += f->weight = weight_of(f);
    TAILQ_INSERT_TAIL(&c->fetches.lists[state], f, in_state);
}

static void delist(client *c, fetch *f)
{
    c->fetches.weights[f->state] -= f->weight;
    TAILQ_REMOVE(&c->fetches.lists[f->state], f, in_state);
}

static fetch *fetch_new(client *c, known_object *o, byte_range range, fetch_state state)
{
    fetch *f = malloc(sizeof *f);
    if (!f)
        return NULL;
    *f = (fetch){o, range, .unread = range.end - range.start};
    o->users++;
    c->fetches.count++;
    LIST_INSERT_HEAD(&c->fetches.buckets[bucket_of(o, range.start)], f, in_bucket);
    enlist(c, f, state);
    return f;
}

static void fetch_free(client *c, fetch *f)
{
    delist(c, f);
    known_object_release(&c->objects, f->object);
    body_pool_give(&c->bodies, &f->bytes);
    free(f->failure);
    free(f);
    c->fetches.count--;
}

void fetch_end(client *c, fetch *f, const stoker_error *failure)
{
    LIST_REMOVE(f, in_bucket);
    if (f->waiters == 0) {
        fetch_free(c, f);
        return;
    }
    if (failure && (f->failure = malloc(sizeof *failure)))
        *f->failure = *failure;
    fetch_move(c, f, FETCH_ENDED);
}

void fetch_stop_waiting(client *c, fetch *f)
{
    if (--f->waiters == 0 && f->state == FETCH_ENDED)
        fetch_free(c, f);
}

/* Ends those in a state, the oldest first, until they weigh `most` or the next is not older than
 * `time`. */
static void shed(client *c, fetch_state state, int64_t most, int64_t time)
{
    for (fetch *f = TAILQ_FIRST(&c->fetches.lists[state]), *next;
         f && c->fetches.weights[state] > most && f->since < time; f = next) {
        next = TAILQ_NEXT(f, in_state);
        if (f->waiters == 0)
            fetch_end(c, f, NULL);
    }
}

void fetch_table_free(client *c)
{
    for (fetch *f = TAILQ_FIRST(&c->fetches.lists[FETCH_ACTIVE]); f; f = TAILQ_NEXT(f, in_state))
        cache_file_abandon(&f->file, &c->cache);
    for (int state = 0; state < FETCH_ENDED; state++)
        shed(c, state, -1, INT64_MAX);
}

void fetch_move(client *c, fetch *f, fetch_state state)
{
    if (state == FETCH_SPENT && f->state != FETCH_SPENT)
        shed(c, FETCH_SPENT, MOST_SPENT_MEMORY, INT64_MAX);
    delist(c, f);
    enlist(c, f, state);
    if (f->waiters > 0 && state > FETCH_ACTIVE)
        pthread_cond_broadcast(&c->news);
}

static void put_first(client *c, fetch *f)
{
    TAILQ_REMOVE(&c->fetches.lists[f->state], f, in_state);
    TAILQ_INSERT_HEAD(&c->fetches.lists[f->state], f, in_state);
    f->since = 0;
}

void fetch_requeue(client *c, fetch *f)
{
    fetch_move(c, f, f->waiters > 0 ? FETCH_URGENT : FETCH_HINTED);
    if (f->waiters == 0)
        put_first(c, f);
}

void fetch_split(client *c, fetch *f, int64_t offset)
{
    if (offset >= f->range.end)
        return;
    fetch *rest = fetch_new(c, f->object, (byte_range){offset, f->range.end}, FETCH_HINTED);
    if (rest)
        put_first(c, rest);
    f->range.end = offset;
    if (f->waiters > 0)
        pthread_cond_broadcast(&c->news);
}

/* The fetch that holds `offset`; or else NULL, and the nearest on each side within its stretch. */
static fetch *find(client *c, const known_object *o, int64_t offset, fetch *sides[2])
{
    sides[0] = sides[1] = NULL;
    for (fetch *f = LIST_FIRST(&c->fetches.buckets[bucket_of(o, offset)]); f;
         f = LIST_NEXT(f, in_bucket)) {
        if (f->object != o || f->range.start / STRETCH != offset / STRETCH)
            continue;
        if (f->range.start <= offset && offset < f->range.end)
            return f;
        bool is_after = f->range.start > offset;
        if (!sides[is_after] || (f->range.start < sides[is_after]->range.start) == is_after)
            sides[is_after] = f;
    }
    return NULL;
}

fetch *fetch_at(client *c, const known_object *o, int64_t offset)
{
    fetch *sides[2];
    return find(c, o, offset, sides);
}

static void want_again(client *c, fetch *f, int64_t bytes, fetch_state state)
{
    if (state == FETCH_URGENT) {
        if (f->state == FETCH_HINTED)
            fetch_move(c, f, FETCH_URGENT);
        return;
    }
    f->unread = min_i64(f->unread + bytes, f->range.end - f->range.start);
    if (f->state == FETCH_SPENT && !c->has_cache)
        fetch_move(c, f, FETCH_READY);
}

static bool can_join(const fetch *f, int64_t gap)
{
    return f && f->state == FETCH_HINTED && gap <= JOINED_GAP;
}

static bool want_gap(client *c, known_object *o, byte_range gap, int64_t bytes, fetch *sides[2],
                     fetch_state state)
{
    fetch *before = sides[0], *after = sides[1];
    bool joins_before =
        before && state == FETCH_HINTED && can_join(before, gap.start - before->range.end);
    bool joins_after =
        after && state == FETCH_HINTED && can_join(after, after->range.start - gap.end);
    if (!joins_before && !joins_after) {
        fetch *f = state == FETCH_URGENT || c->fetches.count < MOST_HINTS
                       ? fetch_new(c, o, gap, state)
                       : NULL;
        if (f)
            f->unread = bytes;
        return f != NULL;
    }
    /* Of two, the one that has waited longer keeps its place. */
    fetch *kept = !joins_after || (joins_before && before->since <= after->since) ? before : after;
    kept->range = (byte_range){joins_before ? before->range.start : gap.start,
                               joins_after ? after->range.end : gap.end};
    kept->unread += bytes;
    if (joins_before && joins_after) {
        fetch *other = kept == before ? after : before;
        kept->unread += other->unread;
        fetch_end(c, other, NULL);
    }
    return true;
}

void fetches_want(client *c, known_object *o, byte_range range, fetch_state state)
{
    int64_t size = o->identity.size == SIZE_UNKNOWN ? INT64_MAX / 2 : o->identity.size;
    int64_t grain = client_grain(c);
    range.end = min_i64(range.end, size);
    int64_t last_end = min_i64((int64_t)round_up((size_t)range.end, (size_t)grain), size);
    for (int64_t at = range.start, end; at < range.end; at = end) {
        fetch *sides[2], *f = find(c, o, at, sides);
        end = f          ? f->range.end
              : sides[1] ? min_i64(sides[1]->range.start, last_end)
                         : min_i64(at - at % STRETCH + STRETCH, last_end);
        int64_t bytes = min_i64(end, range.end) - at;
        if (f)
            want_again(c, f, bytes, state);
        else if (!want_gap(c, o, (byte_range){at - at % grain, end}, bytes, sides, state))
            return;
    }
}

size_t fetch_read(client *c, fetch *f, int64_t offset, void *data, size_t size)
{
    size_t count = (size_t)min_i64(f->range.end - offset, (int64_t)size);
    memcpy(data, f->bytes.data + (offset - f->range.start), count);
    f->unread = max_i64(f->unread - (int64_t)count, 0);
    /* Hints take in headers and padding too, which nobody reads. */
    bool is_spent = f->unread <= 2 * (int64_t)CACHE_PAGE + (f->range.end - f->range.start) / 32;
    fetch_move(c, f, is_spent ? FETCH_SPENT : f->state);
    if (f->state == FETCH_SPENT && c->fetches.is_short_of_memory)
        network_wake(c, NULL);
    return count;
}

bool fetches_make_room(client *c, const fetch *f)
{
    fetch_table *t = &c->fetches;
    int64_t active = t->weights[FETCH_ACTIVE] + weight_of(f);
    if (f->state == FETCH_URGENT) {
        /* A reader has outrun the hints, so what fills the memory may never be read. */
        if (t->is_short_of_memory)
            shed(c, FETCH_READY, 0, clock_now() - STALE_AFTER);
        shed(c, FETCH_READY, MOST_MEMORY + MOST_ACTIVE_MEMORY / 2 - active, INT64_MAX);
        return true;
    }
    t->is_short_of_memory = t->weights[FETCH_READY] + active > MOST_MEMORY;
    return !t->is_short_of_memory && active <= MOST_ACTIVE_MEMORY;
}

void fetches_forget_hints(client *c)
{
    shed(c, FETCH_HINTED, -1, INT64_MAX);
    shed(c, FETCH_READY, -1, INT64_MAX);
}

void fetches_forget(client *c, const known_object *o, byte_range range)
{
    for (int64_t at = range.start - range.start % STRETCH; at < range.end; at += STRETCH)
        for (fetch *f = LIST_FIRST(&c->fetches.buckets[bucket_of(o, at)]), *next; f; f = next) {
            next = LIST_NEXT(f, in_bucket);
            if (f->object == o && f->range.end > range.start && f->range.start < range.end &&
                f->state != FETCH_ACTIVE && f->waiters == 0)
                fetch_end(c, f, NULL);
        }
}
