/* A file that a dataset has opened and left unread, because the sample is only a part of it. */
#ifndef STOKER_BASE_FILE_SOURCE_H
#define STOKER_BASE_FILE_SOURCE_H

#include "base/buffer.h"

/* So much of a remote one is fetched ahead, and a smaller file is best read whole. */
enum { SOURCE_HEAD_BYTES = 256 << 10 };

/* The dataset owns it, and it lasts until the dataset fills its next sample. */
typedef struct file_source {
    /* Reads all `size` bytes, which must lie within the file. A failure may be the store's, or an
     * interruption, so pass its status on as it is. */
    stoker_status (*read)(struct file_source *self, int64_t offset, void *data, size_t size,
                          stoker_error *err);
    /* Says that reads will go on in order up to about `end`, so that a store fetches ahead. */
    void (*will_stream)(struct file_source *self, int64_t end);
    const uint8_t *bytes; /* if it lies in memory; else NULL */
    int64_t size;
    uint64_t stamp; /* differs for other files and other versions; 0 if nothing may be remembered */

    /* The sample's part, in seconds. The duration is infinite for all the rest. */
    double offset, duration;
} file_source;

/* All of a file that lies in memory. */
file_source source_of_bytes(span bytes);

#endif
