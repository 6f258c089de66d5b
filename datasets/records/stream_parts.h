/* What a stream deals to its lanes: whole shards, or for job-wide lanes also runs of the lines of
 * large JSON Lines files. Where these are cut is part of the order format. */
#ifndef STOKER_DATASETS_RECORDS_STREAM_PARTS_H
#define STOKER_DATASETS_RECORDS_STREAM_PARTS_H

#include "datasets/records/format.h"

/* Sets the files' `parts`. Free them after a failure too. */
stoker_status stream_parts_cut(record_files *files, stoker_error *err);
void stream_parts_free(record_files *files);

static inline size_t stream_part_count(const record_files *files)
{
    return files->parts.size / sizeof(shard_part);
}

/* Each starts fetching what is remote: the start of a part, or the files that a record names. */
void stream_expect_part(const record_files *files, const shard_part *part);
void stream_expect_named_files(const record_files *files, const record *r);

#endif
