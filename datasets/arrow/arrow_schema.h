/* An Arrow schema, and where each of its fields lies among a record batch's nodes and buffers. */
#ifndef STOKER_DATASETS_ARROW_ARROW_SCHEMA_H
#define STOKER_DATASETS_ARROW_ARROW_SCHEMA_H

#include "datasets/arrow/arrow_place.h"
#include "datasets/arrow/flatbuffer.h"

typedef struct array_type {
    array_kind kind;
    int32_t width;
    int16_t scale;
} array_type;

/* How many there are of each in a batch, or before a field. Buffers are counted without those that
 * views point into, whose number differs from batch to batch. */
typedef struct batch_position {
    size_t nodes, buffers, views;
} batch_position;

typedef struct arrow_field {
    array_type type;
    batch_position position;
    array_type values; /* of its dictionary, if its type is ARRAY_INDICES */
    int64_t dictionary;
} arrow_field;

/* Appends an arrow_field for each node that it adds to `out`, and a node's `leaf` is its own
 * number. `version` is the message's. */
stoker_status arrow_schema_read(flat_table schema, int64_t version, column_schema *out,
                                buffer *fields, batch_position *total, stoker_error *err);

/* The value of one of the schema's own keys; empty if it has none. */
span arrow_schema_metadata(flat_table schema, const char *key);
span arrow_field_metadata(flat_table field, const char *key);

/* The nanoseconds in one unit of a field that holds durations; or 0 if the unit is unknown. */
int64_t arrow_duration_tick(flat_table field);

/* With the one for validity. */
size_t array_buffer_count(array_kind kind);

#endif
