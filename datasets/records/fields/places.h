/* Fields of boxes and of keypoints. They are read as any array or vector of floats is, and then put
 * into the form of their kind. */
#ifndef STOKER_DATASETS_RECORDS_FIELDS_PLACES_H
#define STOKER_DATASETS_RECORDS_FIELDS_PLACES_H

#include "datasets/records/fields/field_set.h"

enum { MAX_KEYPOINTS = 1024 };

/* A place may lie somewhat outside its image, but a larger number than this is in pixels. */
enum { MAX_FRACTION = 2 };

// clang-format off
#define FIELD_PLACES_OPTIONS \
    {"format", OPTION_CHOICE, offsetof(field_spec, places.format), "xyxy", \
     "of `boxes`: two corners; a corner and a size, as COCO has it; a centre and a size, as YOLO " \
     "has it; or two corners with y first", .words = "xyxy|xywh|cxcywh|yxyx"}, \
    {"normalized", OPTION_BOOL, offsetof(field_spec, places.in_fractions), "false", \
     "`boxes` or `keypoints` are fractions of the image's width and height"}, \
    {"points", OPTION_VALUE, offsetof(field_spec, places.points), \
     .help = "of `keypoints` in flat lists: how many points an object has, and how many numbers " \
             "each has, as in `[17, 3]`"}, \
    {"upright", OPTION_CHOICE, offsetof(field_spec, places.upright), "auto", \
     "photos with an EXIF orientation were turned upright before they were annotated, which " \
     "`auto` assumes only for a Hugging Face `Image`", .words = "auto|false|true"}
// clang-format on

/* For any field, once its options are read. Turns `as: boxes` and `as: keypoints` into what those
 * are read as. */
stoker_status places_read(field_spec *spec, stoker_error *err);

/* The rest are for a field whose `places.kind` is set. */
stoker_status places_declare(const field_set *set, field_spec *spec, stoker_field *field,
                             stoker_error *err);

/* Room for an array of objects, whether that is flat or nested. */
stoker_status places_reserve(const field_set *set, int field, const array_view *view,
                             stoker_sample *sample, void **room, stoker_error *err);

/* Once the numbers are in the sample. */
stoker_status places_finish(const field_set *set, int field, stoker_sample *sample,
                            stoker_error *err);

/* Before the numbers of any field go into the sample. */
static inline stoker_status places_begin(const field_set *set, int field, stoker_sample *sample,
                                         stoker_error *err)
{
    const field_spec *spec = &set->specs[field];
    if (!spec->places.kind || !field_is_vector(spec))
        return STOKER_OK;
    array_view columns = {STOKER_FLOAT32, 1, {(int64_t)spec->columns.count}};
    return places_reserve(set, field, &columns, sample, &(void *){NULL}, err);
}

/* Reads a `points` option. */
stoker_status keypoint_shape_read(const value *v, int64_t shape[2], stoker_error *err);

#endif
