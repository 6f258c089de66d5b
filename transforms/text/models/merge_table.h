/* The rank and the result of each pair of ids that a BPE model merges. */
#ifndef STOKER_TRANSFORMS_TEXT_MODELS_MERGE_TABLE_H
#define STOKER_TRANSFORMS_TEXT_MODELS_MERGE_TABLE_H

#include "transforms/text/tree.h"

enum { RANK_BITS = 64 - 2 * ID_BITS, NO_RANK = (1 << RANK_BITS) - 1 };

/* Most byte-level vocabularies begin with the bytes, so a word starts as such ids. */
enum { LOW_IDS = 256 };

typedef struct merge {
    uint32_t left, right, result;
} merge;

/* A cuckoo table: a pair is in one of two places, so that a lookup needs no branch. */
typedef struct merge_table {
    uint64_t *entries; /* the two ids, and then the rank */
    /* Two more bits of each entry's hash, as one bit of four. This is small enough to stay in the
     * processor's cache, and spares most reads of the entries. */
    uint64_t *filter;
    uint64_t factors[2];
    int shift;
    uint32_t *low_ranks;   /* again, but close together: at LOW_IDS * left + right */
    uint32_t *results;     /* by rank */
    bool results_count_up; /* from the first, so that they need not be read */
    size_t size;           /* of all those */
} merge_table;

/* `list` holds merge, by rank. Of two for one pair, the later counts. */
stoker_status merge_table_build(merge_table *m, const buffer *list, stoker_error *err);
void merge_table_free(merge_table *m);

static inline size_t filter_bit(const merge_table *m, uint64_t entry, int which)
{
    return (entry >> RANK_BITS) * m->factors[which] >> (m->shift - 2);
}

static inline uint64_t entry_for(uint32_t left, uint32_t right)
{
    return ((uint64_t)left << ID_BITS | right) << RANK_BITS;
}

/* What the filter rules out gets the first place instead, which costs no branch and no miss. */
static inline const uint64_t *probe(const merge_table *m, uint64_t pair, int which)
{
    size_t bit = filter_bit(m, pair, which);
    return &m->entries[bit / 4 & -(m->filter[bit / 64] >> bit % 64 & 1)];
}

/* From what is in the pair's two places. */
static inline uint32_t rank_in(uint64_t a, uint64_t b, uint64_t pair)
{
    uint64_t least = (a ^ pair) < (b ^ pair) ? a ^ pair : b ^ pair;
    return (uint32_t)(least < NO_RANK ? least : NO_RANK);
}

static inline uint32_t rank_of(const merge_table *m, uint32_t left, uint32_t right)
{
    uint64_t pair = entry_for(left, right);
    return rank_in(*probe(m, pair, 0), *probe(m, pair, 1), pair);
}

static inline uint32_t result_of(const merge_table *m, uint32_t rank)
{
    return m->results_count_up ? m->results[0] + rank : m->results[rank];
}

#endif
