/* Copying tokens from one integer type to another, and numbering them. */
#ifndef STOKER_DATASETS_TOKENS_TOKEN_COPY_H
#define STOKER_DATASETS_TOKENS_TOKEN_COPY_H

#include "base/system/prefetcher.h"
#include "datasets/arrays/array_view.h"

typedef struct token_transfer {
    int64_t first, count;
    void *entries;
    int64_t follower_count; /* up to `count`: the tokens from `first` + 1 go to `followers` too */
    void *followers;
    prefetcher *ahead; /* optional: it is moved on by as much as is read */
    int64_t skipped;   /* for messages: the file's tokens before those of the view */
    /* The followers may bypass the cache. That halves the room that batches take in it, and both
     * ways to memory work at once. Call token_copy_settle before another thread is to see them. */
    bool may_stream;
} token_transfer;

/* Writes the tokens as `dtype`. One that does not fit is an error. */
stoker_status token_copy(const array_view *tokens, stoker_dtype dtype, const token_transfer *t,
                         stoker_error *err);

void token_copy_settle(void);

/* Writes `count` times `segment`, and the positions 0, 1, 2 and so on. */
void token_number(int32_t *restrict segments, int32_t segment, int32_t *restrict positions,
                  int64_t count);

#endif
