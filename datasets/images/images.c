/* The `images` and `videos` datasets: a folder for each class, a flat folder, or a list of paths.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/sample.h"
#include "datasets/images/folder_level.h"
#include "datasets/images/image_list.h"
#include "datasets/records/class_names.h"
#include "datasets/records/image_options.h"
#include "storage/sample_source.h"

enum { IMAGE_FIELD, LABEL_FIELD, CAPTION_FIELD, FIELD_COUNT };

typedef struct settings {
    const char *type;
    const char *index;
    bool flat;
    const value *path, *classes, *labels, *captions, *ignore;
    image_options image;
} settings;

// clang-format off
#define FOLDER_OPTIONS(noun) \
    {"type", OPTION_TEXT, offsetof(settings, type), .help = "`" noun "s`", .required = true}, \
    {"path", OPTION_VALUE, offsetof(settings, path), \
     .help = "a folder that holds a folder for each class, or the " noun "s themselves; or a " \
             "list of such folders, of files and of patterns", \
     .required = true}, \
    {"flat", OPTION_BOOL, offsetof(settings, flat), "false", \
     "take every " noun " below `path`, and do not read its folders as classes"}, \
    {"classes", OPTION_VALUE, offsetof(settings, classes), \
     .help = "the class folders to take, in the order of their labels: a list, or braces such " \
             "as `\"{0..11}\"`"}, \
    {"labels", OPTION_VALUE, offsetof(settings, labels), \
     .help = "for a list of files: a number for each, in place of the folder that it lies in"}, \
    {"captions", OPTION_VALUE, offsetof(settings, captions), \
     .help = "adds the field `caption`, from the file beside each " noun " that has this " \
             "ending, such as `txt`; or a map with the keys below"}, \
    {"ignore", OPTION_VALUE, offsetof(settings, ignore), \
     .help = "endings or whole names of files that are left out without a warning, such as " \
             "`[json, LICENSE]`"}, \
    INDEX_OPTION(settings)
// clang-format on

static const option images_options[] = {FOLDER_OPTIONS("image"), IMAGE_OPTIONS(settings), {0}};

static const option videos_options[] = {
    FOLDER_OPTIONS("video"),
    {"allow_truncated", OPTION_BOOL, offsetof(settings, image.allow_truncated), "false",
     "take the frames that a truncated video has, instead of failing"},
    {0},
};

static const folder_media images = {.noun = "image",
                                    .plural = "images",
                                    .listing = "listing images",
                                    .endings = ".jpg, .jpeg, .png, .webp, .bmp",
                                    .undecodable = UNDECODABLE_IMAGES,
                                    .has_extension = is_image_extension,
                                    .kind = STOKER_KIND_ENCODED_IMAGE,
                                    .options = images_options};
static const folder_media videos = {.noun = "video",
                                    .plural = "videos",
                                    .listing = "listing videos",
                                    .endings = ".mp4, .mov, .mkv, .webm, .avi",
                                    .has_extension = is_video_extension,
                                    .kind = STOKER_KIND_ENCODED_VIDEO,
                                    .options = videos_options};

typedef struct image_folder {
    const folder_media *media;
    char root[PATH_MAX]; /* empty for a list */
    image_list list;
    bool is_remote;
    int64_t run_start;
    folder_index index;
    captions captions;
    sample_source video; /* the last sample's */
    const char **class_names;
    stoker_field fields[FIELD_COUNT];
} image_folder;

static void describe(void *user, int64_t index, char *text, size_t capacity)
{
    const image_folder *folder = user;
    folder_index_path(&folder->index, folder->root, index, text, capacity);
}

static uint64_t version_of(const image_folder *folder, int64_t index)
{
    return folder->index.versions ? folder->index.versions[index] : VERSION_UNKNOWN;
}

/* The index cannot tell that of a very large file. */
static int64_t size_of(const image_folder *folder, int64_t index)
{
    uint32_t size = folder->index.images[index].size;
    return size < UINT32_MAX ? (int64_t)size : SIZE_UNKNOWN;
}

static bool has_captions(const image_folder *folder)
{
    return folder->captions.endings.count > 0;
}

/* A local one may have been edited since it was listed, and is quickly looked at. */
static listed_caption caption_of(const image_folder *folder, int64_t index)
{
    if (!folder->is_remote || !folder->index.captions)
        return (listed_caption){.spelling = CAPTION_UNLISTED};
    listed_caption listed = folder->index.captions[index];
    listed.version = folder->index.versions ? listed.version : VERSION_UNKNOWN;
    return listed;
}

