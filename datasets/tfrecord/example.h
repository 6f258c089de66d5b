/* tf.Example: a protocol buffer with a list of byte strings, floats or integers for each name. */
#ifndef STOKER_DATASETS_TFRECORD_EXAMPLE_H
#define STOKER_DATASETS_TFRECORD_EXAMPLE_H

#include "base/buffer.h"

/* The numbers are those of the protocol buffer's fields. */
typedef enum feature_type {
    FEATURE_UNSET,
    FEATURE_BYTES,
    FEATURE_FLOATS,
    FEATURE_INTS
} feature_type;

typedef struct feature {
    span name;
    feature_type type;
    span list; /* still encoded */
} feature;

/* Both fill a buffer anew, whose spans point into the message. STOKER_ERROR_DATA if that is
 * malformed. The first gives features, of which a later one overrides one of the same name. The
 * second gives spans, floats or int64_ts. */
stoker_status example_list_features(span message, buffer *features, stoker_error *err);
stoker_status feature_list_values(const feature *f, buffer *values, stoker_error *err);

static inline size_t feature_value_size(feature_type type)
{
    return type == FEATURE_FLOATS ? sizeof(float)
           : type == FEATURE_INTS ? sizeof(int64_t)
                                  : sizeof(span);
}

#endif
