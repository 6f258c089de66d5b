/* A feature's values as the cell of a table. */
#ifndef STOKER_DATASETS_TFRECORD_FEATURE_CELL_H
#define STOKER_DATASETS_TFRECORD_FEATURE_CELL_H

#include "datasets/records/record.h"
#include "datasets/tfrecord/example.h"

/* After a feature's name, it asks for all the values as one JSON list. */
#define WHOLE_LIST ".*"

/* `values` is what feature_list_values gave, or a part of it. The cell points to the record's bytes
 * or to `room`, which is filled anew. A DATA error makes a bad sample. */
stoker_status feature_cell(const field_input *input, feature_type type, span values, buffer *room,
                           column_value *out, stoker_error *err);

#endif
