#include "datasets/images/folder_index.h"

#include <limits.h>
#include <stdio.h>

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"

/* Rewriting a file leaves its folder's stamp alone, and looking at a million files takes too long.
 * One that this misses is still read rightly; only the fingerprint lags. */
enum { SIZES_CHECKED = 4096 };

/* Raise it when a scan comes to keep other facts or warnings. */
enum { SCAN_VERSION = 2 };

bool folder_ignores(const folder_choice *choice, const char *name)
{
    span ending = file_extension(text_of(name));
    for (size_t i = 0; i < choice->others.ignored.count; i++) {
        span ignored = text_of(choice->others.ignored.items[i]);
        if (text_matches(ending, ignored) || text_matches(text_of(name + (*name == '.')), ignored))
            return true;
    }
    return false;
}

bool folder_takes(const folder_choice *choice, const char *name)
{
    return is_media_name(choice->media, name) && !folder_ignores(choice, name);
}

static folder_index view_of(const dataset_index *kept)
{
    const span *sections = kept->sections;
    folder_index index = {
        .kept = *kept,
        .names = (const char *)sections[FOLDER_NAMES].data,
        .folders = (const indexed_folder *)sections[FOLDER_FOLDERS].data,
        .images = (const indexed_image *)sections[FOLDER_IMAGES].data,
        .image_count = (int64_t)(sections[FOLDER_IMAGES].size / sizeof(indexed_image)),
        .class_names = (const uint64_t *)sections[FOLDER_CLASSES].data,
        .class_count = (int64_t)(sections[FOLDER_CLASSES].size / sizeof(uint64_t)),
    };
    if (!kept->is_published &&
        sections[FOLDER_VERSIONS].size == index.image_count * sizeof(uint64_t))
        index.versions = (const uint64_t *)sections[FOLDER_VERSIONS].data;
    span fingerprint = sections[FOLDER_FINGERPRINT];
    span_read(&fingerprint, &index.fingerprint, sizeof index.fingerprint);
    if (fingerprint.size == index.image_count * sizeof(listed_caption))
        index.captions = (const listed_caption *)fingerprint.data;
    return index;
}

static bool is_well_formed(const folder_index *index)
{
    size_t names = index->kept.sections[FOLDER_NAMES].size,
           folders = folder_index_folder_count(index);
    bool ok = index->image_count > 0;
    for (size_t i = 0; ok && i < folders; i++)
        ok = index->folders[i].name < names;
    for (int64_t i = 0; ok && i < index->class_count; i++)
        ok = index->class_names[i] < names;
    for (int64_t i = 0; ok && i < index->image_count; i++)
        ok = index->images[i].name < names && index->images[i].folder < folders;
    return ok;
}

static bool folders_are_unchanged(const folder_index *index, const char *root)
{
    for (size_t i = 0; i < folder_index_folder_count(index); i++) {
        char path[PATH_MAX];
        object_info info;
        snprintf(path, sizeof path, "%s/%s", root, index->names + index->folders[i].name);
        object_look(path, &info, NULL);
        if (object_stamp(&info) != index->folders[i].stamp)
            return false;
    }
    return true;
}

static bool sizes_are_unchanged(const folder_index *index, const char *root)
{
    int64_t stride = divide_up(index->image_count, SIZES_CHECKED);
    for (int64_t i = 0; i < index->image_count; i += stride) {
        char path[PATH_MAX];
        object_info info;
        folder_index_path(index, root, i, path, sizeof path);
        object_look(path, &info, NULL);
        if (indexed_size(&info) != index->images[i].size)
            return false;
    }
    return true;
}

/* Only a listing shows what a remote folder holds, but one does for all who were waiting for it. */
static bool is_current(void *user, const dataset_index *kept)
{
    const folder_choice *choice = user;
    folder_index index = view_of(kept);
    if (store_of(choice->root)->is_remote)
        return is_well_formed(&index) && (int64_t)index.folders->stamp >= choice->run_start &&
               (int64_t)index.folders->stamp <= wall_clock();
    return is_well_formed(&index) && folders_are_unchanged(&index, choice->root) &&
           sizes_are_unchanged(&index, choice->root);
}

static bool is_sound(void *user, const dataset_index *kept)
{
    (void)user;
    folder_index index = view_of(kept);
    return is_well_formed(&index);
}

static stoker_status fits(void *user, const dataset_index *kept, stoker_error *err)
{
    folder_index index = view_of(kept);
    return folder_index_fits(&index, user, err);
}

static uint64_t hash_texts(uint64_t hash, const text_list *texts)
{
    for (size_t i = 0; i < texts->count; i++)
        hash = hash_text(hash, texts->items[i]);
    return hash;
}

static uint64_t hash_choice(const folder_choice *choice, const char *root)
{
    const other_uses *others = &choice->others;
    uint64_t hash = hash_texts(hash_text(choice->flat, root), &choice->classes);
    if (others->ignored.count > 0)
        hash = hash_texts(hash_text(hash, "ignore"), &others->ignored);
    if (others->captions)
        hash =
            hash_texts(derive_seed(hash, !others->captions->fallback), &others->captions->endings);
    return hash;
}

stoker_status folder_index_open(folder_choice *choice, const dataset_context *context,
                                folder_index *out, stoker_error *err)
{
    /* One URL may name folders in several stores. */
    uint64_t route = store_of(choice->root)->is_remote ? stores_route() : 0;
    index_recipe recipe = {.name = choice->media->plural,
                           .label = choice->media->listing,
                           .identity =
                               derive_seed(hash_choice(choice, choice->root) + route, SCAN_VERSION),
                           .user = choice,
                           .build = folder_scan,
                           .is_current = is_current,
                           .config = choice->config,
                           .content = hash_choice(choice, NULL),
                           .is_sound = is_sound,
                           .fits = fits};
    dataset_index kept;
    TRY(index_open(&recipe, context, &kept, err));
    *out = view_of(&kept);
    return STOKER_OK;
}

void folder_index_path(const folder_index *index, const char *root, int64_t image, char *path,
                       size_t capacity)
{
    const indexed_image *entry = &index->images[image];
    char below[2 * PATH_MAX];
    snprintf(below, sizeof below, "%s%s", index->names + index->folders[entry->folder].name,
             index->names + entry->name);
    if (root[0])
        path_join(path, capacity, text_of(root), text_of(below));
    else
        snprintf(path, capacity, "%s", below);
}
