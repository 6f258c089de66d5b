/* Looking for tokens among many. */
#ifndef STOKER_DATASETS_TOKENS_TOKEN_SEARCH_H
#define STOKER_DATASETS_TOKENS_TOKEN_SEARCH_H

#include "datasets/arrays/array_view.h"

/* The position of the first `token` from `first` on; or `end`. The view must be safe to touch. */
int64_t token_find(const array_view *tokens, int64_t first, int64_t end, int64_t token);

/* Fails unless those tokens lie from 0 up to `vocab_size`. The message counts `skipped` more
 * tokens before the view's. */
stoker_status token_check_vocabulary(const array_view *tokens, int64_t first, int64_t end,
                                     int64_t vocab_size, int64_t skipped, stoker_error *err);

#endif
