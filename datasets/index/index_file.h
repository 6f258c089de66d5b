/* An index's files under cache_dir, which are local by nature: the index and its lock.
 *
 * The index is a header, and then the sections and the warnings. It is in this machine's byte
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

void index_builder_free(index_builder *builder);

/* Reads one that lies within an object; STOKER_END if it is damaged. Close it in any case. */
stoker_status index_read(const open_object *object, int64_t offset, size_t size, dataset_index *out,
                         stoker_error *err);

/* False if the file is absent, damaged or another index. */
bool index_load(const char *path, uint64_t identity, dataset_index *out);

typedef struct index_lock {
    char path[PATH_MAX + sizeof ".lock"];
    int fd; /* -1 if it is not held */
    int64_t next_heartbeat;
} index_lock;

/* Takes the lock if it is free. Otherwise waits for its holder and takes nothing: those who waited
 * go on side by side, whether to check what the holder left or to do what it could not. */
stoker_status index_lock_take(const char *index_path, const stoker_hooks *hooks, index_lock *out,
                              stoker_error *err);
void index_lock_touch(index_lock *lock); /* call it often while building */
void index_lock_release(const index_lock *lock);

#endif
