/* A tokenizer's `pre_tokenizer`, as passes that each cut a piece or rewrite it. */
#ifndef STOKER_TRANSFORMS_TEXT_SPLITTERS_PRE_TOKENIZER_H
#define STOKER_TRANSFORMS_TEXT_SPLITTERS_PRE_TOKENIZER_H

#include "transforms/text/characters.h"
#include "transforms/text/splitters/pattern.h"

enum { MAX_PASSES = 32 };

typedef enum pass_type {
    PASS_SPLITTER,
    PASS_PATTERN,
    PASS_BEFORE_MARKS,
    PASS_UNJOINED,
    /* The rest rewrite. */
    PASS_PREFIX_SPACE,
    PASS_MARK_SPACES,
    PASS_SPELL_BYTES
} pass_type;

typedef enum prepend_scheme { PREPEND_ALWAYS, PREPEND_FIRST, PREPEND_NEVER } prepend_scheme;

typedef struct pass {
    pass_type type;
    splitter *split;
    pattern pattern;
    behavior how;
    bool invert;
    uint8_t mark[MAX_CHARACTER_SIZE];
    const bool *joins; /* as for split_unjoined */
    prepend_scheme prepend;

    cuts parts; /* its last result */
    buffer text;
} pass;

typedef struct pre_tokenizer {
    pass passes[MAX_PASSES + 1]; /* one more, for the model's own cuts */
    size_t count;
} pre_tokenizer;

/* `spec` may be NULL. Free it after a failure too. */
stoker_status pre_tokenizer_read(pre_tokenizer *p, const node *spec, stoker_error *err);
void pre_tokenizer_free(pre_tokenizer *p);

static inline bool pass_cuts(const pass *p)
{
    return p->type < PASS_PREFIX_SPACE;
}

/* Each takes a text that is not empty. The first fills `p->parts`. */
stoker_status pass_cut(pass *p, span text, stoker_error *err);
stoker_status pass_rewrite(pass *p, piece *changed, stoker_error *err);

#endif
