/* From normalized text to ids: the pre-tokenizer's passes, the cache of words, and the model. */
#ifndef STOKER_TRANSFORMS_TEXT_WORDS_H
#define STOKER_TRANSFORMS_TEXT_WORDS_H

#include "transforms/text/models/model.h"
#include "transforms/text/splitters/pre_tokenizer.h"
#include "transforms/text/word_cache.h"

typedef struct words {
    pre_tokenizer pre;
    size_t cached_from; /* the passes from this one on run only for words that the cache lacks */
    word_cache cache;
    cuts whole; /* for a piece that goes to the cache as it is */
    model *model;
} words;

/* `w` starts zeroed and must not move. Close it after a failure too. */
stoker_status words_open(words *w, const node *root, stoker_error *err);
void words_close(words *w);

/* Appends ids, as the cache gives them. The text has its slack. */
stoker_status words_encode(words *w, piece given, numbers *ids, stoker_error *err);

#endif
