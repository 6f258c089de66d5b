#include "datasets/tokens/document_table.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"

/* A block's entries fill one page. An entry is 0 until it is copied, and then has its run's first
 * token above the lowest COUNT_BITS, and one more than its count within them. */
enum { BLOCK = 512, COUNT_BITS = 24, COUNT_MASK = (1 << COUNT_BITS) - 1 };

/* For a document that is damaged or too large for an entry, and so is copied each time. */
#define NOT_KEPT UINT64_MAX

static uint64_t entry_of(const megatron_index *excerpt, int64_t document)
{
    token_run run;
    if (megatron_document(excerpt, document, &run, NULL) != STOKER_OK ||
        run.count + 1 >= COUNT_MASK || run.first >> (64 - COUNT_BITS) != 0)
        return NOT_KEPT;
    return (uint64_t)run.first << COUNT_BITS | (uint64_t)(run.count + 1);
}

static stoker_status copy_block(document_table *table, const mapped_file *file,
                                const megatron_index *index, int64_t first, stoker_error *err)
{
    int64_t end = min_i64(first + BLOCK, index->document_count);
    megatron_index excerpt;
    buffer memory = {0};
    stoker_status status = megatron_excerpt(file, index, first, end, &memory, &excerpt, err);
    for (int64_t document = first; status == STOKER_OK && document < end; document++)
        table->entries[document] = entry_of(&excerpt, document);
    buffer_free(&memory);
    return status;
}

static stoker_status copy_one(const mapped_file *file, const megatron_index *index,
                              int64_t document, token_run *out, stoker_error *err)
{
    megatron_index excerpt;
    buffer memory = {0};
    stoker_status status =
        megatron_excerpt(file, index, document, document + 1, &memory, &excerpt, err);
    if (status == STOKER_OK)
        status = megatron_document(&excerpt, document, out, err);
    buffer_free(&memory);
    return status;
}

stoker_status document_table_find(document_table *table, const mapped_file *file,
                                  const megatron_index *index, int64_t document, token_run *out,
                                  stoker_error *err)
{
    if (!table->entries &&
        !(table->entries = calloc((size_t)index->document_count, sizeof *table->entries)))
        return FAIL_MEMORY(err);
    if (!table->entries[document])
        TRY(copy_block(table, file, index, document - document % BLOCK, err));
    uint64_t entry = table->entries[document];
    if (entry == NOT_KEPT)
        return copy_one(file, index, document, out, err);
    *out = (token_run){(int64_t)(entry >> COUNT_BITS), (int64_t)(entry & COUNT_MASK) - 1};
    return STOKER_OK;
}
