/* Exact reads and writes, over a descriptor or a caller's callbacks.
 *
 * Each goes on after partial transfers and EINTR, and takes any size. EAGAIN is an error, and so is
 * an early end, whose message gives the bytes still expected. Callers add the file's name. */
#ifndef STOKER_BASE_SYSTEM_IO_H
#define STOKER_BASE_SYSTEM_IO_H

#include "base/buffer.h"

stoker_status read_exact(stoker_read_fn read, void *user, void *data, size_t size,
                         stoker_error *err);
stoker_status write_exact(stoker_write_fn write, void *user, const void *data, size_t size,
                          stoker_error *err);
/* Appends all that is left, and a terminator after `size`. More than `limit` bytes is an error. */
stoker_status read_to_end(stoker_read_fn read, void *user, size_t limit, buffer *out,
                          stoker_error *err);

stoker_status fd_read_exact(int fd, void *data, size_t size, stoker_error *err);
stoker_status fd_read_exact_at(int fd, void *data, size_t size, int64_t offset, stoker_error *err);
/* A pipe with no reader, or the limit on file sizes, is an error and raises no signal. */
stoker_status fd_write_exact(int fd, const void *data, size_t size, stoker_error *err);

/* Moves a new descriptor above 2, so that a host with stdout closed never prints into it. Passes -1
 * through, and on failure closes `fd` and returns -1. */
int fd_above_stdio(int fd);
/* Closes `*fd` unless it is -1, sets it to -1, and keeps errno. */
void fd_close(int *fd);

/* Names the file in its errors. */
stoker_status file_read_all(const char *path, size_t limit, buffer *out, stoker_error *err);

#endif
