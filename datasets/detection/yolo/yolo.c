/* The `yolo` dataset: images, each with a text file of its objects. Those files are read with their
 * images, so opening takes no longer than listing them, and no index can lag behind an edit. */
#include <stdlib.h>

#include "base/error.h"
#include "datasets/detection/yolo/label_lines.h"
#include "datasets/detection/yolo/yolo_layout.h"
#include "storage/sample_file.h"

typedef struct settings {
    const char *type, *split, *labels, *index;
    const value *path, *names, *classes, *points;
    bool masks, keypoints, is_upright;
    image_options image;
} settings;

static const option options[] = {
    {"type", OPTION_TEXT, offsetof(settings, type), .help = "`yolo`", .required = true},
    {"path", OPTION_VALUE, offsetof(settings, path),
     .help = "a folder of images, a `.txt` file that lists them, or several of those; or a "
             "`data.yaml`",
     .required = true},
    {"split", OPTION_TEXT, offsetof(settings, split), "train", "the part of a `data.yaml` to read"},
    {"labels", OPTION_TEXT, offsetof(settings, labels),
     .help = "the folder of the label files; by default it is `labels` in place of `images` in "
             "each image's path, or else the image's own"},
    {"names", OPTION_VALUE, offsetof(settings, names),
     .help = "the classes' names: a list, a `data.yaml`, or a file with one on each line; by "
             "default such a file is sought near the images"},
    {"masks", OPTION_BOOL, offsetof(settings, masks), "false",
     "give `masks`, from lines that hold polygons"},
    {"keypoints", OPTION_BOOL, offsetof(settings, keypoints), "false",
     "give `keypoints`, from lines that hold poses"},
    {"points", OPTION_VALUE, offsetof(settings, points),
     .help = "how many keypoints a line has, and how many numbers each has, as in `[17, 3]`; by "
             "default the `kpt_shape` of `data.yaml`"},
    CLASSES_OPTION(settings),
    UPRIGHT_OPTION(settings, "true"),
    INDEX_OPTION(settings),
    IMAGE_OPTIONS(settings),
    {0},
};

typedef struct yolo_set {
    settings settings;
    int64_t run_start;
    yolo_description description;
    yolo_layout layout;
    const char *keypoint_names[MAX_KEYPOINTS];
    annotated fields;
    label_parser parser;
} yolo_set;

static void describe(void *user, int64_t index, char *text, size_t capacity)
{
    path_of_named(text, capacity, "", layout_image_path(&((const yolo_set *)user)->layout, index));
}

static stoker_status read_label_file(yolo_set *set, int64_t index, stoker_error *err)
{
    const yolo_image *image = layout_image(&set->layout, index);
    char path[PATH_ROOM];
    layout_label_path(&set->layout, index, path);
    data_file label = {path, path, image->label_size, image->label_version};
    bool is_known = label.size != SIZE_UNKNOWN;
    if (label.size == NO_LABEL_FILE)
        return STOKER_OK;
    if (is_known && store_of(path)->is_remote)
        return label.size > 0 ? label_file_read(&set->parser, &label, err) : STOKER_OK;
    sample_file file = {path, -1, set->run_start};
    stoker_error why;
    if (sample_file_open(&file, &why) != STOKER_OK)
        return !is_known && why.system_errno == ENOENT ? STOKER_OK : error_copy(err, &why);
    object_close(&file.object);
    label.size = file.info.size;
    label.version = file.info.version;
    return label_file_read(&set->parser, &label, err);
}

static bool is_listed_remotely(const yolo_set *set, int64_t index)
{
    return layout_image(&set->layout, index)->size != SIZE_UNKNOWN &&
           store_of(layout_image_path(&set->layout, index))->is_remote;
}

