/* The shards that a dataset's `path` and `pipe` name: files, or commands that write them. */
#ifndef STOKER_STORAGE_PATHS_SHARD_LIST_H
#define STOKER_STORAGE_PATHS_SHARD_LIST_H

#include "storage/streams/byte_stream.h"

typedef struct shard_list {
    size_t count;
    file_list files; /* empty if commands or their URLs name the shards */
    buffer commands; /* empty unless they are piped */
    buffer words;
    uint64_t fingerprint;
} shard_list;

/* `path` is what file_list_resolve takes, or one or more "pipe:" commands, in one word of which
 * braces are expanded. `pipe`, unless NULL, is a command in which each "{}" becomes a file of
 * `path`, or one of its URLs. A command is split into words first, with a shell's quotes and
 * backslashes, so a name never adds a word. Free the list after a failure too. */
stoker_status shard_list_resolve(const value *path, const value *pipe, shard_list *out,
                                 stoker_error *err);
/* The same where only files will do. */
stoker_status shard_list_of_files(const value *path, shard_list *out, stoker_error *err);
void shard_list_free(shard_list *list);

static inline bool shard_list_is_piped(const shard_list *list)
{
    return list->commands.size > 0;
}

/* A path, or "pipe:" and the command. */
const char *shard_name(const shard_list *list, size_t shard);
stoker_status shard_open(const shard_list *list, size_t shard, byte_stream *bytes,
                         stoker_error *err);

#endif
