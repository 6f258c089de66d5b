/* Reading one item of a COCO file's `annotations` into the form that the index keeps. */
#ifndef STOKER_DATASETS_DETECTION_COCO_ANNOTATION_READER_H
#define STOKER_DATASETS_DETECTION_COCO_ANNOTATION_READER_H

#include "datasets/detection/annotated.h"
#include "datasets/detection/coco/coco_index.h"
#include "datasets/detection/coco/json_stream.h"

/* A zeroed one is ready. It keeps its memory from one annotation to the next. */
typedef struct annotation {
    const char *problem; /* that makes its image a bad sample; or NULL */
    short_text id;
    buffer image; /* as read_id leaves it */
    int64_t category;
    bool is_crowd, has_box, has_category, has_mask;
    float box[BOX_NUMBERS], area;
    buffer keypoints; /* floats */
    buffer mask;      /* as in the index */
    buffer numbers;
} annotation;

/* Replaces `out` by an id's text, in which a whole number has one spelling. Empty for none. */
void read_id(json_stream *s, buffer *out);

/* The stream is inside the item's braces. */
void annotation_read(json_stream *s, coco_wants wants, annotation *a);

/* Appends all of the object but the link to the previous one. False when memory runs out. */
bool annotation_write(const annotation *a, coco_wants wants, buffer *objects);

void annotation_free(annotation *a);

#endif
