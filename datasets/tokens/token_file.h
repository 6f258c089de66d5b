/* One file of tokens: headerless (nanoGPT), llm.c, a 1-D .npy, or a Megatron .bin with its .idx. */
#ifndef STOKER_DATASETS_TOKENS_TOKEN_FILE_H
#define STOKER_DATASETS_TOKENS_TOKEN_FILE_H

#include "base/sizes.h"
#include "datasets/arrays/array_view.h"
#include "datasets/records/index/text_set.h"
#include "datasets/tokens/document_table.h"

typedef struct token_file {
    mapped_file data;
    array_view tokens;
    int64_t document_count;
    const int64_t *document_ends; /* in the dataset's index, if `eos` found them; else NULL */
    /* For Megatron; otherwise zeroed. */
    mapped_file index_file;
    megatron_index index;
    document_table documents;
} token_file;

/* What the config says of the tokens; 0 where it is silent. */
typedef struct token_claims {
    stoker_dtype dtype;
    int64_t vocab_size;
} token_claims;

/* For each file of the list, the other one of its Megatron pair, or one with no path. Free
 * `partners` after a failure too. */
stoker_status token_partners_find(const file_list *list, file_list *partners, stoker_error *err);

/* Starts fetching what opening it will read, or with `documents` its whole index. */
void token_file_expect(const data_file *file, const data_file *partner, bool documents);

/* `out` arrives zeroed; close it after a failure too. Errors name
 * the file. `doubt` is left empty, or is a warning that lacks only the file's name. */
stoker_status token_file_open(token_file *out, const data_file *file, const data_file *partner,
                              token_claims claims, short_text *doubt, stoker_error *err);
void token_file_close(token_file *t);

/* Adds the paths of the list's .bin files, without that ending. False when memory runs out. */
bool token_stems_of_bins(const file_list *list, text_set *stems);
/* Whether it is the .idx beside one of those. */
bool token_file_is_index_of(const data_file *file, const text_set *stems);

#endif
