#include "datasets/detection/coco/coco_objects.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/sizes.h"
#include "datasets/index/varint.h"

#define FAIL_DAMAGED(err)                                                                          \
    FAIL(err, STOKER_ERROR_DATA, "the index is damaged; remove it from cache_dir")

typedef struct found_object {
    int64_t label;
    bool is_crowd;
    span rest; /* from its box on */
} found_object;

stoker_status objects_find(object_reader *r, const coco_image *image, size_t *count,
                           stoker_error *err)
{
    span all = r->index->kept.sections[COCO_OBJECTS];
    r->found.size = 0;
    for (uint64_t place = image->last_object; place > 0;) {
        if (place > all.size)
            return FAIL_DAMAGED(err);
        found_object object = {.rest = text_from(all, place - 1)};
        int64_t back, category, is_crowd;
        if (!varint_read(&object.rest, &back) || (uint64_t)back >= place ||
            !varint_read(&object.rest, &category) || !varint_read(&object.rest, &is_crowd))
            return FAIL_DAMAGED(err);
        object.is_crowd = is_crowd;
        if (!(is_crowd && r->drops_crowds) && annotated_label(r->out, category, &object.label) &&
            !buffer_append(&r->found, &object, sizeof object))
            return FAIL_MEMORY(err);
        place = back ? place - (uint64_t)back : 0;
    }
    *count = r->found.size / sizeof(found_object);
    return STOKER_OK;
}

/* ---- Masks ---- */

static bool take_step(span *in, int32_t *coordinate)
{
    int64_t step;
    return varint_read(in, &step) && checked_add(*coordinate, step, coordinate);
}

static stoker_status draw_polygons(object_reader *r, span *in, stoker_error *err)
{
    for (int64_t corners; varint_read(in, &corners);) {
        if (corners == 0)
            return mask_pen_lift(&r->pen, &r->out->parts[PART_MASKS], err);
        for (grid_point at = {0}; corners > 0; corners--) {
            if (!take_step(in, &at.x) || !take_step(in, &at.y))
                return FAIL_DAMAGED(err);
            if (!buffer_append(&r->pen.corners, &at, sizeof at))
                return FAIL_MEMORY(err);
        }
        TRY(mask_pen_fill(&r->pen, err));
    }
    return FAIL_DAMAGED(err);
}

static stoker_status copy_runs(object_reader *r, span *in, stoker_error *err)
{
    int64_t height, width, count;
    if (!varint_read(in, &height) || !varint_read(in, &width) || !varint_read(in, &count) ||
        (uint64_t)count > in->size)
        return FAIL_DAMAGED(err);
    if (width != r->pen.width || height != r->pen.height)
        return FAIL(err, STOKER_ERROR_DATA,
                    "a mask's `size` is [%" PRId64 ", %" PRId64 "], and its image's height and "
                    "width are [%" PRId64 ", %" PRId64 "]",
                    height, width, r->pen.height, r->pen.width);
    uint32_t *word = buffer_extend(&r->out->parts[PART_MASKS], (size_t)(count + 1) * sizeof *word);
    if (!word)
        return FAIL_MEMORY(err);
    *word++ = (uint32_t)count;
    for (int64_t run; count > 0 && varint_read(in, &run); count--)
        *word++ = (uint32_t)run;
    return count == 0 ? STOKER_OK : FAIL_DAMAGED(err);
}

static stoker_status read_mask(object_reader *r, span *in, stoker_error *err)
{
    int64_t form;
    if (!varint_read(in, &form))
        return FAIL_DAMAGED(err);
    return (form == MASK_OF_RUNS ? copy_runs : draw_polygons)(r, in, err);
}

/* ---- Objects ---- */

static stoker_status copy_floats(object_reader *r, span *in, sample_part part, size_t count,
                                 stoker_error *err)
{
    const void *floats = span_skip(in, count * sizeof(float));
    if (!floats)
        return FAIL_DAMAGED(err);
    return annotated_add(r->out, part, floats, count * sizeof(float)) ? STOKER_OK
                                                                      : FAIL_MEMORY(err);
}

static stoker_status read_keypoints(object_reader *r, span *in, stoker_error *err)
{
    size_t size = (size_t)r->index->facts.keypoint_count * sizeof(float[KEYPOINT_NUMBERS]);
    span kept;
    if (!counted_read(in, &kept) || kept.size > size)
        return FAIL_DAMAGED(err);
    void *room = buffer_extend(&r->out->parts[PART_KEYPOINTS], size);
    if (!room)
        return FAIL_MEMORY(err);
    memset(mempcpy(room, kept.data, kept.size), 0, size - kept.size);
    return STOKER_OK;
}

static stoker_status read_object(object_reader *r, found_object object, stoker_error *err)
{
    if (!annotated_add(r->out, PART_LABELS, &object.label, sizeof object.label) ||
        !annotated_add(r->out, PART_CROWD, &object.is_crowd, sizeof object.is_crowd))
        return FAIL_MEMORY(err);
    TRY(copy_floats(r, &object.rest, PART_BOXES, BOX_NUMBERS, err));
    if (annotated_has(r->out, PART_AREA))
        TRY(copy_floats(r, &object.rest, PART_AREA, 1, err));
    if (annotated_has(r->out, PART_KEYPOINTS))
        TRY(read_keypoints(r, &object.rest, err));
    return annotated_has(r->out, PART_MASKS) ? read_mask(r, &object.rest, err) : STOKER_OK;
}

stoker_status objects_read(object_reader *r, const coco_image *image, stoker_error *err)
{
    size_t count;
    TRY(objects_find(r, image, &count, err));
    if (annotated_has(r->out, PART_MASKS)) {
        if (image->width == 0)
            return FAIL(err, STOKER_ERROR_DATA,
                        "the image lacks its `width` or `height`, which masks need");
        TRY(mask_pen_begin(&r->pen, (int64_t)count, image->width, image->height,
                           &r->out->parts[PART_MASKS], err));
    }
    while (count-- > 0)
        TRY(read_object(r, ((const found_object *)r->found.data)[count], err));
    return STOKER_OK;
}

void object_reader_free(object_reader *r)
{
    buffer_free(&r->found);
    mask_pen_free(&r->pen);
}
