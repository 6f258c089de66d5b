/* The entries form a tree, in which each two bits of a key choose a branch. Unlike a hash table it
 * needs no size in advance, and touches no memory but the entries'. */
#include "transforms/image/cache/store.h"

#include <stdatomic.h>

#include "base/sizes.h"

enum { BRANCH_BITS = 2, BRANCHES = 1 << BRANCH_BITS };

typedef _Atomic uint64_t branch; /* a node's offset in the store, or 0. It is set only once */

typedef struct node {
    store_key key;
    uint64_t size;
    branch branches[BRANCHES];
    _Alignas(STORE_ALIGNMENT) uint8_t data[];
} node;

/* At the start of the store. */
typedef struct trunk {
    _Alignas(STORE_ALIGNMENT) _Atomic uint64_t used; /* by the nodes, which follow */
    _Alignas(STORE_ALIGNMENT) branch root;
} trunk;

_Static_assert(sizeof(trunk) == STORE_OVERHEAD, "store.h promises this");

static trunk *trunk_of(const store *s)
{
    return (trunk *)s->data;
}

size_t store_used(const store *s)
{
    return sizeof(trunk) + trunk_of(s)->used;
}

/* Returns the offset of `bytes` that no one else has had, or 0. */
static uint64_t take_room(const store *s, uint64_t bytes)
{
    uint64_t used = trunk_of(s)->used;
    do {
        if (sizeof(trunk) + used + bytes > (s->limit ? s->limit(s) : s->size))
            return 0;
    } while (!atomic_compare_exchange_weak(&trunk_of(s)->used, &used, used + bytes));
    if (s->prepare)
        s->prepare(s, sizeof(trunk) + used, bytes);
    return sizeof(trunk) + used;
}

static node *node_at(const store *s, uint64_t offset)
{
    return (node *)(s->data + offset);
}

static uint64_t node_bytes(size_t size)
{
    return sizeof(node) + round_up(size, STORE_ALIGNMENT);
}

static uint64_t new_node(const store *s, store_key key, size_t size)
{
    uint64_t offset = take_room(s, node_bytes(size));
    if (offset) {
        node_at(s, offset)->key = key;
        node_at(s, offset)->size = size;
    }
    return offset;
}

store_entry store_get(const store *s, store_key key, size_t size)
{
    uint64_t fresh = 0;
    branch *link = &trunk_of(s)->root;
    for (uint64_t path = key.low;; path >>= BRANCH_BITS) {
        uint64_t offset = *link;
        if (!offset) {
            fresh = fresh ? fresh : new_node(s, key, size);
            if (!fresh)
                return (store_entry){0};
            /* A node is whole before it is linked. If another came first, this goes on from it. */
            if (atomic_compare_exchange_strong(link, &offset, fresh))
                offset = fresh;
        }
        node *n = node_at(s, offset);
        if (n->key.low == key.low && n->key.high == key.high && n->size == size)
            return (store_entry){n->data, fresh ? (int64_t)node_bytes(size) : 0};
        link = &n->branches[path % BRANCHES];
    }
}
