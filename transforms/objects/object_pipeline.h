/* What the pipelines of boxes, keypoints, masks and labels share. */
#ifndef STOKER_TRANSFORMS_OBJECTS_OBJECT_PIPELINE_H
#define STOKER_TRANSFORMS_OBJECTS_OBJECT_PIPELINE_H

#include "transforms/image/codecs/orientation.h"
#include "transforms/objects/objects.h"
#include "transforms/pipeline_type.h"
#include "transforms/sample_context.h"

typedef struct object_pipeline {
    pipeline base;
    object_options terms;
    buffer lineage;       /* behind that of `terms` */
    geometry moved;       /* the moves of the latest journey */
    buffer kept[SOURCES]; /* a bool for each object of each source, after a run */
} object_pipeline;

extern const pipeline_type boxes_pipeline_type, keypoints_pipeline_type, masks_pipeline_type,
    entries_pipeline_type;

/* The output is [any, ...] of this dtype and kind, with the input's axes after the first. */
stoker_status objects_open(object_pipeline *p, stoker_dtype dtype, stoker_kind kind,
                           stoker_error *err);
void objects_close(pipeline *p);

/* The image's geometry at its end; NULL if the objects stay where they are. */
const geometry *objects_last_geometry(const object_pipeline *p);
bool objects_pass_through(const object_pipeline *p, const geometry *g);

bool objects_may_join(const object_pipeline *p); /* in a mosaic */

/* More than 1 in a mosaic. */
int objects_source_count(const object_pipeline *p);
const cell *objects_value(const object_pipeline *p, int source);

/* The way of one source's objects. */
typedef struct journey {
    extent drawn_on; /* the size of the picture that they were drawn on; 0 if there is no image */
    turn turn;       /* from there to the decoded image, */
    const pixel_move *moves, *end; /* and on from that */
} journey;

/* It is valid until the next call. `until` is the last geometry to take, or NULL for all. */
stoker_status journey_find(object_pipeline *p, int source, annotated_frame frame,
                           const geometry *until, journey *j, stoker_error *err);

/* Which of a source's objects stay, as its boxes have decided. Fails if those are not as many. */
stoker_status objects_ask_boxes(object_pipeline *p, int source, int64_t count, const bool **kept,
                                stoker_error *err);

/* Makes room at the end of the output for the objects that stay of those in `shape`. */
stoker_status objects_add_room(cell *output, const int64_t *shape, const bool *kept, void **room,
                               stoker_error *err);

/* Of a value of float32, float64 or integers. */
float number_at(const cell *c, int64_t index);

#endif
