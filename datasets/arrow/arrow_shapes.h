/* What an Arrow schema tells of the shapes of lists and the units of durations, which Parquet's own
 * schema cannot. */
#ifndef STOKER_DATASETS_ARROW_ARROW_SHAPES_H
#define STOKER_DATASETS_ARROW_ARROW_SHAPES_H

#include "datasets/arrow/flatbuffer.h"

/* Appends them as JSON in the form of Hugging Face's features, with two more types: a "Tensor" has
 * the `shape` and `permutation` of a fixed-shape tensor, and a "Duration" has a `tick`. Appends
 * nothing if there is nothing to tell. False when memory runs out. */
bool arrow_shapes_describe(flat_table schema, buffer *out);

#endif
