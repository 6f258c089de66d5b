/* The window that is fetched ahead of a stream. The other hints are in service.h. */
#ifndef STOKER_STORAGE_REMOTE_HINTS_H
#define STOKER_STORAGE_REMOTE_HINTS_H

#include "storage/disk_cache/cache_file.h"

/* A zeroed one belongs to an object that is no stream, and asks for nothing. */
typedef struct stream_window {
    int64_t limit;  /* where the stream ends */
    int64_t passed; /* read or skipped */
    byte_range asked;
} stream_window;

void window_set_limit(stream_window *w, int64_t limit);
void window_move(stream_window *w, const char *path, const object_identity *identity,
                 int64_t offset);
void window_close(stream_window *w, const object_identity *identity);

#endif
