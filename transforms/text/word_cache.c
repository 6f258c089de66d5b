#include "transforms/text/word_cache.h"

#include <string.h>
#include <xxhash.h>

#include "base/random.h"
#include "base/sizes.h"
#include "transforms/text/table_memory.h"
#include "transforms/text/word_gaps.h"

enum {
    FIRST_BITS = 15, /* 2 MiB */
    LAST_FIRST_BITS = 17,
    LAST_BITS = 18,
    SHORT_WORD = 15, /* its bytes and its size are the key */
    LONG_WORD = 512, /* the most that is remembered */
    INLINE_IDS = 4,
    COUNT_SHIFT = 24,
    SPILLED = 255,
    MAX_PROBES = 16,
    BATCH = 96 /* more lines than that at once are slower to get */
};

typedef struct word_key {
    uint64_t low, high;
} word_key;

/* The top byte of the last id is their count. If that is SPILLED, the first is a place in the
 * spill, and the second the count. There, a long word's bytes follow its ids. */
typedef struct word_entry {
    word_key key;
    uint32_t ids[INLINE_IDS];
} word_entry;

/* One cache line. Words that find theirs full go to the next free entry, so the early ones, which
 * are mostly the frequent ones, are the quickest to find. */
typedef struct word_pair {
    word_entry entries[2];
} word_pair;

#define SPILL_SIZE ((size_t)(8 * MIB))

static size_t table_size(const word_cache *c)
{
    return sizeof(word_pair) << c->bits;
}

stoker_status word_cache_open(word_cache *c, size_t tokens, word_encoder *encode, void *user,
                              stoker_error *err)
{
    *c = (word_cache){encode, user, .bits = FIRST_BITS};
    while (c->bits < LAST_FIRST_BITS && (size_t)1 << c->bits < 3 * tokens)
        c->bits++;
    c->table = table_memory_map(table_size(c));
    c->spill = table_memory_map(SPILL_SIZE);
    return c->table && c->spill ? STOKER_OK : FAIL_MEMORY(err);
}

void word_cache_close(word_cache *c)
{
    table_memory_unmap(c->table, table_size(c));
    table_memory_unmap(c->spill, SPILL_SIZE);
    buffer_free(&c->fresh.store);
}

/* For each size: the bits of 16 bytes that belong to the word. */
#define ONES(bytes) ((UINT64_C(1) << 8 * (bytes)) - 1)
#define BELOW_8(bytes)                                                                             \
    {                                                                                              \
        ONES(bytes), 0                                                                             \
    }
#define FROM_8(bytes)                                                                              \
    {                                                                                              \
        UINT64_MAX, ONES((bytes)-8)                                                                \
    }
static const word_key masks[SHORT_WORD + 1] = {
    BELOW_8(0), BELOW_8(1), BELOW_8(2), BELOW_8(3), BELOW_8(4), BELOW_8(5), BELOW_8(6), BELOW_8(7),
    FROM_8(8),  FROM_8(9),  FROM_8(10), FROM_8(11), FROM_8(12), FROM_8(13), FROM_8(14), FROM_8(15)};

/* A long word's key has its hash, and a top byte that no short one has. */
static inline word_key key_of(const uint8_t *word, size_t size)
{
    if (__builtin_expect(size > SHORT_WORD, 0))
        return (word_key){size <= LONG_WORD ? XXH3_64bits(word, size) : 0, ~(uint64_t)size};
    uint64_t low, high;
    memcpy(&low, word, sizeof low);
    memcpy(&high, word + sizeof low, sizeof high);
    return (word_key){low & masks[size].low, (high & masks[size].high) | (uint64_t)size << 56};
}

static inline uint64_t hash_of(word_key key)
{
    return (key.low ^ key.high * UINT64_C(0xbf58476d1ce4e5b9) >> 7) * GOLDEN_GAMMA;
}

static inline uint64_t difference(word_key a, word_key b)
{
    return (a.low ^ b.low) | (a.high ^ b.high);
}

