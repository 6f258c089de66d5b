/* A tokenizer's `added_tokens`, which are found in the text before it is cut into words. */
#ifndef STOKER_TRANSFORMS_TEXT_ADDED_TOKENS_H
#define STOKER_TRANSFORMS_TEXT_ADDED_TOKENS_H

#include "transforms/text/models/model.h"
#include "transforms/text/normalizers/normalizer.h"

/* Those to look for in the text as it comes, or those to look for once it is normalized. */
typedef struct token_search {
    trie texts; /* to the token's number in the list */
    bool first_bytes[256];
    int first_byte_count;
    uint8_t first_byte; /* if they all have the same */
} token_search;

typedef struct added_tokens {
    buffer list;
    trie contents; /* to the number of the last token that is written so */
    token_search searches[2];
    uint32_t id_limit; /* above their ids and the model's */
} added_tokens;

/* `spec` may be NULL. Free them after a failure too. */
stoker_status added_tokens_read(added_tokens *a, const node *spec, const model *m, normalizer *n,
                                stoker_error *err);
void added_tokens_free(added_tokens *a);

uint32_t added_tokens_id(const added_tokens *a, span content); /* or NO_ID */

typedef struct token_scan {
    span text;
    bool is_normalized;
    size_t done, searched; /* start at 0 */
} token_scan;

/* Gives the text up to the next token, and its id; or the rest of the text, and NO_ID. */
uint32_t added_tokens_next(const added_tokens *a, token_scan *scan, span *before);

#endif
