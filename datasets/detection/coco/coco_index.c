#include "datasets/detection/coco/coco_index.h"

#include "base/error.h"
#include "base/random.h"
#include "datasets/detection/annotated.h"

/* Goes up whenever the sections change. */
enum { COCO_VERSION = 1 };

static coco_index view_of(const dataset_index *kept)
{
    const span *sections = kept->sections;
    coco_index index = {
        .kept = *kept,
        .texts = (const char *)sections[COCO_TEXTS].data,
        .images = (const coco_image *)sections[COCO_IMAGES].data,
        .image_count = (int64_t)(sections[COCO_IMAGES].size / sizeof(coco_image)),
        .categories = (const coco_category *)sections[COCO_CATEGORIES].data,
        .category_count = sections[COCO_CATEGORIES].size / sizeof(coco_category),
    };
    span facts = sections[COCO_FACTS], names = sections[COCO_KEYPOINT_NAMES];
    span_read(&facts, &index.facts, sizeof index.facts);
    if (names.size > 0 && names.size == (uint64_t)index.facts.keypoint_count * sizeof(uint64_t))
        index.keypoint_names = (const uint64_t *)names.data;
    return index;
}

/* Objects are checked as they are read. */
static bool is_sound(void *user, const dataset_index *kept)
{
    (void)user;
    coco_index index = view_of(kept);
    size_t texts = kept->sections[COCO_TEXTS].size;
    bool ok = index.image_count > 0 && (uint64_t)index.facts.keypoint_count <= MAX_KEYPOINTS;
    for (int64_t i = 0; ok && i < index.image_count; i++)
        ok = index.images[i].name < texts && index.images[i].problem < texts;
    for (size_t i = 0; ok && i < index.category_count; i++)
        ok = index.categories[i].name < texts &&
             (i == 0 || index.categories[i - 1].id < index.categories[i].id);
    for (int64_t i = 0; ok && index.keypoint_names && i < index.facts.keypoint_count; i++)
        ok = index.keypoint_names[i] < texts;
    return ok;
}

static bool is_current(void *user, const dataset_index *kept)
{
    const coco_request *request = user;
    return is_sound(user, kept) &&
           view_of(kept).facts.stamp == file_stamp(NULL, request->file->files);
}

stoker_status coco_index_open(coco_request *request, const dataset_context *context,
                              coco_index *out, stoker_error *err)
{
    coco_wants wants = request->wants;
    const data_file *file = request->file->files;
    uint64_t content =
        derive_seed(COCO_VERSION, wants.area | wants.keypoints << 1 | wants.masks << 2);
    index_recipe recipe = {.name = "coco",
                           .label = "indexing annotations",
                           .work = file->size,
                           .identity = hash_text(content, file->path),
                           .user = request,
                           .build = coco_scan,
                           .is_current = is_current,
                           .config = request->config,
                           .content = content,
                           .files = request->file,
                           .copies_values = true,
                           .is_sound = is_sound};
    dataset_index kept;
    TRY(index_open(&recipe, context, &kept, err));
    *out = view_of(&kept);
    return STOKER_OK;
}
