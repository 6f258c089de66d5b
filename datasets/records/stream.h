/* Shards of any format, read from start to end in lanes.
 *
 * A lane reads its shards as blocks, and gives each block's records in a shuffled order. Where a
 * block ends depends only on where it starts, so a position is that start and a count: resuming
 * reads one block again. While one block is given out the next is read, so that a pipe keeps
 * flowing. */
#ifndef STOKER_DATASETS_RECORDS_STREAM_H
#define STOKER_DATASETS_RECORDS_STREAM_H

#include "datasets/records/format.h"

/* Rows for the table of a struct whose member `stream` is a stream_options. */
// clang-format off
#define SHUFFLE_OPTIONS(settings) \
    {"shuffle_buffer", OPTION_INT, offsetof(settings, stream.shuffle_buffer), "1000", \
     "how many samples a stream's lane mixes at a time, under `shuffle`; 16 of the `job_lanes` " \
     "share so many", .max = 1 << 24}, \
    {"shuffle_bytes", OPTION_BYTES, offsetof(settings, stream.shuffle_bytes), "512MiB", \
     "the most memory for that in each lane; half holds the samples that come next"}, \
    {"portions", OPTION_INT, offsetof(settings, stream.portions), NULL, \
     "cuts a stream's shards into this many consecutive portions, and reads one, with a " \
     "consecutive run of it in each lane. `stoker tokenize` sets it", .min = 1, .max = 1 << 20}, \
    {"portion", OPTION_INT, offsetof(settings, stream.portion), "0", \
     "which of the `portions` to read", .max = 1 << 20}
// clang-format on

/* Makes a stream of `out`, whose `user` must be `files`. Where the fields or `fails_early` ask for
 * it, tries the first records, and logs the format's warnings about them. */
stoker_status stream_open(record_files *files, const stoker_hooks *hooks, stoker_dataset *out,
                          stoker_error *err);

#endif
