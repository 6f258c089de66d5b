/* The merges of a BPE model, and applying them to a run of ids. */
#ifndef STOKER_TRANSFORMS_TEXT_MODELS_MERGES_H
#define STOKER_TRANSFORMS_TEXT_MODELS_MERGES_H

#include "base/random.h"
#include "transforms/text/numbers.h"
#include "transforms/text/tree.h"

enum { RANK_BITS = 64 - 2 * ID_BITS, NO_RANK = (1 << RANK_BITS) - 1 };

typedef struct merge {
    uint32_t left, right, result;
} merge;

/* A cuckoo table: a pair is in one of two places, so that a lookup needs no branch. */
typedef struct merges {
    uint64_t *table; /* the two ids, and then the rank */
    uint64_t factors[2];
    int shift;
    uint32_t *results; /* by rank */
    buffer links, queue;
} merges;

/* `list` holds merge, by rank. Of two for one pair, the later counts. */
stoker_status merges_build(merges *m, const buffer *list, stoker_error *err);
void merges_free(merges *m);

static inline uint32_t merges_rank(const merges *m, uint32_t left, uint32_t right)
{
    uint64_t pair = (uint64_t)left << ID_BITS | right, wanted = pair << RANK_BITS;
    uint64_t a = m->table[pair * m->factors[0] >> m->shift] ^ wanted;
    uint64_t b = m->table[pair * m->factors[1] >> m->shift] ^ wanted;
    uint64_t least = a < b ? a : b;
    return (uint32_t)(least < NO_RANK ? least : NO_RANK);
}

/* Merges the ids from `first` on, always the leftmost pair of the lowest rank. */
stoker_status merges_apply(merges *m, numbers *ids, size_t first, stoker_error *err);

#endif
