/* A folder under cache_dir that only this user can enter, although others may share cache_dir. */
#ifndef STOKER_BASE_SYSTEM_PRIVATE_FOLDER_H
#define STOKER_BASE_SYSTEM_PRIVATE_FOLDER_H

#include <limits.h>

/* Opens `parent`/`name`-UID, which is made if need be, and writes that to `path`. Returns -1 if it
 * cannot be made, or if it or a link in its place is someone else's. */
int private_folder_open(const char *parent, const char *name, char path[PATH_MAX]);

#endif
