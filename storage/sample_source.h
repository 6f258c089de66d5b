/* The file_source of a file that a sample names, or that lies in a shard. */
#ifndef STOKER_STORAGE_SAMPLE_SOURCE_H
#define STOKER_STORAGE_SAMPLE_SOURCE_H

#include "base/file_source.h"
#include "storage/sample_file.h"

/* So much of a video is fetched ahead, which for most short ones is all. */
#define VIDEO_HEAD_BYTES (4 * MIB)

/* A zeroed one is closed. It must not move while it is open. */
typedef struct sample_source {
    file_source base;
    open_object object;
    buffer path;
    const open_object *shard; /* in place of `object`, for a member that begins at `start` */
    int64_t start;
} sample_source;

/* Takes over a file that sample_file_open has opened, after a failure too. It closes what the
 * source had before, and leaves it with all of the file as its part. */
stoker_status sample_source_adopt(sample_source *s, sample_file *file, stoker_error *err);

/* The same for a member of a shard, which must stay open while the source is read. */
void sample_source_of_member(sample_source *s, const open_object *shard, int64_t start,
                             int64_t size);

void sample_source_free(sample_source *s);

#endif
