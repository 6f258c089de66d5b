/* Tar shards read from start to end, in lanes.
 *
 * A lane cuts its shards into chunks, and gives each chunk's samples in a shuffled order. Where a
 * chunk ends depends only on where it starts, so a position is that start and a count: resuming
 * reads one chunk again. While one chunk is given out the next is read, so that a pipe keeps
 * flowing. */
#ifndef STOKER_DATASETS_RECORDS_STREAM_H
#define STOKER_DATASETS_RECORDS_STREAM_H

#include "datasets/records/shard_list.h"
#include "datasets/tar/tar_fields.h"

typedef struct tar_stream {
    const shard_list *shards;
    const tar_fields *fields;
    int64_t shuffle_samples; /* in one chunk */
    int64_t shuffle_bytes;   /* in both */
} tar_stream;

/* The callbacks of stoker_dataset. `stream` must outlive the cursor. */
stoker_status tar_lane_open(const tar_stream *stream, const stoker_lane *which, void **cursor,
                            stoker_error *err);
stoker_status tar_lane_read(void *cursor, stoker_sample *sample, stoker_error *err);
size_t tar_lane_tell(void *cursor, void *position);
void tar_lane_close(void *cursor);

/* Shows the stream's first samples to `fields`. */
stoker_status tar_stream_probe(const tar_stream *stream, tar_fields *fields, stoker_error *err);

#endif
