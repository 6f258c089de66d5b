/* A tokenizer's model, which turns one word into ids. */
#ifndef STOKER_TRANSFORMS_TEXT_MODELS_MODEL_H
#define STOKER_TRANSFORMS_TEXT_MODELS_MODEL_H

#include "transforms/text/numbers.h"
#include "transforms/text/trie.h"

typedef struct model_type model_type;

/* The first member of each type's own struct. */
typedef struct model {
    const model_type *type;
    trie vocabulary;
    uint32_t size;                /* how many tokens it has */
    uint32_t id_limit;            /* above all their ids */
    uint32_t unknown;             /* or NO_ID */
    uint32_t fallback_bytes[256]; /* the ids of <0x00> and so on, or NO_ID */
} model;

struct model_type {
    const char *name;
    size_t size;
    /* The vocabulary is there already. Texts of the file outlive the call only if copied. */
    stoker_status (*open)(model *m, const node *spec, stoker_error *err);
    /* Appends the ids of a word, which is not empty. */
    stoker_status (*encode)(model *m, span word, numbers *ids, stoker_error *err);
    void (*close)(model *m); /* optional; runs after a failed `open` too */
    /* Optional, and faster: `encode` for each word. Sets all bounds but the first. */
    stoker_status (*encode_group)(model *m, word_group *group, numbers *ids, stoker_error *err);
};

extern const model_type bpe_type, unigram_type, wordpiece_type, word_level_type;

/* Close it after a failure too. */
stoker_status model_open(model **out, const node *spec, stoker_error *err);
void model_close(model *m); /* NULL is fine */

/* Reads `unk_token`. One that the vocabulary lacks is an error only once it is needed. */
stoker_status model_read_unknown(model *m, const node *spec, stoker_error *err);

/* Appends the unknown token in place of `text`. */
stoker_status model_add_unknown(const model *m, span text, numbers *ids, stoker_error *err);

/* Whether each byte of the text has a token such as <0x41>; and appending those. */
bool model_has_bytes(const model *m, span text);
stoker_status model_add_bytes(const model *m, span text, numbers *ids, stoker_error *err);

/* ---- Shortcuts that only some BPE models allow ---- */

/* If true, the model from now on takes words as plain bytes, and not in byte-level spelling. */
bool bpe_take_plain_bytes(model *m);

/* NULL, or a table of whether any merge joins the bytes a and b, at 256 * a + b. Between characters
 * that none joins, a word may be cut with no change to its ids. */
const bool *bpe_joins(const model *m);

#endif
