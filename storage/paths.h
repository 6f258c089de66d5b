/* From a config's `path` to the files that it names. */
#ifndef STOKER_STORAGE_PATHS_H
#define STOKER_STORAGE_PATHS_H

#include "base/value.h"

enum { FILE_LIST_MAX = 1 << 20 };

/* A regular file, as it was when it was listed. */
typedef struct data_file {
    char *path;       /* absolute */
    const char *name; /* the end of `path`: below the deepest folder that holds the whole list */
    int64_t size;
    int64_t mtime; /* nanoseconds */
} data_file;

typedef struct file_list {
    data_file *files;
    size_t count;
    size_t capacity;
} file_list;

/* `v` is a path, or a list of them. Each may hold braces (braces.h) and wildcards (wildcards.h),
 * but a file that has that very name wins. Gives at least one file, or an error located at `v` and
 * nothing to free. */
stoker_status file_list_resolve(const value *v, file_list *out, stoker_error *err);

/* The same, but a name that is no file stands for the one with `ending` after it, if there is one.
 */
stoker_status file_list_resolve_stems(const value *v, const char *ending, file_list *out,
                                      stoker_error *err);

void file_list_free(file_list *list);

/* A hash of `seed` and of the names and sizes, so that it survives moving or copying the data. */
uint64_t file_list_fingerprint(const file_list *list, uint64_t seed);

/* Fails, naming the file, if it is gone or its size or time differ from those listed. Looks at `fd`
 * unless that is -1, and otherwise at the path. */
stoker_status data_file_check(const data_file *file, int fd, stoker_error *err);

/* Opens it for reading and makes that check. Never blocks, whatever has taken its place. */
stoker_status data_file_open(const data_file *file, int *fd, stoker_error *err);

/* For a path that does not come from a config: a list of that one file. */
stoker_status file_list_of_one(const char *path, file_list *out, stoker_error *err);

#endif
