/* From URLs with braces and wildcards to the files that they name, in few round trips. */
#ifndef STOKER_STORAGE_PATHS_REMOTE_FILES_H
#define STOKER_STORAGE_PATHS_REMOTE_FILES_H

#include "storage/paths/paths.h"

/* Appends the files of `count` items of the list `v`, from `first` on. Errors are located. */
stoker_status remote_files_add(file_list *list, const value *v, size_t first, size_t count,
                               const char *ending, stoker_error *err);

#endif
