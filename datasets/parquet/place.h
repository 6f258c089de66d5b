/* What the index keeps of a column chunk, which is all that a worker needs to read it. */
#ifndef STOKER_DATASETS_PARQUET_PLACE_H
#define STOKER_DATASETS_PARQUET_PLACE_H

#include "base/sizes.h"
#include "datasets/columns/column_format.h"

/* Nothing that a file states is believed past these. */
#define MAX_FOOTER_BYTES (256 * MIB)
#define MAX_PAGE_HEADER_BYTES (16 * MIB)
#define MAX_PAGE_BYTES GIB /* as it is stored, unpacked or decoded */
enum { MAX_PAGE_ENTRIES = 1 << 28, MAX_CHUNK_PAGES = 1 << 20, MAX_DECIMAL_SCALE = 300 };

/* As Parquet numbers them. */
typedef enum physical_type {
    PHYSICAL_BOOLEAN,
    PHYSICAL_INT32,
    PHYSICAL_INT64,
    PHYSICAL_INT96,
    PHYSICAL_FLOAT,
    PHYSICAL_DOUBLE,
    PHYSICAL_BYTES,
    PHYSICAL_FIXED_BYTES,
    PHYSICAL_TYPES
} physical_type;

enum { NOT_DECIMAL = -1 };

/* How a leaf's values are stored. */
typedef struct stored_type {
    int64_t physical;
    int64_t length; /* of PHYSICAL_FIXED_BYTES */
    int64_t scale;  /* of a decimal, or NOT_DECIMAL */
} stored_type;

/* The bytes of one value, with a bool taking one; 0 if they vary. */
size_t stored_width(stored_type type);

/* The type in which the values of a NODE_NUMBER are given; 0 if `type` cannot hold its dtype. */
stoker_dtype given_dtype(stored_type type, stoker_dtype dtype);

typedef struct byte_range {
    int64_t offset, size;
} byte_range;

static inline bool range_lies_in(byte_range part, byte_range whole)
{
    return part.offset >= whole.offset && part.size >= 0 &&
           part.offset - whole.offset <= whole.size &&
           part.size <= whole.size - (part.offset - whole.offset);
}

typedef struct chunk_place {
    byte_range pages;
    byte_range page_index;    /* empty if there is none */
    int64_t dictionary_bytes; /* at the start of `pages`, if the footer tells; for fetching ahead */
    int64_t entry_count;
    int64_t codec;
    stored_type type;
} chunk_place;

bool place_append(buffer *out, const chunk_place *place);

/* Checks it against the file and the leaf. */
stoker_status place_read(const chunk_address *chunk, chunk_place *out, stoker_error *err);

#endif
