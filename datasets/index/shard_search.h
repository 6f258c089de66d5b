/* Finding which of a dataset's files holds a sample. */
#ifndef STOKER_DATASETS_INDEX_SHARD_SEARCH_H
#define STOKER_DATASETS_INDEX_SHARD_SEARCH_H

#include <stddef.h>
#include <stdint.h>

/* `starts` rises from 0, with each shard's first index. Passes over empty shards. */
static inline size_t shard_search(const int64_t *starts, size_t count, int64_t index)
{
    size_t low = 0;
    for (; count > 1; count -= count / 2)
        low += starts[low + count / 2] <= index ? count / 2 : 0;
    return low;
}

#endif
