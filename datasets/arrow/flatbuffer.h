/* Reading FlatBuffers that may be damaged. What is absent reads as its default. So does what lies
 * out of bounds, which also marks the whole buffer as damaged. */
#ifndef STOKER_DATASETS_ARROW_FLATBUFFER_H
#define STOKER_DATASETS_ARROW_FLATBUFFER_H

#include "base/buffer.h"

typedef struct flat_buffer {
    span bytes;
    bool is_damaged;
} flat_buffer;

typedef struct flat_table {
    flat_buffer *buffer;
    size_t at; /* 0 if it is absent */
} flat_table;

typedef struct flat_vector {
    flat_buffer *buffer;
    size_t at, count;
} flat_vector;

flat_table flat_root(flat_buffer *b);

/* `field` counts a table's fields from 0, with two for a union. Integers are signed. */
int64_t flat_integer(flat_table t, int field, size_t size, int64_t fallback);
flat_table flat_child(flat_table t, int field);
flat_vector flat_list(flat_table t, int field, size_t item_size);
span flat_text(flat_table t, int field);

enum { FLAT_REFERENCE = 4 }; /* the item size of a list of tables */

flat_table flat_table_at(flat_vector v, size_t index);
/* For lists of structs: the 64 bits of that number, from the start of the list. */
int64_t flat_word_at(flat_vector v, size_t word);

#endif
