/* A tokenizer's `normalizer`, as a list of changes to the text. */
#ifndef STOKER_TRANSFORMS_TEXT_NORMALIZERS_NORMALIZER_H
#define STOKER_TRANSFORMS_TEXT_NORMALIZERS_NORMALIZER_H

#include "transforms/text/normalizers/change.h"

enum { MAX_CHANGES = 32 };

/* A zeroed one changes nothing. */
typedef struct normalizer {
    change changes[MAX_CHANGES];
    size_t count;
    buffer texts[2]; /* written in turn */

    /* Where no change looks past a character of ASCII, one table does all of them for it. */
    size_t fused_count; /* how many changes it stands for */
    change fused;
    buffer joined;
} normalizer;

/* `spec` may be NULL. Free it after a failure too. */
stoker_status normalizer_read(normalizer *n, const node *spec, stoker_error *err);
void normalizer_free(normalizer *n);

/* The new text lasts until the next call. */
stoker_status normalizer_run(normalizer *n, piece *changed, stoker_error *err);

#endif
