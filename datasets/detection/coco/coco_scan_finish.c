/* What can be said of a COCO file only once all of it is read. */
#include <stdlib.h>

#include "base/random.h"
#include "base/text/unicode.h"
#include "datasets/detection/coco/coco_scan.h"

#define FAIL_IN_FILE(c, err, ...)                                                                  \
    (stoker_fail(err, STOKER_ERROR_CONFIG, __VA_ARGS__), error_prefix(err, "%s", (c)->path),       \
     STOKER_ERROR_CONFIG)

static stoker_status check_wanted(const coco_scanner *c, stoker_error *err)
{
    if (c->listed.size == 0)
        return FAIL_IN_FILE(c, err, "it lists no `images`, as a COCO file does");
    if (c->annotation_count > 0 && c->box_count == 0)
        return FAIL_IN_FILE(c, err,
                            "no annotation has a `bbox`; files of captions and of panoptic "
                            "segments are not read, but those named instances_*.json are");
    if (c->wants.masks && c->annotation_count > 0 && c->mask_count == 0)
        return FAIL_IN_FILE(c, err, "no annotation has a `segmentation`; take out `masks`");
    if (c->wants.keypoints &&
        (c->facts.keypoint_count == 0 || (c->annotation_count > 0 && c->posed_count == 0)))
        return FAIL_IN_FILE(c, err,
                            "no annotation has `keypoints`; COCO keeps those in the files named "
                            "person_keypoints_*.json");
    return STOKER_OK;
}

static stoker_status report_strays(coco_scanner *c, stoker_error *err)
{
    int64_t strays = 0, example = 0;
    for (int64_t i = text_set_count(&c->image_ids); i-- > 0;) {
        if (((const coco_image *)c->slots.data)[i].name)
            continue;
        strays += *text_set_value(&c->image_ids, i);
        example = i;
    }
    span id = text_set_at(&c->image_ids, example);
    if (strays > 0 && strays == c->annotation_count)
        return FAIL_IN_FILE(c, err, "no annotation's `image_id`, such as %.*s, is an image's `id`",
                            SHOWN(id));
    return strays == 0 || index_warn(c->builder,
                                     "%s: %" PRId64 " of the annotations are left out, since "
                                     "`images` lacks their `image_id`, such as %.*s",
                                     c->path, strays, SHOWN(id))
               ? STOKER_OK
               : FAIL_MEMORY(err);
}

static int compare_categories(const void *a, const void *b)
{
    int64_t x = ((const coco_category *)a)->id, y = ((const coco_category *)b)->id;
    return (x > y) - (x < y);
}

/* Files that were joined may repeat a category, which is harmless under one name. */
static stoker_status sort_categories(coco_scanner *c, stoker_error *err)
{
    buffer *section = &c->builder->sections[COCO_CATEGORIES];
    const char *texts = (const char *)c->builder->sections[COCO_TEXTS].data;
    coco_category *all = (coco_category *)section->data;
    size_t count = section->size / sizeof *all, kept = 0;
    if (count > 0)
        qsort(all, count, sizeof *all, compare_categories);
    for (size_t i = 0; i < count; i++) {
        if (!text_is_utf8(text_of(texts + all[i].name)))
            return FAIL_IN_FILE(c, err, "the name of category %" PRId64 " is not UTF-8, as JSON is",
                                all[i].id);
        if (kept == 0 || all[kept - 1].id != all[i].id)
            all[kept++] = all[i];
        else if (strcmp(texts + all[kept - 1].name, texts + all[i].name) != 0)
            return FAIL_IN_FILE(c, err, "category %" PRId64 " is both '%s' and '%s'", all[i].id,
                                texts + all[kept - 1].name, texts + all[i].name);
    }
    section->size = kept * sizeof *all;
    return STOKER_OK;
}

static bool warn_of_unlisted_category(coco_scanner *c)
{
    const buffer *section = &c->builder->sections[COCO_CATEGORIES];
    for (int64_t i = 0; section->size > 0 && i < text_set_count(&c->used_categories); i++) {
        coco_category used = {0};
        memcpy(&used.id, text_set_at(&c->used_categories, i).data, sizeof used.id);
        if (!bsearch(&used, section->data, section->size / sizeof used, sizeof used,
                     compare_categories))
            return index_warn(c->builder,
                              "%s: annotations have the `category_id` %" PRId64
                              ", which `categories` lacks",
                              c->path, used.id);
    }
    return true;
}

static bool warn(coco_scanner *c)
{
    int64_t bare = c->wants.masks ? c->annotation_count - c->mask_count : 0;
    return warn_of_unlisted_category(c) &&
           (c->annotation_count > 0 ||
            index_warn(c->builder, "%s has no `annotations`, so no image has objects", c->path)) &&
           (bare == 0 || index_warn(c->builder,
                                    "%s: %" PRId64 " of the annotations have no `segmentation`, "
                                    "so their masks are empty",
                                    c->path, bare)) &&
           (!c->has_text_ids ||
            index_warn(c->builder,
                       "%s: the images' ids are not all whole numbers, so `image_id` is each "
                       "image's position in `images`",
                       c->path));
}

static bool write_images(coco_scanner *c)
{
    const int64_t *numbers = (const int64_t *)c->listed.data;
    for (size_t i = 0; i < c->listed.size / sizeof *numbers; i++) {
        coco_image image = ((const coco_image *)c->slots.data)[numbers[i]];
        image.id = c->has_text_ids ? (int64_t)i : image.id;
        if (!buffer_append(&c->builder->sections[COCO_IMAGES], &image, sizeof image))
            return false;
    }
    return true;
}

stoker_status coco_scan_finish(coco_scanner *c, stoker_error *err)
{
    TRY(check_wanted(c, err));
    TRY(report_strays(c, err));
    TRY(sort_categories(c, err));
    if (c->has_unlike_keypoints)
        c->builder->sections[COCO_KEYPOINT_NAMES].size = 0;
    c->facts.fingerprint = derive_seed(c->images_hash, c->objects_hash);
    return warn(c) && write_images(c) &&
                   buffer_append(&c->builder->sections[COCO_FACTS], &c->facts, sizeof c->facts)
               ? STOKER_OK
               : FAIL_MEMORY(err);
}
