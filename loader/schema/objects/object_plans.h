/* Planning the stages of boxes, keypoints, masks and labels, and checking the steps that need them.
 */
#ifndef STOKER_LOADER_SCHEMA_OBJECTS_OBJECT_PLANS_H
#define STOKER_LOADER_SCHEMA_OBJECTS_OBJECT_PLANS_H

#include "loader/schema/layout.h"
#include "loader/schema/stages/chains.h"
#include "loader/schema/stages/transform_entries.h"

/* Adds the stage that moves and sorts out an entry's objects. `image` is the chain of the image
 * that they follow, and `boxes` the pipeline with whose objects they leave; each may be NULL. */
stoker_status objects_begin(stages *s, chain *c, const transform_entry *e, const chain *image,
                            const pipeline *boxes, pipeline_options options, stoker_error *err);

/* Refuses an `iou_crop` that has no boxes, and a `mosaic` that is not where it can work. */
stoker_status objects_check_steps(stages *s, const transform_entry *entries, int count,
                                  const stoker_field *fields, stoker_error *err);

/* Refuses a `max_length` that parts boxes from their labels, and notes one on their image. The
 * second call then fails for a sample whose image that would cut. */
stoker_status objects_check_cuts(stages *s, const layout *l, stoker_error *err);
stoker_status objects_check_fit(const stages *s, const layout *l, const cell *cells,
                                stoker_error *err);

#endif
