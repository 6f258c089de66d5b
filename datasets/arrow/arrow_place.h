/* The place of an Arrow chunk: the arrays on the way from its column to its leaf. After an array of
 * indices come the parts of its dictionary. */
#ifndef STOKER_DATASETS_ARROW_ARROW_PLACE_H
#define STOKER_DATASETS_ARROW_ARROW_PLACE_H

#include "datasets/columns/column_format.h"

#define MAX_UNPACKED_BUFFER (4 * GIB)

/* With what `width`, `first` and `second` are. */
typedef enum array_kind {
    ARRAY_STRUCT,
    ARRAY_LIST,       /* the size of an offset; the offsets */
    ARRAY_LIST_VIEW,  /* the same; and the lengths */
    ARRAY_FIXED_LIST, /* the length of each */
    ARRAY_INDICES,    /* the size of one; the indices */
    ARRAY_NULL,
    ARRAY_BOOL,        /* `first` is the bits */
    ARRAY_NUMBER,      /* the size of one; the values */
    ARRAY_DECIMAL,     /* the same */
    ARRAY_FIXED_BYTES, /* the same */
    ARRAY_BYTES,       /* the size of an offset; the offsets; the bytes */
    ARRAY_VIEWS,       /* the size of a view; the views, which point into the buffers that follow */
    ARRAY_UNSUPPORTED
} array_kind;

enum { VIEW_BYTES = 16 };

typedef struct __attribute__((packed)) arrow_buffer {
    int64_t offset, size; /* in the file */
} arrow_buffer;

typedef struct __attribute__((packed)) arrow_array {
    uint8_t kind, codec;
    int16_t scale; /* of a decimal; for indices, 1 if they are signed */
    int32_t width;
    int64_t length;
    arrow_buffer validity; /* empty if nothing is null */
    arrow_buffer first, second;
    uint32_t data_count;
    arrow_buffer data[];
} arrow_array;

/* NULL if the place has no more. */
static inline const arrow_array *place_take(span *place)
{
    const arrow_array *a = span_skip(place, sizeof *a);
    return a && span_skip(place, a->data_count * sizeof(arrow_buffer)) ? a : NULL;
}

/* ---- The reading half of arrow_format ---- */

void *arrow_new_reader(const reader_setup *setup);
stoker_status arrow_read_row(void *reader, const chunk_address *chunk, int64_t row, leaf_row *out,
                             stoker_error *err);
void arrow_free_reader(void *reader);
void arrow_expect_rows(const chunk_address *chunk, int64_t first, int64_t count);

#endif