/* Whether the sample is read only for the header of its file. */
static bool only_peeks(const stoker_sample *sample)
{
    return sample->cells[IMAGE_FIELD].enough > 0;
}

static stoker_status fill(void *user, int64_t index, stoker_sample *sample, stoker_error *err)
{
    image_folder *folder = user;
    const indexed_image *image = &folder->index.images[index];
    int64_t *label = stoker_sample_data(sample, LABEL_FIELD);
    *label = folder->index.folders[image->folder].label;

    char path[2 * PATH_MAX];
    describe(user, index, path, sizeof path);
    if (has_captions(folder) && !only_peeks(sample))
        TRY(captions_fill(&folder->captions, path, caption_of(folder, index), sample, CAPTION_FIELD,
                          err));
    int64_t size = size_of(folder, index);
    sample_file file = {path,
                        size,
                        folder->run_start,
                        folder->is_remote && size != SIZE_UNKNOWN,
                        version_of(folder, index),
                        .is_read_in_part = folder->media == &videos};
    TRY(sample_file_open(&file, err));
    if (!file.is_read_in_part)
        return sample_file_fill(&file, sample, IMAGE_FIELD, err);
    sample->cells[IMAGE_FIELD].source = &folder->video.base;
    return sample_source_adopt(&folder->video, &file, err);
}

static void read_ahead_start(void *user, int64_t index, int64_t bytes)
{
    const image_folder *folder = user;
    char path[2 * PATH_MAX];
    describe(user, index, path, sizeof path);
    object_expect(&(data_file){path, path, size_of(folder, index), version_of(folder, index)}, 0,
                  min_i64(folder->index.images[index].size, bytes));
}

static void read_ahead(void *user, int64_t index)
{
    const image_folder *folder = user;
    char path[2 * PATH_MAX];
    read_ahead_start(user, index, folder->media == &videos ? VIDEO_HEAD_BYTES : MAX_VALUE_BYTES);
    if (!has_captions(folder))
        return;
    describe(user, index, path, sizeof path);
    captions_read_ahead(&folder->captions, path, caption_of(folder, index));
}

static void list_files(void *user, file_visitor visit, void *visitor)
{
    const folder_index *index = &((const image_folder *)user)->index;
    for (const indexed_image *i = index->images; i < index->images + index->image_count; i++) {
        char name[PATH_MAX];
        snprintf(name, sizeof name, "%s%s", index->names + index->folders[i->folder].name,
                 index->names + i->name);
        visit(visitor, name, i->size);
    }
}

static bool read_labels(void *user, int field, int64_t *labels)
{
    (void)field;
    const folder_index *index = &((const image_folder *)user)->index;
    for (int64_t i = 0; i < index->image_count; i++)
        labels[i] = index->folders[index->images[i].folder].label;
    return true;
}

/* Each image takes a request of its own in any order, so there are no blocks to keep to. */
static dataset_extras extras(void *user)
{
    return (dataset_extras){.list_files = list_files,
                            .read_labels = read_labels,
                            .read_ahead_start = read_ahead_start,
                            .is_remote = ((const image_folder *)user)->is_remote};
}

static void close_folder(void *user)
{
    image_folder *folder = user;
    index_close(&folder->index.kept);
    image_list_free(&folder->list);
    sample_source_free(&folder->video);
    text_list_free(&folder->captions.endings);
    free(folder->class_names);
    free(folder);
}

static stoker_status declare_fields(image_folder *folder, image_options image, stoker_error *err)
{
    const folder_index *index = &folder->index;
    if (index->class_count > 0 &&
        !(folder->class_names = calloc((size_t)index->class_count, sizeof(char *))))
        return FAIL_MEMORY(err);
    for (int64_t i = 0; i < index->class_count; i++)
        folder->class_names[i] = index->names + index->class_names[i];
    folder->fields[IMAGE_FIELD] = (stoker_field){.struct_size = sizeof(stoker_field),
                                                 .name = folder->media->noun,
                                                 .kind = folder->media->kind};
    folder->fields[LABEL_FIELD] = (stoker_field){.struct_size = sizeof(stoker_field),
                                                 .name = "label",
                                                 .dtype = STOKER_INT64,
                                                 .class_names = folder->class_names,
                                                 .class_count = index->class_count};
    folder->fields[CAPTION_FIELD] = (stoker_field){
        .struct_size = sizeof(stoker_field), .name = "caption", .kind = STOKER_KIND_TEXT};
    return image_field_flags(image, &folder->fields[IMAGE_FIELD].flags, err);
}

