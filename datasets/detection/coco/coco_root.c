/* Finding the folder of a COCO file's images, by looking for a few of them. */
#include <stdio.h>

#include "base/error.h"
#include "base/mishap.h"
#include "base/sizes.h"
#include "datasets/detection/annotated.h"
#include "datasets/detection/coco/coco_index.h"
#include "datasets/records/file_names.h"
#include "storage/paths/path_spelling.h"

enum { IMAGES_PROBED = 8 };

static stoker_status list_probes(const coco_index *index, const char *root, text_list *paths,
                                 stoker_error *err)
{
    int64_t count = min_i64(index->image_count, IMAGES_PROBED);
    for (int64_t i = 0; i < count; i++) {
        char path[2 * PATH_MAX];
        const coco_image *image = &index->images[mul_div(index->image_count, i, count)];
        size_t start = path_of_named(path, sizeof path, root, index->texts + image->name);
        if (!store_of(path)->is_remote && !object_exists(path))
            TRY(path_respell(path, start, sizeof path, &(bool){false}, err));
        TRY(text_list_append(paths, path, err));
    }
    return STOKER_OK;
}

/* Gives STOKER_END if none is there. */
static stoker_status probe(const coco_index *index, const char *root, stoker_error *err)
{
    text_list paths = {0};
    object_info infos[IMAGES_PROBED];
    stoker_status status = list_probes(index, root, &paths, err);
    if (status == STOKER_OK)
        status = object_look_many((const char *const *)paths.items, paths.count, infos, err);
    bool found = false;
    for (size_t i = 0; status == STOKER_OK && i < paths.count; i++)
        found |= infos[i].type == OBJECT_FILE;
    text_list_free(&paths);
    return status == STOKER_OK && !found ? STOKER_END : status;
}

/* "train2017" for "instances_train2017.json.gz". */
static span part_of(span name)
{
    const uint8_t *dot = memchr(name.data, '.', name.size);
    return after_last((span){name.data, dot ? (size_t)(dot - name.data) : name.size}, '_');
}

/* Folders that are named for the file's part come first, since parts may share their images' names.
 */
static stoker_status search(const coco_index *index, const char *json_path, char root[PATH_MAX],
                            stoker_error *err)
{
    static const struct {
        const char *start;
        bool ends_with_part;
    } places[] = {{"../", true}, {"../images/", true}, {"", true}, {"images/", true},
                  {"."},         {"images"},           {"data"},   {"../images"},
                  {".."}};
    span folder = {(const uint8_t *)json_path,
                   is_web_address(json_path) ? strcspn(json_path, "?") : strlen(json_path)};
    span name = after_last(folder, '/'), part = part_of(name);
    folder.size -= name.size + 1;
    stoker_status status = STOKER_END;
    for (size_t i = 0; status == STOKER_END && i < COUNT_OF(places); i++) {
        char below[PATH_MAX], joined[PATH_MAX];
        if (places[i].ends_with_part && part.size == 0)
            continue;
        snprintf(below, sizeof below, "%s%.*s", places[i].start,
                 places[i].ends_with_part ? (int)part.size : 0, (const char *)part.data);
        path_join(joined, sizeof joined, folder, text_of(below));
        const object_store *store = store_of(joined);
        stoker_error why;
        memcpy(root, joined, sizeof joined);
        status = store->is_remote ? STOKER_OK : store->real_path(joined, root, &why);
        if (status == STOKER_OK)
            status = probe(index, root, &why);
        if (status != STOKER_OK && status != STOKER_END)
            status = error_is_mishap(&why) ? error_copy(err, &why) : STOKER_END;
    }
    return status;
}

stoker_status coco_find_root(const coco_index *index, const char *json_path, const value *given,
                             char root[PATH_MAX], stoker_error *err)
{
    if (given)
        TRY(folder_resolve(given, root, err));
    stoker_status status = given ? probe(index, root, err) : search(index, json_path, root, err);
    const char *first = index->texts + index->images->name;
    if (status != STOKER_END)
        return status;
    if (!given)
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "the images that %s names, such as %s, are not near it; set `root` to the "
                    "folder that those names start from",
                    json_path, first);
    char found[PATH_MAX];
    bool is_elsewhere = search(index, json_path, found, &(stoker_error){0}) == STOKER_OK;
    return FAIL_AT(given, err, "%s lacks the images that %s names, such as %s%s%s", root, json_path,
                   first, is_elsewhere ? "; they are in " : "", is_elsewhere ? found : "");
}
