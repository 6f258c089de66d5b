/* An open `tokens` dataset, for the files that read its windows and its documents. */
#ifndef STOKER_DATASETS_TOKENS_TOKEN_SET_H
#define STOKER_DATASETS_TOKENS_TOKEN_SET_H

#include "base/error.h"
#include "datasets/dataset_type.h"
#include "datasets/index/index_cache.h"
#include "datasets/index/shard_search.h"
#include "datasets/tokens/token_copy.h"
#include "datasets/tokens/token_file.h"
#include "datasets/tokens/token_search.h"

typedef struct tokens_options {
    const char *type;
    const value *path;
    const char *index;
    int64_t seq_len, vocab_size, ignore;
    int64_t eos; /* negative for none */
    bool documents;
    stoker_dtype dtype, output_dtype;
} tokens_options;

typedef struct tokens {
    tokens_options options;
    file_list list, partners;
    token_file *files;
    int64_t *starts;
    size_t count;
    int64_t length;
    dataset_index eos_index;
    bool any_unbacked, is_remote;
    open_files own_files, *open_files; /* for remote ones: the first, or a mix's; else NULL */
    int64_t trust;
    stoker_field fields[2];
    /* Under NO_TRUST. */
    buffer copies;              /* of the tokens in hand */
    stoker_error sizes_failure; /* which `size` cannot tell of */
} tokens;

/* A window or document within its file. */
typedef struct token_sample {
    token_file *file;
    int64_t number;
} token_sample;

static inline token_sample locate(const tokens *t, int64_t index)
{
    size_t shard = shard_search(t->starts, t->count, index);
    return (token_sample){&t->files[shard], index - t->starts[shard]};
}

static inline int64_t tokens_in_run(const token_transfer *run)
{
    return max_i64(run->count, run->follower_count + (run->follower_count > 0));
}

/* The bytes of the file that a transfer reads. */
static inline span bytes_of_run(const token_file *file, const token_transfer *run)
{
    size_t size = stoker_dtype_size(file->tokens.dtype);
    return (span){file->tokens.data + run->first * size, tokens_in_run(run) * size};
}

/* Converts from the mapping; or from `copy`, which holds bytes_of_run, unless that is NULL.
 * It may change `run`: copying that would wait for all the stores of the last one to finish. */
static inline stoker_status convert_run(const tokens *t, const token_file *file,
                                        token_transfer *run, const uint8_t *copy, stoker_error *err)
{
    const array_view *from = &file->tokens;
    array_view copied;
    if (copy) {
        copied = (array_view){from->dtype, .swapped = from->swapped, .data = copy};
        from = &copied;
        run->skipped = run->first;
        run->first = 0;
    }
    stoker_status status = token_copy(from, t->options.output_dtype, run, err);
    if (status == STOKER_OK && t->options.vocab_size)
        status = token_check_vocabulary(from, run->first, run->first + tokens_in_run(run),
                                        t->options.vocab_size, run->skipped, err);
    return error_name(status, file->data.file->path, err);
}

/* Gives each file the documents that `eos` ends. */
stoker_status eos_index_open(tokens *t, const dataset_context *context, stoker_error *err);

/* token_documents.c: the callbacks that read documents, and what else they offer. */
void token_documents_serve(stoker_dataset *out);
dataset_extras token_documents_extras(const tokens *t);
/* What some documents of one file span; empty if that cannot be told. */
span token_documents_bytes(const tokens *t, token_sample first, int64_t count);

#endif