static inline const word_entry *likely_entry(const word_pair *pair, word_key key)
{
    return &pair->entries[difference(pair->entries[0].key, key) != 0];
}

static bool is_full(const word_cache *c)
{
    return c->used >= (size_t)5 << (c->bits - 2);
}

/* The word's entry, or else a free one; or, in a crowd, one that it may take over. */
static word_entry *find_entry(const word_cache *c, word_key key)
{
    size_t home = hash_of(key) >> (64 - c->bits);
    for (size_t i = 0; i < MAX_PROBES; i++) {
        word_entry *e = &c->table[(home + i / 2) & (((size_t)1 << c->bits) - 1)].entries[i % 2];
        if (difference(e->key, key) == 0 || (e->key.high == 0 && !is_full(c)))
            return e;
        if (e->key.high == 0)
            break;
    }
    return &c->table[home].entries[c->table[home].entries[0].key.high != 0];
}

/* Without the memory for that, it stays as it is. */
static void grow(word_cache *c)
{
    word_cache old = *c;
    word_pair *table = table_memory_map(2 * table_size(c));
    if (!table)
        return;
    c->table = table;
    c->bits++;
    for (const word_pair *pair = old.table; pair < old.table + ((size_t)1 << old.bits); pair++)
        for (const word_entry *e = pair->entries; e < pair->entries + 2; e++)
            if (e->key.high != 0)
                *find_entry(c, e->key) = *e;
    table_memory_unmap(old.table, table_size(&old));
}

static void spill(word_cache *c, word_entry *e, span word, const uint32_t *ids, size_t count)
{
    size_t bytes = word.size > SHORT_WORD ? word.size : 0, needed = count + (bytes + 3) / 4;
    if (c->spill_used + needed > SPILL_SIZE / sizeof *ids) {
        memset(c->table, 0, table_size(c));
        c->used = c->spill_used = 0;
    }
    uint32_t *place = c->spill + c->spill_used;
    memcpy(place, ids, count * sizeof *ids);
    memcpy(place + count, word.data, bytes);
    e->ids[0] = (uint32_t)c->spill_used;
    e->ids[1] = (uint32_t)count;
    e->ids[INLINE_IDS - 1] = (uint32_t)SPILLED << COUNT_SHIFT;
    c->spill_used += needed;
}

/* There is room for INLINE_IDS after `ids`. */
static void remember(word_cache *c, word_key key, span word, const uint32_t *ids, size_t count)
{
    word_entry e = {key};
    if (count > INLINE_IDS || word.size > SHORT_WORD) {
        spill(c, &e, word, ids, count);
    } else {
        memcpy(e.ids, ids, sizeof e.ids);
        e.ids[INLINE_IDS - 1] &= CACHED_ID_MASK;
        e.ids[INLINE_IDS - 1] |= (uint32_t)count << COUNT_SHIFT;
    }
    word_entry *place = find_entry(c, key);
    c->used += place->key.high == 0;
    *place = e;
}

/* False unless the cache has the word. */
static bool find_ids(const word_cache *c, word_key key, span word, const uint32_t **ids,
                     size_t *count)
{
    const word_entry *e = find_entry(c, key);
    if (difference(e->key, key) != 0)
        return false;
    *ids = e->ids;
    *count = e->ids[INLINE_IDS - 1] >> COUNT_SHIFT;
    if (*count != SPILLED)
        return true;
    *ids = c->spill + e->ids[0];
    *count = e->ids[1];
    return word.size <= SHORT_WORD || memcmp(*ids + *count, word.data, word.size) == 0;
}

