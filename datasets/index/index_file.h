/* An index as bytes: a header, and then the sections and the warnings. In this machine's byte
 * order, since another's header would not match. */
#ifndef STOKER_DATASETS_INDEX_INDEX_FILE_H
#define STOKER_DATASETS_INDEX_INDEX_FILE_H

#include "datasets/index/index_cache.h"

/* Goes up whenever any dataset changes what it stores, or which samples it finds. */
enum { INDEX_VERSION = 2 };

typedef struct index_header {
    uint64_t checksum; /* XXH3 of all that follows it */
    uint64_t version;
    uint64_t identity;
    uint64_t sizes[INDEX_SECTIONS + 1];
} index_header;

/* Lays out what was built in memory that children share, freeing the builder's buffers as it goes.
 */
stoker_status index_assemble(index_builder *builder, uint64_t identity, dataset_index *out,
                             stoker_error *err);

/* False if the file is absent, damaged or another index. */
bool index_load(const char *path, uint64_t identity, dataset_index *out);

#endif
