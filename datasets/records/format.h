/* A format: how records lie in a file. It reads a shard into blocks, with a typed value for each
 * field and nothing of the other columns. Indexes, streams, classes and samples are made from those
 * blocks, in the same way for every format. */
#ifndef STOKER_DATASETS_RECORDS_FORMAT_H
#define STOKER_DATASETS_RECORDS_FORMAT_H

#include <limits.h>

#include "datasets/index/index_cache.h"
#include "datasets/records/block.h"
#include "storage/paths/shard_list.h"

typedef struct format_input format_input;

typedef struct record_format {
    size_t reader_size; /* the layer makes a zeroed reader for each shard */
    /* Whether the shard is in this format. The first format of a list needs none. */
    stoker_status (*recognises)(format_input *in, bool *yes, stoker_error *err);
    /* `offset` is 0, or what this format once gave to block_end. */
    stoker_status (*open)(void *reader, format_input *in, int64_t offset, stoker_error *err);
    /* Reads a little more into the block; or ends the block, at the first point that suits the
     * format once it is full. Until then, the block's records from this shard may still change.
     * What is wrong with one record is that record's problem, and what leaves the whole shard in
     * doubt is an error. Both this and `open` give STOKER_END at the shard's end. */
    stoker_status (*read)(void *reader, record_block *block, stoker_error *err);
    void (*close)(void *reader); /* also after `open` has failed */
    int64_t offset_unit;         /* of which all offsets are multiples; optional */
} record_format;

typedef struct stream_options {
    bool on;
    int64_t shuffle_buffer;    /* records in one block */
    int64_t shuffle_bytes;     /* in both */
    int64_t portion, portions; /* or 0 */
} stream_options;

/* The records of a shard that start from byte `first` to before `end`; or with an `end` of 0, all.
 */
typedef struct shard_part {
    size_t shard;
    int64_t first, end;
    char *name; /* where lines do not count from the shard's start; else NULL */
} shard_part;

/* What a dataset's records are read from, and how. */
typedef struct record_files {
    const value *config; /* the dataset's map */
    shard_list shards;
    field_set fields;
    value *found_fields; /* what `fields` was read from, if that is not the config's own */
    image_options image;
    stream_options stream;
    const record_format *const *formats; /* the first takes the shards that no other recognises */
    size_t format_count;
    void *options;         /* the formats' own */
    uint64_t options_hash; /* of all that decides which records they give, beyond `fields` */
    bool fails_early;      /* opening tries a stream's start, and refuses an index of bad records */
    bool has_lines;        /* a file named *.jsonl has a record in each line, and can be cut */
    buffer parts;          /* of shard_part; only for a stream */
    char root[PATH_MAX];   /* where the names of files start; empty for each shard's own folder */
    int64_t run_start;     /* see sample_file.h */
} record_files;

struct format_input {
    const record_files *files;
    index_builder *builder; /* NULL in a stream */
    progress *opening;      /* of a stream that is being tried; else NULL */
    int cancel_fd;          /* see byte_stream.h */
    bool has_warned_of_parts, has_warned_of_bounds,
        has_lacked_offset; /* so that one warning does for all shards */
    size_t shard;
    const char *name; /* the shard's */
    int64_t reported;
    shard_part part; /* for a stream to set */
};

/* Tells how many bytes of the shard have been read. Fails if the caller interrupts. */
stoker_status format_report(format_input *in, int64_t consumed, stoker_error *err);

/* False when memory runs out. */
bool format_warn(format_input *in, const char *format, ...) STOKER_PRINTF(2, 3);

/* ---- For the layer above ---- */

/* Set the first four members of `in`, and zero the rest. It must not be moved while it is open. */
typedef struct shard_reader {
    format_input in;
    const record_format *format;
    void *state; /* NULL while it is closed */
} shard_reader;

/* Takes one step of the format's `read`, after opening the shard at `offset` if none is open. Any
 * other status than STOKER_OK closes the shard, and an error names it. */
stoker_status shard_reader_read(shard_reader *r, size_t shard, int64_t offset, record_block *block,
                                stoker_error *err);
void shard_reader_close(shard_reader *r);

stoker_status fail_no_records(const shard_list *shards, stoker_error *err);

#endif
