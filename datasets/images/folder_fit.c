/* Whether a published index fits a folder, by a few looks and a part of two listings. What these
 * miss shows later, since a remote image must have its indexed size when it is read. */
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "base/mishap.h"
#include "base/sizes.h"
#include "datasets/images/folder_listing.h"
#include "datasets/records/file_names.h"
#include "datasets/records/index/text_set.h"

enum { IMAGES_PROBED = 32, ENTRIES_COMPARED = 999 };

static stoker_status compare_sizes(const folder_index *index, const text_list *paths,
                                   stoker_error *err)
{
    object_info infos[IMAGES_PROBED];
    TRY(object_look_many((const char *const *)paths->items, paths->count, infos, err));
    for (size_t i = 0; i < paths->count; i++) {
        uint32_t size = index->images[mul_div(index->image_count, i, paths->count)].size;
        if (indexed_size(&infos[i]) == size)
            continue;
        if (infos[i].type == OBJECT_ABSENT)
            return FAIL(err, STOKER_ERROR_CONFIG, "%s is missing", paths->items[i]);
        return FAIL(err, STOKER_ERROR_CONFIG, "%s has %" PRId64 " bytes, and had %" PRIu32,
                    paths->items[i], infos[i].size, size);
    }
    return STOKER_OK;
}

static stoker_status probe_images(const folder_index *index, const char *root, stoker_error *err)
{
    text_list paths = {0};
    stoker_status status = STOKER_OK;
    int64_t count = min_i64(index->image_count, IMAGES_PROBED);
    for (int64_t i = 0; status == STOKER_OK && i < count; i++) {
        char path[2 * PATH_MAX];
        folder_index_path(index, root, mul_div(index->image_count, i, count), path, sizeof path);
        status = text_list_append(&paths, path, err);
    }
    if (status == STOKER_OK)
        status = compare_sizes(index, &paths, err);
    text_list_free(&paths);
    return status;
}

/* ---- What has been added ---- */

typedef struct comparison {
    const char *path;
    const folder_choice *choice;
    text_set known;
    bool wants_images;
    int seen;
} comparison;

static bool needs_info(void *user, const char *name, bool is_file)
{
    (void)user;
    return !is_file && name[0] != '.';
}

static stoker_status compare_entry(void *user, const char *name, const object_info *info,
                                   stoker_error *err)
{
    comparison *c = user;
    bool counts =
        (info && info->type == OBJECT_FOLDER) || (c->wants_images && folder_takes(c->choice, name));
    if (counts && !is_hidden(text_of(name)) && !is_litter(text_of(name)) &&
        text_set_find(&c->known, text_of(name)) < 0)
        return FAIL(err, STOKER_ERROR_CONFIG, "it lacks %s%s", c->path, name);
    return ++c->seen < ENTRIES_COMPARED ? STOKER_OK : STOKER_END;
}

static bool gather_names(const folder_index *index, uint32_t folder, comparison *c)
{
    const char *prefix = index->names + index->folders[folder].name;
    bool ok = true;
    for (size_t i = 0; ok && i < folder_index_folder_count(index); i++) {
        const char *name = index->names + index->folders[i].name;
        if (strncmp(name, prefix, strlen(prefix)) == 0) {
            name += strlen(prefix);
            ok = text_set_add(&c->known, (span){(const uint8_t *)name, strcspn(name, "/")}) >= 0;
        }
    }
    for (int64_t i = 0; ok && i < index->image_count; i++)
        if (index->images[i].folder == folder)
            ok = text_set_add(&c->known, text_of(index->names + index->images[i].name)) >= 0;
    return ok;
}

/* A store may allow reading and forbid listing, and then the looks must do. */
static stoker_status compare_folder(const folder_index *index, const folder_choice *choice,
                                    uint32_t folder, stoker_error *err)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", choice->root, index->names + index->folders[folder].name);
    comparison c = {path, choice, .wants_images = folder > 0 || index->class_count == 0};
    stoker_error why;
    stoker_status status =
        gather_names(index, folder, &c)
            ? object_list(path, &(folder_reader){&c, needs_info, compare_entry}, &why)
            : FAIL_MEMORY(&why);
    text_set_free(&c.known);
    if (status == STOKER_OK || status == STOKER_END)
        return STOKER_OK;
    return status == STOKER_ERROR_CONFIG || error_is_mishap(&why) ? error_copy(err, &why)
                                                                  : STOKER_OK;
}

stoker_status folder_index_fits(const folder_index *index, const folder_choice *choice,
                                stoker_error *err)
{
    TRY(probe_images(index, choice->root, err));
    if (is_web_address(choice->root))
        return STOKER_OK;
    TRY(compare_folder(index, choice, 0, err));
    uint32_t last = index->images[index->image_count - 1].folder;
    return last > 0 ? compare_folder(index, choice, last, err) : STOKER_OK;
}
