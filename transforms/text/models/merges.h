/* The merges of a BPE model, and applying them to a run of ids. */
#ifndef STOKER_TRANSFORMS_TEXT_MODELS_MERGES_H
#define STOKER_TRANSFORMS_TEXT_MODELS_MERGES_H

#include "transforms/text/numbers.h"
#include "transforms/text/tree.h"

enum { RANK_BITS = 64 - 2 * ID_BITS, NO_RANK = (1 << RANK_BITS) - 1 };

typedef struct merge {
    uint32_t left, right, result;
} merge;

/* A cuckoo table: a pair is in one of two places, so that a lookup needs no branch. */
typedef struct merges {
    uint64_t *table; /* the two ids, and then the rank */
    /* Two more bits of each entry's hash, as one bit of four. This is small enough to stay in the
     * processor's cache, and spares most reads of the table. */
    uint64_t *filter;
    uint64_t factors[2];
    int shift;
    uint32_t *results;     /* by rank */
    bool results_count_up; /* from the first, so that they need not be read */
    buffer links, queue;
} merges;

/* `list` holds merge, by rank. Of two for one pair, the later counts. */
stoker_status merges_build(merges *m, const buffer *list, stoker_error *err);
void merges_free(merges *m);

/* Merges the ids from `first` on, always the leftmost pair of the lowest rank. */
stoker_status merges_apply(merges *m, numbers *ids, size_t first, stoker_error *err);

#endif
