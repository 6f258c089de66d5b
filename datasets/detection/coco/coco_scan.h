/* One pass over a COCO file, whose three lists may come in any order. */
#ifndef STOKER_DATASETS_DETECTION_COCO_COCO_SCAN_H
#define STOKER_DATASETS_DETECTION_COCO_COCO_SCAN_H

#include "datasets/detection/coco/annotation_reader.h"
#include "datasets/records/index/text_set.h"

typedef struct coco_scanner {
    const char *path;
    coco_wants wants;
    index_builder *builder;
    json_stream json;
    int64_t bytes_told; /* to the progress */
    coco_facts facts;
    uint64_t images_hash, objects_hash;

    text_set image_ids;       /* from both lists. Each one's value counts its annotations */
    buffer slots;             /* a coco_image for each of those; only a listed one has a name */
    buffer listed;            /* their int64_t numbers, in the order of `images` */
    text_set used_categories; /* the bytes of each id */
    bool has_text_ids, has_unlike_keypoints;
    int64_t annotation_count, box_count, mask_count, posed_count;

    annotation annotation; /* the items in hand */
    buffer id, name;
} coco_scanner;

/* After the pass: puts the sections in order, and judges the file as a whole. */
stoker_status coco_scan_finish(coco_scanner *c, stoker_error *err);

#endif
