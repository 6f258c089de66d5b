/* What an Arrow schema tells of the shapes of lists, which Parquet's own schema cannot. */
#ifndef STOKER_DATASETS_ARROW_ARROW_SHAPES_H
#define STOKER_DATASETS_ARROW_ARROW_SHAPES_H

#include "datasets/arrow/flatbuffer.h"

/* Appends them as JSON in the form of Hugging Face's features, with one more type: a "Tensor" has
 * the `shape` and `permutation` of a fixed-shape tensor. Appends nothing if no list has a shape.
 * False when memory runs out. */
bool arrow_shapes_describe(flat_table schema, buffer *out);

#endif
