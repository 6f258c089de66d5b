/* Remembers the ids of words. Most of a text is words that were met before, so this is where most
 * of the time goes. It grows up to a limit, and each process fills its own. */
#ifndef STOKER_TRANSFORMS_TEXT_WORD_CACHE_H
#define STOKER_TRANSFORMS_TEXT_WORD_CACHE_H

#include "transforms/text/numbers.h"

/* Appends the ids of words that the cache lacks, and sets all bounds but the first. */
typedef stoker_status word_encoder(void *user, word_group *group, numbers *ids, stoker_error *err);

typedef struct word_cache {
    word_encoder *encode;
    void *user;
    struct word_pair *table;
    int bits;        /* of a place in it */
    size_t used;     /* entries */
    uint32_t *spill; /* what does not fit an entry: long words, and long runs of ids */
    size_t spill_used;
    numbers fresh; /* from `encode` */
} word_cache;

/* The cache leaves notes of its own in the other bits of the ids that it gives. */
enum { CACHED_ID_MASK = 0xffffff };

/* It starts with room for the words that a vocabulary of so many tokens will soon meet. */
stoker_status word_cache_open(word_cache *c, size_t tokens, word_encoder *encode, void *user,
                              stoker_error *err);
void word_cache_close(word_cache *c);

/* Appends the ids of all the words of a text, which has its slack. */
stoker_status word_cache_encode(word_cache *c, span text, const cuts *words, numbers *ids,
                                stoker_error *err);

#endif