static stoker_status fill(void *user, int64_t index, stoker_sample *sample, stoker_error *err)
{
    yolo_set *set = user;
    annotated_begin(&set->fields);
    TRY(read_label_file(set, index, err));
    annotated_frame frame = {.is_upright = set->settings.is_upright, .in_fractions = true};
    TRY(annotated_put(&set->fields, frame, sample, err));
    const yolo_image *image = layout_image(&set->layout, index);
    sample_file file = {layout_image_path(&set->layout, index), image->size, set->run_start,
                        is_listed_remotely(set, index), image->version};
    TRY(sample_file_open(&file, err));
    return sample_file_fill(&file, sample, PART_IMAGE, err);
}

static void expect(const char *path, int64_t size, uint64_t version)
{
    if (size > 0)
        object_expect(&(data_file){(char *)path, path, size, version}, 0, size);
    else if (size == SIZE_UNKNOWN || !store_of(path)->is_remote)
        object_read_ahead(path, 0, 0);
}

static void read_ahead(void *user, int64_t index)
{
    const yolo_layout *layout = &((const yolo_set *)user)->layout;
    const yolo_image *image = layout_image(layout, index);
    char label[PATH_ROOM];
    layout_label_path(layout, index, label);
    if (image->label_size != NO_LABEL_FILE)
        expect(label, image->label_size, image->label_version);
    expect(layout_image_path(layout, index), image->size, image->version);
}

static dataset_extras extras(void *user)
{
    const yolo_layout *layout = &((const yolo_set *)user)->layout;
    return (dataset_extras){.is_remote = store_of(layout_image_path(layout, 0))->is_remote};
}

static void close_set(void *user)
{
    yolo_set *set = user;
    buffer_free(&set->parser.numbers);
    annotated_free(&set->fields);
    layout_free(&set->layout);
    description_free(&set->description);
    free(set);
}

/* ---- Opening ---- */

static stoker_status append_path(const value *v, text_list *paths, stoker_error *err)
{
    if (v->type != VALUE_TEXT)
        return FAIL_AT(v, err, "expected a path");
    char *path = path_resolve(v);
    stoker_status status = path ? text_list_append(paths, path, err) : FAIL_MEMORY(err);
    free(path);
    return status;
}

static stoker_status list_sources(yolo_set *set, text_list *paths, stoker_error *err)
{
    const value *path = set->settings.path, *split = value_get(path->parent, "split");
    if (path->type == VALUE_TEXT && is_yaml_name(path->text)) {
        char *yaml = path_resolve(path);
        stoker_status status =
            yaml ? description_read(yaml, &set->description, err) : FAIL_MEMORY(err);
        free(yaml);
        TRY(status);
        return description_list_split(&set->description, set->settings.split, paths, err);
    }
    if (split)
        return FAIL_AT(split, err, "this picks a part of a data.yaml, and `path` names none");
    for (size_t i = 0; i < value_list_count(path); i++)
        TRY(append_path(value_list_at(path, i), paths, err));
    return paths->count > 0 ? STOKER_OK : FAIL_AT(path, err, "the list is empty");
}

static stoker_status find_files(yolo_set *set, const value *config, const dataset_context *context,
                                stoker_error *err)
{
    text_list paths = {0};
    stoker_status status = list_sources(set, &paths, err);
    for (size_t i = 0; status == STOKER_OK && i < paths.count; i++)
        status = layout_add(&set->layout, paths.items[i], config, context, err);
    text_list_free(&paths);
    TRY(status);
    if (set->settings.labels)
        TRY(folder_resolve(value_get(config, "labels"), set->layout.labels, err));
    return layout_find_labels(&set->layout, context->hooks, err);
}

static stoker_status find_names(yolo_set *set, stoker_error *err)
{
    const value *names = set->settings.names;
    yolo_description *d = &set->description;
    if (names && names->type == VALUE_TEXT) {
        char *path = path_resolve(names);
        description_free(d);
        *d = (yolo_description){0};
        stoker_status status = path ? description_read(path, d, err) : FAIL_MEMORY(err);
        free(path);
        if (status == STOKER_OK && d->names.count == 0)
            return FAIL_AT(names, err, "this file names no classes");
        return status;
    }
    char labels[PATH_ROOM];
    layout_label_path(&set->layout, 0, labels);
    folder_of(labels, labels);
    if (!d->yaml)
        TRY(description_seek(layout_source(&set->layout, 0)->named, labels, d, err));
    return names ? description_take_names(names, d, err) : STOKER_OK;
}

