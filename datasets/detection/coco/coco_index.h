/* The index of a COCO file. It holds all that is wanted of the file in a compact form, so samples
 * never read the JSON. */
#ifndef STOKER_DATASETS_DETECTION_COCO_COCO_INDEX_H
#define STOKER_DATASETS_DETECTION_COCO_COCO_INDEX_H

#include "datasets/index/index_cache.h"

/* Each name and problem is an offset into COCO_TEXTS, which begins with an empty text. */
enum { COCO_TEXTS, COCO_IMAGES, COCO_OBJECTS, COCO_CATEGORIES, COCO_KEYPOINT_NAMES, COCO_FACTS };

typedef struct coco_image {
    uint64_t name;
    uint64_t problem;     /* that makes it a bad sample; or 0 */
    uint64_t last_object; /* 1 + its offset in COCO_OBJECTS; or 0 */
    int64_t id;
    int32_t width, height; /* or 0 */
} coco_image;

typedef struct coco_category {
    int64_t id; /* rising */
    uint64_t name;
} coco_category;

typedef struct coco_facts {
    uint64_t stamp, fingerprint;
    int64_t keypoint_count;
} coco_facts;

/* Which parts of each object are kept, beside its box, its category and its crowd flag. */
typedef struct coco_wants {
    bool area, keypoints, masks;
} coco_wants;

/* An object in COCO_OBJECTS is, in varints unless it says otherwise:
 * - how far before it the previous object of its image starts, or 0
 * - its category's id, its crowd flag, and its box as 4 floats
 * - its area as a float
 * - the size in bytes of its keypoints' floats, and those, without zeros at the end
 * - a mask_form. For polygons, each one's count of corners and the steps from one grid_point to the
 *   next, and after the last a 0. For runs, the height, the width, their count and their lengths.
 */
typedef enum mask_form { MASK_OF_POLYGONS, MASK_OF_RUNS } mask_form;

typedef struct coco_index {
    dataset_index kept;
    const char *texts;
    const coco_image *images;
    int64_t image_count;
    const coco_category *categories;
    size_t category_count;
    const uint64_t *keypoint_names; /* as many as facts.keypoint_count; or NULL */
    coco_facts facts;
} coco_index;

typedef struct coco_request {
    const file_list *file; /* one */
    coco_wants wants;
    const value *config;
} coco_request;

stoker_status coco_index_open(coco_request *request, const dataset_context *context,
                              coco_index *out, stoker_error *err);

/* The `build` of an index_recipe whose user is the coco_request. */
stoker_status coco_scan(void *user, index_builder *builder, stoker_error *err);

/* LVIS names an image only by its address, which ends as in "train2017/000000000009.jpg". */
span coco_name_in(span url);

/* Finds the folder that the images' names start from. `given` is the option `root`, or NULL. */
stoker_status coco_find_root(const coco_index *index, const char *json_path, const value *given,
                             char root[PATH_MAX], stoker_error *err);

#endif
