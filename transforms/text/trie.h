/* A map from texts to ids that can be walked a byte at a time.
 *
 * Its nodes lie in a hash table, at the hash of their whole prefix. The place of the next node thus
 * does not depend on reading this one, and the cache misses of a walk overlap. */
#ifndef STOKER_TRANSFORMS_TEXT_TRIE_H
#define STOKER_TRANSFORMS_TEXT_TRIE_H

#include "base/random.h"
#include "transforms/text/tree.h"

typedef struct trie_node {
    uint32_t edge; /* the parent's number and the byte; 0 in a free place */
    uint32_t id;   /* or NO_ID */
} trie_node;

typedef struct trie {
    trie_node *nodes;
    uint32_t mask;
} trie;

typedef struct trie_entry {
    span text;
    uint32_t id;
} trie_entry;

typedef struct trie_walk {
    uint64_t hash;
    uint32_t number; /* of the node: its place plus 2, or 1 for the root */
    uint32_t id;
} trie_walk;

#define TRIE_ROOT ((trie_walk){0, 1, NO_ID})

/* `entries` holds trie_entry. Of equal texts the last counts, and an empty one is never found. */
stoker_status trie_build(trie *t, const buffer *entries, stoker_error *err);
void trie_free(trie *t);

static inline uint64_t trie_hash(uint64_t parents, uint8_t byte)
{
    return (parents + byte + 1) * GOLDEN_GAMMA;
}

/* Moves to the place where the child is, or would be. False if it is not there. */
static inline bool trie_step(const trie *t, trie_walk *walk, uint8_t byte)
{
    uint32_t edge = walk->number << 8 | byte;
    walk->hash = trie_hash(walk->hash, byte);
    uint32_t place = (uint32_t)(walk->hash >> 40) & t->mask;
    while (t->nodes[place].edge != edge && t->nodes[place].edge != 0)
        place = (place + 1) & t->mask;
    walk->number = place + 2;
    walk->id = t->nodes[place].id;
    return t->nodes[place].edge != 0;
}

/* Asks the processor for the first nodes of a walk from the root. */
static inline void trie_prefetch(const trie *t, span text, size_t depth)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < depth && i < text.size; i++) {
        hash = trie_hash(hash, text.data[i]);
        __builtin_prefetch(&t->nodes[hash >> 40 & t->mask]);
    }
}

bool trie_follow(const trie *t, trie_walk *walk, span text);
uint32_t trie_find(const trie *t, span text); /* or NO_ID */

/* The size of the longest start of `text` that leads from `walk` to an id; 0 if none does. */
size_t trie_longest(const trie *t, trie_walk walk, span text, uint32_t *id);

#endif
