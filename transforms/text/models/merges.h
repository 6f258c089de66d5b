/* The merges of a BPE model, and applying them to a run of ids. */
#ifndef STOKER_TRANSFORMS_TEXT_MODELS_MERGES_H
#define STOKER_TRANSFORMS_TEXT_MODELS_MERGES_H

#include "transforms/text/models/merge_table.h"
#include "transforms/text/numbers.h"

typedef struct merges {
    merge_table table;
    buffer links, queue; /* for long words */
} merges;

void merges_free(merges *m);

/* Merges the ids of each word, always the leftmost pair of the lowest rank, and moves the bounds.
 * The last word's ids end the list. */
stoker_status merges_apply(merges *m, word_group *group, numbers *ids, stoker_error *err);

#endif
