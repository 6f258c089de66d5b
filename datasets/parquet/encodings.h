/* Decoding the values of a page. */
#ifndef STOKER_DATASETS_PARQUET_ENCODINGS_H
#define STOKER_DATASETS_PARQUET_ENCODINGS_H

#include "datasets/parquet/place.h"

/* As Parquet numbers them. */
enum {
    ENCODING_PLAIN,
    ENCODING_OLD_DICTIONARY = 2,
    ENCODING_RLE,
    ENCODING_BIT_PACKED,
    ENCODING_DELTAS,
    ENCODING_DELTA_LENGTHS,
    ENCODING_DELTA_TEXTS,
    ENCODING_DICTIONARY,
    ENCODING_STREAM_SPLIT,
    ENCODING_ALP
};

/* Fails, by name where it has one, for an encoding that cannot be read. */
stoker_status encoding_require(int64_t encoding, stoker_error *err);

static inline bool encoding_uses_dictionary(int64_t encoding)
{
    return encoding == ENCODING_DICTIONARY || encoding == ENCODING_OLD_DICTIONARY;
}

typedef struct extent {
    uint32_t start, size;
} extent;

/* Values of one width, side by side; or with a `width` of 0, values that lie at their extents. */
typedef struct value_run {
    size_t count, width;
    span bytes;
    const extent *extents;
} value_run;

static inline span value_at(const value_run *run, size_t index)
{
    if (run->width > 0)
        return (span){run->bytes.data + index * run->width, run->width};
    return (span){run->bytes.data + run->extents[index].start, run->extents[index].size};
}

/* What decoded values lie in, unless they stay where they were stored. A zeroed one is ready. */
typedef struct value_scratch {
    buffer values, extents, lengths, converted;
} value_scratch;

void value_scratch_free(value_scratch *s);

/* Sets the buffer's size. Fails if that is past MAX_PAGE_BYTES. */
stoker_status scratch_resize(buffer *b, size_t count, size_t width, stoker_error *err);

/* Gives `count` values, with bools as bytes, decimals as float64 and INT96 as int64. With an
 * encoding that uses the dictionary, they are its indices, as uint32. */
stoker_status values_decode(span in, int64_t encoding, stored_type type, size_t count,
                            value_scratch *s, value_run *out, stoker_error *err);

#endif
