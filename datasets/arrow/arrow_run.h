/* What the two halves of reading a row share: the walk through its arrays, and taking its values.
 */
#ifndef STOKER_DATASETS_ARROW_ARROW_RUN_H
#define STOKER_DATASETS_ARROW_ARROW_RUN_H

#include "base/error.h"
#include "datasets/arrays/array_view.h"
#include "datasets/arrow/arrow_bytes.h"

enum { MAX_LEVEL = 2 * MAX_SCHEMA_DEPTH + 1 };

typedef struct arrow_reader {
    arrow_bytes bytes;
    const schema_node *leaf;
    buffer definitions, repetitions;
    int64_t value_count;
    buffer texts;          /* spans, with no `data` for those that lie in `values` */
    buffer values;         /* numbers, or the bytes of texts */
    const uint8_t *in_map; /* the numbers, while they are one run in the mapping */
    int64_t value_bytes;
    buffer bits[MAX_LEVEL], offsets[MAX_LEVEL], lengths[MAX_LEVEL], scratch;
} arrow_reader;

/* Some consecutive elements of one array. */
typedef struct run {
    const arrow_array *array;
    span rest; /* of the place */
    int64_t first, count;
    int level;      /* the definition that they have if they are null */
    int list_depth; /* which is the repetition of all but the first */
    int repetition;
} run;

/* Gives `count` items of the array's width, which last until `room` is used again. */
static inline stoker_status get_items(arrow_reader *r, const run *n, arrow_buffer which,
                                      int64_t count, buffer *room, const uint8_t **out,
                                      stoker_error *err)
{
    int64_t start, size;
    if (!checked_mul(n->first, (int64_t)n->array->width, &start) ||
        !checked_mul(count, (int64_t)n->array->width, &size))
        return FAIL_ARRAY(err);
    room->size = 0;
    return arrow_bytes_get(&r->bytes, n->array, which, start, size, room, out, err);
}

/* The run's first bit is bit `first % 8` of what it gives. */
static inline stoker_status get_bits(arrow_reader *r, const run *n, arrow_buffer which,
                                     buffer *room, const uint8_t **out, stoker_error *err)
{
    room->size = 0;
    return arrow_bytes_get(&r->bytes, n->array, which, n->first / 8,
                           divide_up(n->first % 8 + n->count, 8), room, out, err);
}

static inline bool bit_at(const uint8_t *bits, const run *n, int64_t i)
{
    return bits[(n->first % 8 + i) / 8] >> (n->first % 8 + i) % 8 & 1;
}

/* A negative one comes out too large to be an offset. */
static inline int64_t offset_at(const uint8_t *items, const run *n, int64_t i)
{
    return n->array->width == 4 ? (int64_t)load_little_endian(items + 4 * i, 4)
                                : (int64_t)(load_little_endian(items + 8 * i, 8) & INT64_MAX);
}

/* For elements of a leaf that are not null. */
stoker_status arrow_add_values(arrow_reader *r, const run *n, stoker_error *err);

#endif
