/* The `coco` dataset: images, and one JSON file that lists them and their objects. */
#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"
#include "datasets/detection/coco/coco_objects.h"

enum { CROWD_KEEP, CROWD_FLAG, CROWD_DROP };

typedef struct settings {
    const char *type, *root, *index;
    const value *path, *classes;
    coco_wants wants;
    int crowd, drops_empty;
    bool is_upright;
    image_options image;
} settings;

static const option options[] = {
    {"type", OPTION_TEXT, offsetof(settings, type), .help = "`coco`", .required = true},
    {"path", OPTION_VALUE, offsetof(settings, path), .help = "the JSON file", .required = true},
    {"root", OPTION_TEXT, offsetof(settings, root),
     .help = "the folder that each `file_name` starts from; by default it is sought near the file"},
    {"masks", OPTION_BOOL, offsetof(settings, wants.masks), "false",
     "give `masks`, as pycocotools draws each `segmentation`"},
    {"keypoints", OPTION_BOOL, offsetof(settings, wants.keypoints), "false",
     "give `keypoints`: an x, a y and a visibility for each point of each object"},
    {"area", OPTION_BOOL, offsetof(settings, wants.area), "false",
     "give `area`, as the file states it"},
    {"crowd", OPTION_CHOICE, offsetof(settings, crowd), "keep",
     "what happens to objects with `iscrowd`; `flag` keeps them and gives the field `crowd`",
     .words = "keep|flag|drop"},
    {"empty", OPTION_CHOICE, offsetof(settings, drops_empty), "keep",
     "what happens to images that have no objects", .words = "keep|drop"},
    CLASSES_OPTION(settings),
    UPRIGHT_OPTION(settings, "false"),
    INDEX_OPTION(settings),
    IMAGE_OPTIONS(settings),
    {0},
};

typedef struct coco_set {
    settings settings;
    file_list file;
    char root[PATH_MAX];
    int64_t run_start;
    coco_index index;
    buffer taken; /* under `empty: drop`, each sample's int64_t position among the images */
    const char *keypoint_names[MAX_KEYPOINTS];
    annotated fields;
    object_reader objects;
} coco_set;

static const coco_image *image_of(const coco_set *set, int64_t index)
{
    return &set->index.images[set->taken.data ? ((const int64_t *)set->taken.data)[index] : index];
}

static void describe(void *user, int64_t index, char *text, size_t capacity)
{
    const coco_set *set = user;
    path_of_named(text, capacity, set->root, set->index.texts + image_of(set, index)->name);
}

static stoker_status fill(void *user, int64_t index, stoker_sample *sample, stoker_error *err)
{
    coco_set *set = user;
    const coco_image *image = image_of(set, index);
    const char *texts = set->index.texts, *json = set->file.files->path;
    if (image->problem)
        return FAIL(err, STOKER_ERROR_DATA, "%s: %s", json, texts + image->problem);
    annotated_begin(&set->fields);
    if (!annotated_add(&set->fields, PART_IMAGE_ID, &image->id, sizeof image->id))
        return FAIL_MEMORY(err);
    TRY(error_name(objects_read(&set->objects, image, err), json, err));
    annotated_frame frame = {image->width, image->height, set->settings.is_upright};
    TRY(annotated_put(&set->fields, frame, sample, err));
    return annotated_read_named(set->root, texts + image->name, set->run_start, sample, err);
}

static void read_ahead(void *user, int64_t index)
{
    char path[2 * PATH_MAX];
    describe(user, index, path, sizeof path);
    object_read_ahead(path, 0, 0);
}

static dataset_extras extras(void *user)
{
    char path[2 * PATH_MAX];
    describe(user, 0, path, sizeof path);
    return (dataset_extras){.is_remote = store_of(path)->is_remote};
}

static void close_set(void *user)
{
    coco_set *set = user;
    object_reader_free(&set->objects);
    annotated_free(&set->fields);
    buffer_free(&set->taken);
    index_close(&set->index.kept);
    file_list_free(&set->file);
    free(set);
}

/* ---- Opening ---- */