static stoker_status fill_gaps(word_cache *c, gaps *g, numbers *ids, stoker_error *err)
{
    c->fresh.count = 0;
    TRY(c->encode(c->user, &g->group, &c->fresh, err));
    if (!numbers_room(&c->fresh, INLINE_IDS))
        return FAIL_MEMORY(err);
    const uint32_t *fresh = numbers_of(&c->fresh);
    for (size_t i = 0; i < g->group.count; i++) {
        span word = g->group.words[i];
        size_t count = word_group_size(&g->group, i);
        if (word.size <= LONG_WORD && count <= 4 * (size_t)LONG_WORD)
            remember(c, key_of(word.data, word.size), word, fresh + g->group.bounds[i], count);
    }
    TRY(gaps_fill(g, fresh, ids, err));
    gaps_clear(g);
    return STOKER_OK;
}

/* For a word whose ids are not in its own pair. Leaves room for the rest of a batch. */
static __attribute__((noinline)) stoker_status
encode_rare(word_cache *c, gaps *g, word_key key, span word, numbers *ids, stoker_error *err)
{
    size_t count = 0;
    const uint32_t *known = NULL;
    bool is_known = find_ids(c, key, word, &known, &count);
    if (!is_known)
        gaps_add(g, word, hash_of(key), ids->count);
    if (g->count == MAX_GROUP)
        TRY(fill_gaps(c, g, ids, err));
    uint32_t *room = numbers_room(ids, count + (size_t)BATCH * INLINE_IDS);
    if (!room)
        return FAIL_MEMORY(err);
    if (is_known) {
        memcpy(room, known, count * sizeof *room);
        ids->count += count;
    }
    return STOKER_OK;
}

typedef struct lookup {
    word_key key;
    const word_pair *pair;
} lookup;

static inline lookup ask_for(const word_pair *table, int shift, const uint8_t *text,
                             const uint32_t *bound)
{
    word_key key = key_of(text + bound[0], bound[1] - bound[0]);
    lookup l = {key, table + (hash_of(key) >> shift)};
    __builtin_prefetch(l.pair);
    return l;
}

/* Asks for all the cache lines first, so that the misses overlap. */
static stoker_status encode_batch(word_cache *c, gaps *g, const uint8_t *text,
                                  const uint32_t *bounds, size_t stride, size_t count, numbers *ids,
                                  stoker_error *err)
{
    if (is_full(c) && c->bits < LAST_BITS)
        grow(c);
    uint32_t *out = numbers_room(ids, (size_t)BATCH * INLINE_IDS);
    if (!out)
        return FAIL_MEMORY(err);
    const word_pair *table = c->table;
    int shift = 64 - c->bits;
    lookup lookups[BATCH];
    for (size_t i = 0; i < count; i++)
        lookups[i] = ask_for(table, shift, text, bounds + i * stride);
    for (size_t i = 0; i < count; i++) {
        lookup l = lookups[i];
        const word_entry *e = likely_entry(l.pair, l.key);
        size_t found = e->ids[INLINE_IDS - 1] >> COUNT_SHIFT;
        if (__builtin_expect(difference(e->key, l.key) == 0 && found != SPILLED, 1)) {
            memcpy(out, e->ids, sizeof e->ids);
            out += found;
            continue;
        }
        const uint32_t *bound = bounds + i * stride;
        ids->count = (size_t)(out - numbers_of(ids));
        TRY(encode_rare(c, g, l.key, (span){text + bound[0], bound[1] - bound[0]}, ids, err));
        out = numbers_of(ids) + ids->count;
    }
    ids->count = (size_t)(out - numbers_of(ids));
    return STOKER_OK;
}

stoker_status word_cache_encode(word_cache *c, span text, const cuts *words, numbers *ids,
                                stoker_error *err)
{
    gaps g;
    gaps_clear(&g);
    size_t count = cuts_count(words);
    for (size_t at = 0; at < count; at += BATCH)
        TRY(encode_batch(c, &g, text.data, numbers_of(&words->bounds) + at * words->stride,
                         words->stride, count - at < BATCH ? count - at : BATCH, ids, err));
    return g.count > 0 ? fill_gaps(c, &g, ids, err) : STOKER_OK;
}
