/* What the datasets of annotated images share: their fields, their classes, and the gathering of
 * one sample's objects. */
#ifndef STOKER_DATASETS_DETECTION_ANNOTATED_H
#define STOKER_DATASETS_DETECTION_ANNOTATED_H

#include "base/sample.h"
#include "datasets/dataset_type.h"
#include "datasets/records/fields/places.h"

enum { MAX_NAMED_LABEL = 1 << 20, KEYPOINT_NUMBERS = 3, BOX_NUMBERS = 4 };

/* In the order of the fields. The first three are always there. */
typedef enum sample_part {
    PART_IMAGE,
    PART_BOXES,
    PART_LABELS,
    PART_IMAGE_ID,
    PART_CROWD,
    PART_AREA,
    PART_KEYPOINTS,
    PART_MASKS,
    SAMPLE_PARTS
} sample_part;

typedef struct named_class {
    int64_t id; /* as the data numbers it */
    const char *name;
} named_class;

/* The texts must outlive the dataset. */
typedef struct annotation_plan {
    bool has[SAMPLE_PARTS];
    image_options image;
    const named_class *classes; /* by rising id */
    size_t class_count;
    const value *chosen; /* the option `classes`, or NULL */
    int64_t keypoint_count;
    const char *const *keypoint_names; /* or NULL */
} annotation_plan;

/* A zeroed one is empty. */
typedef struct annotated {
    stoker_field fields[SAMPLE_PARTS];
    int field_count;
    int field_of[SAMPLE_PARTS]; /* or -1 */
    const char **class_names;
    text_list chosen;
    buffer labels_of_ids;
    buffer parts[SAMPLE_PARTS]; /* of the sample in hand, for the dataset to append to */
} annotated;

#define CLASSES_OPTION(settings)                                                                   \
    {                                                                                              \
        "classes", OPTION_VALUE, offsetof(settings, classes),                                      \
            .help = "the names of the classes to take, in the order of their labels; objects of "  \
                    "other classes are left out"                                                   \
    }
#define UPRIGHT_OPTION(settings, fallback)                                                         \
    {                                                                                              \
        "upright", OPTION_BOOL, offsetof(settings, is_upright), fallback,                          \
            "photos with an EXIF orientation were turned upright before they were annotated"       \
    }

stoker_status annotated_declare(annotated *a, const annotation_plan *plan,
                                const stoker_hooks *hooks, stoker_error *err);
void annotated_free(annotated *a);

static inline bool annotated_has(const annotated *a, sample_part part)
{
    return a->field_of[part] >= 0;
}

/* False if `classes` leaves such objects out. */
bool annotated_label(const annotated *a, int64_t id, int64_t *label);

void annotated_begin(annotated *a);
/* Does nothing for a part that is no field. False when memory runs out. */
bool annotated_add(annotated *a, sample_part part, const void *data, size_t size);
/* Fills all fields but the image. */
stoker_status annotated_put(const annotated *a, annotated_frame frame, stoker_sample *sample,
                            stoker_error *err);

/* Writes the path of a file that data names: as it is if that is absolute, and else below `folder`.
 * Gives where the name starts in it. */
size_t path_of_named(char *path, size_t capacity, const char *folder, const char *name);

/* Fills the image from such a file, whose name may be spelt as another system does. */
stoker_status annotated_read_named(const char *folder, const char *name, int64_t run_start,
                                   stoker_sample *sample, stoker_error *err);

#endif