static stoker_status find_file(coco_set *set, stoker_error *err)
{
    const value *path = set->settings.path;
    char *named = path->type == VALUE_TEXT ? path_resolve(path) : NULL;
    object_info info = {0};
    if (named && !store_of(named)->is_remote)
        object_look(named, &info, NULL);
    free(named);
    if (info.type == OBJECT_FOLDER)
        return FAIL_AT(
            path, err,
            "this is a folder; `path` names the JSON file, and `root` the images' folder");
    TRY(file_list_resolve(path, &set->file, err));
    return set->file.count == 1 ? STOKER_OK
                                : FAIL_AT(path, err,
                                          "this names %zu files, each with ids of its own; make "
                                          "each one a source of a `mix`",
                                          set->file.count);
}

static stoker_status declare_fields(coco_set *set, const stoker_hooks *hooks, stoker_error *err)
{
    const coco_index *index = &set->index;
    const settings *s = &set->settings;
    named_class *classes = calloc(index->category_count + 1, sizeof *classes);
    if (!classes)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < index->category_count; i++)
        classes[i] =
            (named_class){index->categories[i].id, index->texts + index->categories[i].name};
    for (int64_t i = 0; index->keypoint_names && i < index->facts.keypoint_count; i++)
        set->keypoint_names[i] = index->texts + index->keypoint_names[i];
    annotation_plan plan = {.has = {[PART_IMAGE_ID] = true,
                                    [PART_CROWD] = s->crowd == CROWD_FLAG,
                                    [PART_AREA] = s->wants.area,
                                    [PART_KEYPOINTS] = s->wants.keypoints,
                                    [PART_MASKS] = s->wants.masks},
                            .image = s->image,
                            .classes = classes,
                            .class_count = index->category_count,
                            .chosen = s->classes,
                            .keypoint_count = index->facts.keypoint_count,
                            .keypoint_names = index->keypoint_names ? set->keypoint_names : NULL};
    stoker_status status = annotated_declare(&set->fields, &plan, hooks, err);
    free(classes);
    return status;
}

/* A bad sample stays, so that it is reported. */
static stoker_status drop_empty_images(coco_set *set, stoker_dataset *out, stoker_error *err)
{
    for (int64_t i = 0; i < set->index.image_count; i++) {
        size_t count;
        TRY(objects_find(&set->objects, &set->index.images[i], &count, err));
        if (count == 0 && !set->index.images[i].problem)
            out->fingerprint = derive_seed(out->fingerprint, (uint64_t)i);
        else if (!buffer_append(&set->taken, &i, sizeof i))
            return FAIL_MEMORY(err);
    }
    out->length = (int64_t)(set->taken.size / sizeof(int64_t));
    return out->length > 0 ? STOKER_OK
                           : FAIL_AT(value_get(set->settings.path->parent, "empty"), err,
                                     "no image has objects, so none would be left");
}

static stoker_status load(coco_set *set, const value *config, const dataset_context *context,
                          stoker_dataset *out, stoker_error *err)
{
    const settings *s = &set->settings;
    TRY(options_read(options, config, &set->settings, err));
    set->run_start = wall_clock();
    TRY(find_file(set, err));
    TRY(coco_index_open(&(coco_request){&set->file, s->wants, config}, context, &set->index, err));
    if (!context->collector) /* an index may be made where the images are not */
        TRY(coco_find_root(&set->index, set->file.files->path, value_get(config, "root"), set->root,
                           err));
    TRY(declare_fields(set, context->hooks, err));
    set->objects = (object_reader){&set->index, &set->fields, s->crowd == CROWD_DROP};
    out->fields = set->fields.fields;
    out->field_count = set->fields.field_count;
    out->length = set->index.image_count;
    out->fill = fill;
    out->describe = describe;
    out->read_ahead = read_ahead;
    out->fingerprint = set->index.facts.fingerprint;
    return s->drops_empty ? drop_empty_images(set, out, err) : STOKER_OK;
}

static stoker_status open_set(const value *config, const dataset_context *context,
                              stoker_dataset *out, stoker_error *err)
{
    coco_set *set = calloc(1, sizeof *set);
    return set ? dataset_adopt(out, set, close_set, load(set, config, context, out, err))
               : FAIL_MEMORY(err);
}

const dataset_type coco_dataset_type = {
    .name = "coco",
    .help = "Images with their objects in a COCO JSON file, in the order of its `images`. Gives "
            "`image`, `boxes` (float32 [objects, 4]: x0, y0, x1 and y1 in pixels), `labels` (int64 "
            "[objects]: each `category_id`) and `image_id`.",
    .options = options,
    .open = open_set,
    .extras = extras,
};
