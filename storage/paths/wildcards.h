/* Finding the files that match a pattern. glibc's glob() has no **, sorts by locale, and frees
 * memory twice when an allocation fails. */
#ifndef STOKER_STORAGE_PATHS_WILDCARDS_H
#define STOKER_STORAGE_PATHS_WILDCARDS_H

#include "storage/paths/braces.h"

bool has_wildcards(const char *text);

/* Fills an empty list with the paths that match, in byte order. The first `literal` bytes of
 * `pattern` are a folder, taken as it is. Folders never match, and hidden names match only a
 * leading dot. ** stands for any number of folders, and follows no link. Free the list after a
 * failure too. */
stoker_status wildcards_expand(const char *pattern, size_t literal, text_list *out,
                               stoker_error *err);

/* For a store that lists whole paths: the same rules, for a pattern that passes the check. */
stoker_status wildcards_check(const char *pattern, stoker_error *err);
bool wildcards_match(const char *pattern, const char *path);

#endif
