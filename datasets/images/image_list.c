#include "datasets/images/image_list.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/random.h"
#include "datasets/images/folder_listing.h"
#include "datasets/records/index/text_set.h"
#include "storage/paths/wildcards.h"
#include "storage/presence.h"

/* Each image has an indexed_folder of its own, with an empty name, for its label. Until all are
 * known, a label is a number in `seen`. */
typedef struct gathering {
    image_list *list;
    const folder_choice *choice;
    const dataset_context *context;
    text_set seen;        /* the names of the classes, */
    text_list seen_names; /* and the same by number */
} gathering;

static int64_t image_count(const image_list *list)
{
    return (int64_t)(list->images.size / sizeof(indexed_image));
}

static indexed_folder *folders_of(const image_list *list)
{
    return (indexed_folder *)list->folders.data;
}

static bool add_name(image_list *list, const char *name)
{
    return buffer_append(&list->names, name, strlen(name) + 1);
}

/* ---- Gathering ---- */

static stoker_status see_class(gathering *g, const char *name, int64_t *number, stoker_error *err)
{
    if ((*number = text_set_add(&g->seen, text_of(name))) < 0)
        return FAIL_MEMORY(err);
    return (size_t)*number < g->seen_names.count ? STOKER_OK
                                                 : text_list_append(&g->seen_names, name, err);
}

/* The class of an image that has no other: the name of the folder that it lies in. */
static stoker_status see_folder_of(gathering *g, const char *path, int64_t *number,
                                   stoker_error *err)
{
    char name[PATH_MAX];
    const char *end = memrchr(path, '/', is_web_address(path) ? strcspn(path, "?") : strlen(path));
    const char *start = end ? memrchr(path, '/', (size_t)(end - path)) : NULL;
    start = start ? start + 1 : path;
    snprintf(name, sizeof name, "%.*s", end ? (int)(end - start) : 0, start);
    return see_class(g, name, number, err);
}

static stoker_status add_image(gathering *g, const char *path, uint32_t size, uint64_t version,
                               const char *class_name, stoker_error *err)
{
    image_list *list = g->list;
    indexed_image image = {list->names.size, (uint32_t)image_count(list), size};
    indexed_folder folder = {0};
    if (image.folder > 0 && list->is_remote != store_of(path)->is_remote)
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "some of these %s are local and some are remote; use a `mix` of the two",
                    g->choice->media->plural);
    list->is_remote = store_of(path)->is_remote;
    TRY(class_name ? see_class(g, class_name, &folder.label, err)
                   : see_folder_of(g, path, &folder.label, err));
    return add_name(list, path) && buffer_append(&list->images, &image, sizeof image) &&
                   buffer_append(&list->folders, &folder, sizeof folder) &&
                   buffer_append(&list->versions, &version, sizeof version) &&
                   buffer_append(&list->captions, &(listed_caption){.spelling = CAPTION_UNLISTED},
                                 sizeof(listed_caption))
               ? STOKER_OK
               : FAIL_MEMORY(err);
}

static stoker_status add_indexed(gathering *g, const folder_index *index, const char *root,
                                 stoker_error *err)
{
    int64_t unused;
    for (int64_t label = 0; label < index->class_count; label++) /* an empty one counts too */
        TRY(see_class(g, index->names + index->class_names[label], &unused, err));
    for (int64_t i = 0; i < index->image_count; i++) {
        char path[2 * PATH_MAX];
        const indexed_image *image = &index->images[i];
        int64_t label = index->folders[image->folder].label;
        folder_index_path(index, root, i, path, sizeof path);
        TRY(add_image(g, path, image->size, index->versions ? index->versions[i] : VERSION_UNKNOWN,
                      index->class_count ? index->names + index->class_names[label] : NULL, err));
        if (index->captions)
            ((listed_caption *)g->list->captions.data)[image_count(g->list) - 1] =
                index->captions[i];
    }
    return STOKER_OK;
}

static stoker_status add_folder(gathering *g, const value *item, stoker_error *err)
{
    char root[PATH_MAX];
    folder_index index;
    folder_choice choice = {root,
                            g->choice->flat,
                            .config = g->choice->config,
                            .run_start = g->choice->run_start,
                            .media = g->choice->media,
                            .others = g->choice->others};
    TRY(folder_resolve(item, root, err));
    stoker_status status = folder_index_open(&choice, g->context, &index, err);
    if (status == STOKER_OK) {
        status = add_indexed(g, &index, root, err);
        index_close(&index.kept);
    }
    if (status != STOKER_OK)
        value_locate(item, err);
    return status;
}

