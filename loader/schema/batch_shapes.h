/* Fields whose shape changes from batch to batch, with the bucket or the epoch, and is the same in
 * all rows of one. They are stacked like fields of a fixed shape, in room for the largest. */
#ifndef STOKER_LOADER_SCHEMA_BATCH_SHAPES_H
#define STOKER_LOADER_SCHEMA_BATCH_SHAPES_H

#include "loader/schema/grouping/aspects.h"
#include "loader/schema/stages/stages.h"

/* Tries the stages under all terms that can arise, and gives each such field its `room`. It leaves
 * them under the first terms. `where` is for messages. */
stoker_status batch_shapes_find(stages *s, const aspects *buckets, const value *where,
                                stoker_error *err);

/* Sets the terms of all pipelines. `values` gets the stages' values, with the shapes they now have.
 */
stoker_status batch_shapes_settle(const stages *s, size_terms terms, stoker_field *values,
                                  stoker_error *err);

/* The first stage that is sized by one of these terms, or NULL. */
const stage *batch_shapes_first_user(const stages *s, unsigned sized_by);

#endif
