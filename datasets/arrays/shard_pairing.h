/* Lining up the shards of fields that lie in separate files, where row i of each is one sample. */
#ifndef STOKER_DATASETS_ARRAYS_SHARD_PAIRING_H
#define STOKER_DATASETS_ARRAYS_SHARD_PAIRING_H

#include "storage/paths/paths.h"

typedef struct field_shards {
    const value *path; /* as written; its key is the field's name */
    file_list *files;  /* what it resolved to */
} field_shards;

/* Shards belong together if the parts of their names that vary are the same, but for leading zeros.
 * Where a glob has put such shards in different orders, the later field takes the earlier one's.
 * Any other order that the names speak against is kept, with a warning. */
stoker_status shards_pair(const field_shards *fields, size_t count, const stoker_hooks *hooks,
                          stoker_error *err);

#endif
