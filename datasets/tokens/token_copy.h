/* Copying tokens from one integer type to another, and numbering them. */
#ifndef STOKER_DATASETS_TOKENS_TOKEN_COPY_H
#define STOKER_DATASETS_TOKENS_TOKEN_COPY_H

#include "datasets/arrays/array_view.h"

typedef struct token_transfer {
    int64_t first, count;
    void *entries;
    int64_t follower_count; /* up to `count`: the tokens from `first` + 1 go to `followers` too */
    void *followers;
    const uint8_t *next; /* what will be copied next, to fetch meanwhile; optional */
    int64_t skipped;     /* for messages: the file's tokens before those of the view */
} token_transfer;

/* Writes the tokens as `dtype`. One that does not fit is an error. */
stoker_status token_copy(const array_view *tokens, stoker_dtype dtype, const token_transfer *t,
                         stoker_error *err);

/* Writes `count` times `segment`, and the positions 0, 1, 2 and so on. */
void token_number(int32_t *restrict segments, int32_t segment, int32_t *restrict positions,
                  int64_t count);

#endif