static stoker_status open_one_folder(image_folder *folder, const settings *set,
                                     folder_choice *choice, const dataset_context *context,
                                     stoker_error *err)
{
    if (set->labels)
        return FAIL_AT(set->labels, err, "these are for a list of files, and `path` is a folder");
    TRY(folder_resolve(set->path, folder->root, err));
    stoker_status status = folder_index_open(choice, context, &folder->index, err);
    if (status != STOKER_OK)
        value_locate(set->path, err);
    return status;
}

static stoker_status open_index(image_folder *folder, const settings *set,
                                const dataset_context *context, stoker_error *err)
{
    folder_choice choice = {folder->root, set->flat, .config = set->path->parent,
                            .run_start = folder->run_start, .media = folder->media};
    choice.others.captions = has_captions(folder) ? &folder->captions : NULL;
    if (set->classes && set->flat)
        return FAIL_AT(set->classes, err, "there are no classes under `flat: true`");
    stoker_status status =
        set->classes ? class_names_read(set->classes, &choice.classes, err) : STOKER_OK;
    if (status == STOKER_OK)
        status = endings_read(set->ignore, &choice.others.ignored, err);
    if (status == STOKER_OK)
        status = image_list_is_meant(set->path, folder->media)
                     ? image_list_open(&folder->list, &choice, context, &folder->index, err)
                     : open_one_folder(folder, set, &choice, context, err);
    text_list_free(&choice.classes);
    text_list_free(&choice.others.ignored);
    return status;
}

static stoker_status warn_of_classes(const image_folder *folder, const stoker_hooks *hooks,
                                     stoker_error *err)
{
    if (folder->index.class_count == 0)
        log_message(hooks, STOKER_EVENT_NOTE, "%s has no class folders, so every label is 0",
                    folder->root);
    class_order_warn(&folder->fields[LABEL_FIELD], "on the dataset", hooks);
    return folder->root[0] ? folder_level_warn(&folder->index, folder->root, hooks, err)
                           : STOKER_OK;
}

static stoker_status load(image_folder *folder, const value *config, const dataset_context *context,
                          stoker_dataset *out, stoker_error *err)
{
    settings set = {0};
    TRY(options_read(folder->media->options, config, &set, err));
    folder->run_start = wall_clock();
    TRY(captions_read(&folder->captions, set.captions, err));
    TRY(open_index(folder, &set, context, err));
    folder->is_remote = folder->list.is_remote || store_of(folder->root)->is_remote;
    TRY(declare_fields(folder, set.image, err));
    out->fields = folder->fields;
    out->field_count = has_captions(folder) ? FIELD_COUNT : CAPTION_FIELD;
    out->length = folder->index.image_count;
    out->fill = fill;
    out->describe = describe;
    out->read_ahead = read_ahead;
    out->fingerprint = folder->index.fingerprint;
    /* Captions are the labels of most folders that have them. */
    return set.flat || set.classes || set.labels ||
                   (has_captions(folder) && folder->index.class_count == 0)
               ? STOKER_OK
               : warn_of_classes(folder, context->hooks, err);
}

static stoker_status open_folder(const folder_media *media, const value *config,
                                 const dataset_context *context, stoker_dataset *out,
                                 stoker_error *err)
{
    image_folder *folder = calloc(1, sizeof *folder);
    if (!folder)
        return FAIL_MEMORY(err);
    folder->media = media;
    return dataset_adopt(out, folder, close_folder, load(folder, config, context, out, err));
}

static stoker_status open_images(const value *config, const dataset_context *context,
                                 stoker_dataset *out, stoker_error *err)
{
    return open_folder(&images, config, context, out, err);
}

static stoker_status open_videos(const value *config, const dataset_context *context,
                                 stoker_dataset *out, stoker_error *err)
{
    return open_folder(&videos, config, context, out, err);
}

const dataset_type images_dataset_type = {
    .name = "images",
    .help =
        "Image files in a folder for each class, in the order of torchvision's ImageFolder. "
        "Gives `image` (RGB) and `label` (int64: the class's position among the folders, sorted "
        "by name; 0 in a flat folder).",
    .options = images_options,
    .item_title = "The `captions` of `images` and `videos`",
    .item_options = caption_options,
    .open = open_images,
    .extras = extras,
};

const dataset_type videos_dataset_type = {
    .name = "videos",
    .help = "Video files in a folder for each class, listed as `images` lists images. Gives "
            "`video` and `label`.",
    .options = videos_options,
    .open = open_videos,
    .extras = extras,
};
