/* Words that the cache lacked, and whose ids are still to be put among the others. */
#ifndef STOKER_TRANSFORMS_TEXT_WORD_GAPS_H
#define STOKER_TRANSFORMS_TEXT_WORD_GAPS_H

#include "transforms/text/numbers.h"

typedef struct gap {
    size_t place, word; /* among the ids, and in the group */
} gap;

typedef struct gaps {
    word_group group; /* each word once */
    uint64_t hashes[MAX_GROUP];
    gap list[MAX_GROUP];
    size_t count;
} gaps;

static inline void gaps_clear(gaps *g)
{
    g->count = g->group.count = g->group.bounds[0] = 0;
}

/* There are fewer than MAX_GROUP so far, and none of them has a later place. */
void gaps_add(gaps *g, span word, uint64_t hash, size_t place);

/* Inserts the words' ids, which the group's bounds find in `fresh`. */
stoker_status gaps_fill(const gaps *g, const uint32_t *fresh, numbers *ids, stoker_error *err);

#endif
