/* A block: a run of records that are read together, and held in memory. */
#ifndef STOKER_DATASETS_RECORDS_BLOCK_H
#define STOKER_DATASETS_RECORDS_BLOCK_H

#include "datasets/records/record.h"

/* Set the first three, and zero the rest. */
typedef struct record_block {
    int field_count;
    int64_t max_records, max_bytes;

    int64_t count;
    bool ended;
    int64_t next_offset; /* where the next block starts, if a format has ended this one */
    buffer data;         /* what the values' offsets point into; a format may append to it */
    int64_t left_bytes;  /* of files that stay in their shards, and count as if they were here */
    buffer entries, values, problems;
} record_block;

/* Whether it has records, and has passed a limit by at least the extra that is given. */
bool block_is_over(const record_block *b, int64_t extra_records, int64_t extra_bytes);

static inline bool block_is_full(const record_block *b)
{
    return block_is_over(b, 0, 0);
}

/* A reader that is opened at `next_offset` must give just what this one gives from here on. */
static inline void block_end(record_block *b, int64_t next_offset)
{
    b->ended = true;
    b->next_offset = next_offset;
}

/* These three give false when memory runs out. The first adds a record whose values hold nothing,
 * and puts its key at the end of `data`. The second copies the bytes that a value has. */
bool block_add(record_block *b, const char *shard, int64_t line, span key);
bool block_put(record_block *b, int64_t index, int field, column_value v);
bool block_set_problem(record_block *b, int64_t index, const char *problem);

static inline column_value *block_values(const record_block *b, int64_t index)
{
    return (column_value *)b->values.data + index * b->field_count;
}

/* The record is valid until the block changes. */
void block_get(const record_block *b, int64_t index, record *out);

void block_clear(record_block *b); /* keeps the memory */
void block_free(record_block *b);

#endif
