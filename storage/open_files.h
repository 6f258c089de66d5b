/* The descriptors that datasets keep open between samples. All the sources of a loader share one
 * set, so their number is bounded for each process. */
#ifndef STOKER_STORAGE_OPEN_FILES_H
#define STOKER_STORAGE_OPEN_FILES_H

#include <sys/types.h>

#include "storage/object.h"

enum { OPEN_FILES_EACH = 8, OPEN_FILES_MAX = 32 };

/* Zero it, and call open_files_share for each dataset that uses it. For one thread. */
typedef struct open_files {
    const data_file *files[OPEN_FILES_MAX];
    open_object objects[OPEN_FILES_MAX];
    int count, capacity, oldest;
    pid_t opened_by;
} open_files;

void open_files_share(open_files *set);

/* As object_open_listed, but the set keeps the object, which is good until the next call. */
stoker_status open_files_find(open_files *set, const data_file *file, const open_object **out,
                              stoker_error *err);

/* Before any of its files is freed. The set can be used again. */
void open_files_close_all(open_files *set);

#endif
