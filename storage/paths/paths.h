/* From a config's `path` to the files that it names. */
#ifndef STOKER_STORAGE_PATHS_PATHS_H
#define STOKER_STORAGE_PATHS_PATHS_H

#include <limits.h>

#include "base/config/value.h"
#include "storage/object.h"
#include "storage/paths/path_join.h"

enum { FILE_LIST_MAX = 1 << 20 };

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

/* For building a list. The first looks at the file, and fails unless it is a regular one. */
stoker_status file_list_add(file_list *list, const char *path, stoker_error *err);
stoker_status file_list_append(file_list *list, const char *path, const object_info *info,
                               stoker_error *err);

bool file_list_is_remote(const file_list *list); /* any of its files */
int64_t file_list_bytes(const file_list *list);

/* For one who is about to open each file in turn, and is at file `at`: asks in good time for so
 * many bytes at each end of the remote ones. */
void file_list_expect_ends(const file_list *list, size_t at, int64_t head, int64_t tail);
enum { FILES_AHEAD = 64 };

/* How many bytes all the names begin with. The list is not empty. */
size_t file_list_shared_start(const file_list *list);

/* For an identity: the hash so far, with one more text. NULL differs from "". */
uint64_t hash_text(uint64_t hash, const char *text);

/* A hash of `seed` and of the names and sizes, so that it survives moving or copying the data. */
uint64_t file_list_fingerprint(const file_list *list, uint64_t seed);

/* Tells of each file by the name and size that count there. */
void file_list_visit(const file_list *list,
                     void (*visit)(void *user, const char *name, int64_t size), void *user);

/* For a path that does not come from a config: a list of that one file. */
stoker_status file_list_of_one(const char *path, file_list *out, stoker_error *err);

/* As value_path, but a path with a store's prefix is absolute too. */
char *path_resolve(const value *v);

/* Refuses a URL, for what stoker writes or reads only on this machine. */
stoker_status path_check_local(const char *path, stoker_error *err);

#define KNOWN_SCHEMES "stoker reads URLs that begin with s3://, gs://, hf://, https:// or http://"

/* The real path of the folder that a config's text names, or an error located at `v`. A remote one
 * is taken on trust, since only a listing could tell. */
stoker_status folder_resolve(const value *v, char real[PATH_MAX], stoker_error *err);

#endif
