/* Giving a file new content, so that a crash leaves the old or the new. Errors name the file. */
#ifndef STOKER_BASE_SYSTEM_REPLACE_H
#define STOKER_BASE_SYSTEM_REPLACE_H

#include "stoker.h"

/* For a file that the user names. Symbolic links are followed, and the file keeps its mode, its
 * access list and, if we may give it one, its owner. A FIFO, a device or a descriptor's name such
 * as /dev/stdout cannot be replaced, so is written to; a FIFO waits for its reader or a signal. */
stoker_status file_replace(const char *path, const void *data, size_t size, stoker_error *err);

/* For a file of our own: whatever has that name gives way. */
stoker_status file_publish(const char *path, const void *data, size_t size, stoker_error *err);

#endif