static stoker_status add_files(gathering *g, const value *item, stoker_error *err)
{
    file_list files;
    TRY(file_list_resolve(item, &files, err));
    stoker_status status = STOKER_OK;
    for (size_t i = 0; status == STOKER_OK && i < files.count; i++) {
        const data_file *f = &files.files[i];
        status = add_image(g, f->path, indexed_size(&(object_info){.size = f->size}), f->version,
                           NULL, err);
    }
    file_list_free(&files);
    if (status != STOKER_OK)
        value_locate(item, err);
    return status;
}

static bool looks_like_files(const char *path, const folder_media *media)
{
    char name[PATH_MAX];
    int length = (int)(is_web_address(path) ? strcspn(path, "?") : strlen(path));
    snprintf(name, sizeof name, "%.*s", length, path);
    return has_wildcards(name) || is_media_name(media, name);
}

/* Only a listing could tell of a remote one, so that goes by its name. */
static stoker_status find_if_folder(const value *item, const folder_media *media, bool *yes,
                                    stoker_error *err)
{
    bool is_path = item->type == VALUE_TEXT && item->text[0];
    *yes = is_path && !looks_like_files(item->text, media);
    if (!is_path || store_of(item->text)->is_remote)
        return STOKER_OK;
    char *path = path_resolve(item);
    object_info info = {0};
    stoker_status status = path ? object_seek(path, &info, err) : FAIL_MEMORY(err);
    *yes = info.type == OBJECT_FOLDER;
    free(path);
    return status;
}

/* After a failure, opening the list looks again. */
bool image_list_is_meant(const value *path, const folder_media *media)
{
    bool is_folder;
    return path->type != VALUE_TEXT ||
           (looks_like_files(path->text, media) &&
            (find_if_folder(path, media, &is_folder, NULL) != STOKER_OK || !is_folder));
}

/* ---- Labels ---- */

static stoker_status name_classes(image_list *list, const text_list *names, stoker_error *err)
{
    for (size_t i = 0; i < names->count; i++) {
        uint64_t offset = list->names.size;
        if (!add_name(list, names->items[i]) ||
            !buffer_append(&list->classes, &offset, sizeof offset))
            return FAIL_MEMORY(err);
    }
    return STOKER_OK;
}

static stoker_status take_labels(gathering *g, const value *labels, stoker_error *err)
{
    int64_t classes = (int64_t)g->choice->classes.count;
    if (labels->type != VALUE_LIST || (int64_t)labels->count != image_count(g->list))
        return FAIL_AT(labels, err, "expected a list with a number for each of the %" PRId64 " %s",
                       image_count(g->list), g->choice->media->plural);
    for (size_t i = 0; i < labels->count; i++)
        TRY(value_to_int(labels->items[i], INT32_MIN, classes ? classes - 1 : INT64_MAX,
                         &folders_of(g->list)[i].label, err));
    return name_classes(g->list, &g->choice->classes, err);
}

/* Gives each class that was seen its label as its value, or -1 if `names` lacks it. */
static stoker_status number_classes(gathering *g, const text_list *names, stoker_error *err)
{
    text_set listed = {0};
    stoker_status status = STOKER_OK;
    for (size_t i = 0; status == STOKER_OK && i < names->count; i++) {
        int64_t label = text_set_add(&listed, text_of(names->items[i]));
        if (label != (int64_t)i)
            status = label < 0 ? FAIL_MEMORY(err)
                               : FAIL_AT(value_get(g->choice->config, "classes"), err,
                                         "this holds '%s' twice", names->items[i]);
    }
    for (size_t i = 0; status == STOKER_OK && i < g->seen_names.count; i++) {
        span name = text_of(g->seen_names.items[i]);
        *text_set_value(&g->seen, text_set_find(&g->seen, name)) =
            text_set_find_name(&listed, name);
    }
    text_set_free(&listed);
    return status;
}

