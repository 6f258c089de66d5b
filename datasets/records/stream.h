/* Shards of any format, read from start to end in lanes.
 *
 * A lane reads its shards as blocks, and gives each block's records in a shuffled order. Where a
 * block ends depends only on where it starts, so a position is that start and a count: resuming
 * reads one block again. While one block is given out the next is read, so that a pipe keeps
 * flowing. */
#ifndef STOKER_DATASETS_RECORDS_STREAM_H
#define STOKER_DATASETS_RECORDS_STREAM_H

#include "datasets/records/format.h"

typedef struct stream_options {
    bool on;
    int64_t shuffle_buffer; /* records in one block */
    int64_t shuffle_bytes;  /* in both */
} stream_options;

/* Rows for the table of a struct whose member `stream` is a stream_options. */
#define SHUFFLE_BUFFER_OPTION(settings)                                                            \
    {                                                                                              \
        "shuffle_buffer", OPTION_INT, offsetof(settings, stream.shuffle_buffer), "1000",           \
            "how many samples a stream's lane mixes at a time, under `shuffle`", .max = 1 << 24    \
    }
#define SHUFFLE_BYTES_OPTION(settings)                                                             \
    {                                                                                              \
        "shuffle_bytes", OPTION_BYTES, offsetof(settings, stream.shuffle_bytes), "512MiB",         \
            "the most memory for that in each lane; half holds the samples that come next"         \
    }

/* The callbacks of stoker_dataset. `files` must outlive the cursor. */
stoker_status stream_open_lane(const record_files *files, stream_options options,
                               const stoker_lane *which, void **cursor, stoker_error *err);
stoker_status stream_read(void *cursor, stoker_sample *sample, stoker_error *err);
size_t stream_tell(void *cursor, void *position);
void stream_close_lane(void *cursor);

/* Shows the stream's first records to the fields, and logs the format's warnings about them. */
stoker_status stream_probe(record_files *files, const stoker_hooks *hooks, stoker_error *err);

#endif
