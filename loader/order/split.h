/* A train and validation split that needs no array. The samples are cut into as many even runs as
 * are held out, and the key picks one from each run. So both parts keep the dataset's order, and
 * cover all of it evenly. With folds, each run has one sample for each, and the key picks which
 * goes to the first. The values are part of the order format. */
#ifndef STOKER_LOADER_ORDER_SPLIT_H
#define STOKER_LOADER_ORDER_SPLIT_H

#include "base/config/options.h"

enum { SPLIT_TRAIN, SPLIT_VALIDATION };

/* Zeroed, it is no split. */
typedef struct split {
    uint64_t key;
    int64_t samples, held_out;
    int64_t part;
    int64_t folds, fold; /* or 0 */
} split;

extern const option split_table[];

/* Reads the option `split`, if `v` is not NULL, and cuts `*samples` down to the part's. Neither
 * part is empty. */
stoker_status split_read(const value *v, int64_t *samples, split *out, stoker_error *err);

/* What a fingerprint adds for the fold; 0 without folds. */
static inline uint64_t split_fold_print(const split *s)
{
    return (uint64_t)(s->folds << 32 | s->fold);
}

/* The part's sample number `k`; they rise. */
int64_t split_sample(const split *s, int64_t k);

#endif
