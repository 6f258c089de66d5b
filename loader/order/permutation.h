/* A keyed shuffle of 0 .. length - 1 that needs no array: any entry costs O(1).
 * Its values are part of the order format, and never change. */
#ifndef STOKER_LOADER_ORDER_PERMUTATION_H
#define STOKER_LOADER_ORDER_PERMUTATION_H

#include <stdint.h>

typedef struct permutation {
    uint64_t length;
    uint64_t rows, columns; /* a grid just large enough for `length` */
    uint64_t key;
    int round_pairs;
} permutation;

permutation permutation_make(int64_t length, uint64_t key); /* length >= 1 */

/* Writes the entries at first, first + 1 and so on. */
void permutation_fill(const permutation *p, int64_t first, int64_t count, int64_t *out);

static inline int64_t permutation_at(const permutation *p, int64_t position)
{
    int64_t entry;
    permutation_fill(p, position, 1, &entry);
    return entry;
}

#endif
