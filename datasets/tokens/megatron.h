/* The .idx file that lists the sequences and documents of a Megatron .bin file. */
#ifndef STOKER_DATASETS_TOKENS_MEGATRON_H
#define STOKER_DATASETS_TOKENS_MEGATRON_H

#include "storage/mapped_file.h"

typedef struct megatron_index {
    stoker_dtype dtype;
    int64_t sequence_count;
    int64_t document_count;
    int64_t token_count;
    int size_bits;                  /* a token has 2 to this power bytes */
    const uint8_t *lengths;         /* int32 a sequence, in tokens */
    const uint8_t *offsets;         /* int64 a sequence, in bytes */
    const uint8_t *document_starts; /* int64 a document and one more, in sequences */
    int64_t first_document;         /* the one that `document_starts` begins with */
} megatron_index;

typedef struct token_run {
    int64_t first;
    int64_t count;
} token_run;

/* Reads only the header and the last sequence's entry. `out` points into `bytes`, which are read as
 * by mapped_file_copy. */
stoker_status megatron_parse(const mapped_file *file, span bytes, megatron_index *out,
                             stoker_error *err);

/* Copies the entries of the documents from `first` up to `end` in the same way. `out` points into
 * `memory`, and serves for those documents. */
stoker_status megatron_excerpt(const mapped_file *file, const megatron_index *index, int64_t first,
                               int64_t end, buffer *memory, megatron_index *out, stoker_error *err);

/* Where a document lies in the .bin file; checks its entries, which parsing did not. */
stoker_status megatron_document(const megatron_index *index, int64_t document, token_run *out,
                                stoker_error *err);

/* Asks the processor for a document's entries, guessing that it is the sequence of its number. */
void megatron_prefetch(const megatron_index *index, int64_t document);

#endif