static stoker_status find_points(yolo_set *set, const value *config, stoker_error *err)
{
    const settings *s = &set->settings;
    const value *points = s->points ? s->points : value_get(set->description.yaml, "kpt_shape");
    if (s->keypoints && !points)
        return FAIL_AT(value_get(config, "keypoints"), err,
                       "no data.yaml gives a `kpt_shape`; set `points`, as in [17, 3]");
    if (s->masks && points)
        return FAIL_AT(value_get(config, "masks"), err, "the lines hold poses, and not polygons");
    return points ? keypoint_shape_read(points, set->parser.points, err) : STOKER_OK;
}

/* `kpt_names` has a list for each class, and the first stands for all. */
static const char *const *name_points(yolo_set *set)
{
    const value *all = value_get(set->description.yaml, "kpt_names");
    const value *names = all && all->count > 0 && all->items[0]->count > 0 ? all->items[0] : all;
    bool ok = names && (int64_t)names->count == set->parser.points[0];
    for (size_t i = 0; ok && i < names->count; i++)
        ok = (set->keypoint_names[i] = names->items[i]->text) != NULL;
    return ok ? set->keypoint_names : NULL;
}

static stoker_status declare_fields(yolo_set *set, const stoker_hooks *hooks, stoker_error *err)
{
    const settings *s = &set->settings;
    const text_list *names = &set->description.names;
    named_class *classes = calloc(names->count + 1, sizeof *classes);
    if (!classes)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < names->count; i++)
        classes[i] = (named_class){(int64_t)i, names->items[i]};
    annotation_plan plan = {.has = {[PART_KEYPOINTS] = s->keypoints, [PART_MASKS] = s->masks},
                            .image = s->image,
                            .classes = classes,
                            .class_count = names->count,
                            .chosen = s->classes,
                            .keypoint_count = set->parser.points[0],
                            .keypoint_names = name_points(set)};
    stoker_status status = annotated_declare(&set->fields, &plan, hooks, err);
    free(classes);
    set->parser.out = &set->fields;
    set->parser.class_count = (int64_t)names->count;
    return status;
}

static stoker_status load(yolo_set *set, const value *config, const dataset_context *context,
                          stoker_dataset *out, stoker_error *err)
{
    TRY(options_read(options, config, &set->settings, err));
    set->run_start = wall_clock();
    TRY(find_files(set, config, context, err));
    TRY(find_names(set, err));
    TRY(find_points(set, config, err));
    TRY(declare_fields(set, context->hooks, err));
    out->fields = set->fields.fields;
    out->field_count = set->fields.field_count;
    out->length = layout_image_count(&set->layout);
    out->fill = fill;
    out->describe = describe;
    out->read_ahead = read_ahead;
    out->fingerprint = set->layout.fingerprint;
    return STOKER_OK;
}

static stoker_status open_set(const value *config, const dataset_context *context,
                              stoker_dataset *out, stoker_error *err)
{
    yolo_set *set = calloc(1, sizeof *set);
    return set ? dataset_adopt(out, set, close_set, load(set, config, context, out, err))
               : FAIL_MEMORY(err);
}

const dataset_type yolo_dataset_type = {
    .name = "yolo",
    .help = "Images, each with a text file of its objects, as Ultralytics and Darknet keep them. "
            "Gives `image`, `boxes` (float32 [objects, 4]: x0, y0, x1 and y1 in pixels) and "
            "`labels` (int64 [objects]).",
    .options = options,
    .open = open_set,
    .extras = extras,
};
