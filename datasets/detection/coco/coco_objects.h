/* Reading one image's objects out of a COCO file's index. */
#ifndef STOKER_DATASETS_DETECTION_COCO_COCO_OBJECTS_H
#define STOKER_DATASETS_DETECTION_COCO_COCO_OBJECTS_H

#include "base/outlines.h"
#include "datasets/detection/annotated.h"
#include "datasets/detection/coco/coco_index.h"

/* Set the first three, and zero the rest. */
typedef struct object_reader {
    const coco_index *index;
    annotated *out;
    bool drops_crowds;
    buffer found;
    mask_pen pen;
} object_reader;

/* Finds those that the options take, and gives their count. */
stoker_status objects_find(object_reader *r, const coco_image *image, size_t *count,
                           stoker_error *err);

/* Adds the same to the parts of `out`, in the file's order. */
stoker_status objects_read(object_reader *r, const coco_image *image, stoker_error *err);

void object_reader_free(object_reader *r);

#endif