static stoker_status keep_listed_classes(gathering *g, stoker_error *err)
{
    image_list *list = g->list;
    indexed_image *images = (indexed_image *)list->images.data;
    uint64_t *versions = (uint64_t *)list->versions.data, example = 0;
    int64_t kept = 0, all = image_count(list);
    for (int64_t i = 0; i < all; i++) {
        int64_t *label = &folders_of(list)[i].label;
        if ((*label = *text_set_value(&g->seen, *label)) < 0) {
            example = example ? example : images[i].name;
            continue;
        }
        versions[kept] = versions[i];
        ((listed_caption *)list->captions.data)[kept] = ((listed_caption *)list->captions.data)[i];
        images[kept++] = images[i];
    }
    list->images.size = kept * sizeof *images;
    if (kept == 0)
        return FAIL_AT(value_get(g->choice->config, "classes"), err,
                       "no %s lies in a folder of these names; for classes that are not "
                       "folders, set `labels` too",
                       g->choice->media->noun);
    if (kept < all)
        log_message(g->context->hooks, STOKER_EVENT_WARNING,
                    "`classes` leaves out %" PRId64 " %s%s, such as %s", all - kept,
                    g->choice->media->noun, all - kept == 1 ? "" : "s",
                    (const char *)list->names.data + example);
    return STOKER_OK;
}

static stoker_status label_by_folders(gathering *g, stoker_error *err)
{
    const text_list *names = g->choice->classes.count ? &g->choice->classes : &g->seen_names;
    if (g->choice->flat) {
        for (int64_t i = 0; i < image_count(g->list); i++)
            folders_of(g->list)[i].label = 0;
        return STOKER_OK;
    }
    if (g->seen_names.count > 0)
        qsort(g->seen_names.items, g->seen_names.count, sizeof(char *), compare_texts);
    TRY(number_classes(g, names, err));
    TRY(keep_listed_classes(g, err));
    return name_classes(g->list, names, err);
}

/* ---- All of it ---- */

static stoker_status gather(gathering *g, stoker_error *err)
{
    const value *config = g->choice->config;
    const value *paths = value_get(config, "path"), *labels = value_get(config, "labels");
    if (value_get(config, "index") || g->context->collector)
        return FAIL_AT(paths, err, "an index is for one folder; list the folders in a `mix`");
    if (!add_name(g->list, ""))
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < value_list_count(paths); i++) {
        const value *item = value_list_at(paths, i);
        bool is_folder;
        TRY(find_if_folder(item, g->choice->media, &is_folder, err));
        TRY(is_folder ? add_folder(g, item, err) : add_files(g, item, err));
    }
    if (image_count(g->list) == 0)
        return FAIL_AT(paths, err, "the list is empty");
    return labels ? take_labels(g, labels, err) : label_by_folders(g, err);
}

/* Without the folders, so that the data may move. */
static uint64_t fingerprint_of(const folder_index *index)
{
    uint64_t hash = 0;
    for (const indexed_image *i = index->images; i < index->images + index->image_count; i++) {
        const char *path = index->names + i->name;
        hash = derive_seed(derive_seed(hash, index->folders[i->folder].label), i->size);
        hash = is_web_address(path) ? hash : hash_text(hash, basename(path));
    }
    return hash;
}

stoker_status image_list_open(image_list *list, const folder_choice *choice,
                              const dataset_context *context, folder_index *out, stoker_error *err)
{
    gathering g = {list, choice, context};
    stoker_status status = gather(&g, err);
    text_set_free(&g.seen);
    text_list_free(&g.seen_names);
    TRY(status);
    *out =
        (folder_index){.names = (const char *)list->names.data,
                       .folders = folders_of(list),
                       .images = (const indexed_image *)list->images.data,
                       .image_count = image_count(list),
                       .versions = list->is_remote ? (const uint64_t *)list->versions.data : NULL,
                       .captions = (const listed_caption *)list->captions.data,
                       .class_names = (const uint64_t *)list->classes.data,
                       .class_count = (int64_t)(list->classes.size / sizeof(uint64_t))};
    out->fingerprint = fingerprint_of(out);
    return STOKER_OK;
}

void image_list_free(image_list *list)
{
    buffer_free(&list->names);
    buffer_free(&list->folders);
    buffer_free(&list->images);
    buffer_free(&list->versions);
    buffer_free(&list->captions);
    buffer_free(&list->classes);
}
