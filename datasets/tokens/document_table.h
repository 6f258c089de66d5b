/* The documents of a Megatron index, for a process that may not touch its mapping.
 * Entries are copied a block at a time when first asked for, and kept as 8 bytes a document. */
#ifndef STOKER_DATASETS_TOKENS_DOCUMENT_TABLE_H
#define STOKER_DATASETS_TOKENS_DOCUMENT_TABLE_H

#include "datasets/tokens/megatron.h"

typedef struct document_table {
    uint64_t *entries; /* NULL until the first use; its owner frees it */
} document_table;

/* As megatron_document. Look at `file` afterwards: what was copied is good only if it is unchanged.
 */
stoker_status document_table_find(document_table *table, const mapped_file *file,
                                  const megatron_index *index, int64_t document, token_run *out,
                                  stoker_error *err);

static inline void document_table_prefetch(const document_table *table, int64_t document)
{
    if (table->entries)
        __builtin_prefetch(&table->entries[document]);
}

#endif
