/* Gathering a YOLO dataset's images, from folders and from lists. */
#include <stdio.h>

#include "base/random.h"
#include "datasets/detection/annotated.h"
#include "datasets/detection/yolo/yolo_layout.h"
#include "datasets/images/folder_index.h"
#include "datasets/table/line_reader.h"
#include "storage/presence.h"

static const folder_media image_media = {.noun = "image",
                                         .plural = "images",
                                         .listing = "listing images",
                                         .endings = ".jpg, .jpeg, .png, .webp, .bmp",
                                         .undecodable = UNDECODABLE_IMAGES,
                                         .has_extension = is_image_extension};

static size_t source_count(const yolo_layout *l)
{
    return l->sources.size / sizeof(yolo_source);
}

static stoker_status add_image(yolo_layout *l, const char *path, int64_t size, uint64_t version,
                               stoker_error *err)
{
    yolo_image image = {l->paths.size, (uint32_t)source_count(l), size, version, SIZE_UNKNOWN};
    return buffer_append(&l->paths, path, strlen(path) + 1) &&
                   buffer_append(&l->images, &image, sizeof image)
               ? STOKER_OK
               : FAIL_MEMORY(err);
}

/* ---- Folders ---- */

static stoker_status resolve_folder(const char *path, const value *beside, char real[PATH_MAX],
                                    stoker_error *err)
{
    value *named = value_new_beside(beside, VALUE_TEXT, path);
    stoker_status status = named ? folder_resolve(named, real, err) : FAIL_MEMORY(err);
    value_free(named);
    return status;
}

/* Whether a folder that is named for training and one that is held out both lie below the root. */
static bool has_several_splits(const folder_index *index)
{
    bool has_training = false, has_other = false;
    for (size_t i = 0; i < folder_index_folder_count(index); i++) {
        span name = text_of(index->names + index->folders[i].name);
        name.size -= name.size > 0;
        name = after_last(name, '/');
        span word = text_take_word(&name);
        has_training |= text_is_among(word, "train training");
        has_other |= text_is_among(word, "val valid validation test");
    }
    return has_training && has_other;
}

static stoker_status add_folder(yolo_layout *l, yolo_source *source, const value *config,
                                const dataset_context *context, stoker_error *err)
{
    static char *companions[] = {"txt", "yaml", "yml", "names", "data", "cache", "npy"};
    TRY(resolve_folder(source->named, config, source->real, err));
    folder_choice choice = {.media = &image_media,
                            .root = source->real,
                            .flat = true,
                            .config = config,
                            .run_start = wall_clock(),
                            .others.ignored = {companions, COUNT_OF(companions)},
                            .others.lacks_ignore = true};
    folder_index index;
    TRY(folder_index_open(&choice, context, &index, err));
    if (has_several_splits(&index))
        log_message(context->hooks, STOKER_EVENT_WARNING,
                    "%s holds the images for training and those that are held out, and all are "
                    "taken; give one of its folders as `path`, or its data.yaml",
                    source->real);
    stoker_status status = STOKER_OK;
    for (int64_t i = 0; status == STOKER_OK && i < index.image_count; i++) {
        char path[PATH_ROOM];
        folder_index_path(&index, source->real, i, path, sizeof path);
        status = add_image(l, path, index.images[i].size,
                           index.versions ? index.versions[i] : VERSION_UNKNOWN, err);
    }
    l->fingerprint = derive_seed(l->fingerprint, index.fingerprint);
    index_close(&index.kept);
    return status;
}

/* ---- Lists ---- */

/* Darknet's and CVAT's names start from a folder above the list, as in "data/obj/1.jpg". Gives the
 * start of each name that is to go, by the first. */
static stoker_status find_surplus(const char *folder, const char *name, char out[PATH_MAX],
                                  stoker_error *err)
{
    for (const char *rest = name; rest && name[0] != '/' && !name_is_url(text_of(name));) {
        char path[PATH_ROOM];
        path_join(path, sizeof path, text_of(folder), text_of(rest));
        bool exists;
        TRY(object_find(path, &exists, err));
        if (exists) {
            snprintf(out, PATH_MAX, "%.*s", (int)(rest - name), name);
            break;
        }
        rest = strchr(rest, '/');
        rest = rest ? rest + 1 : NULL;
    }
    return STOKER_OK;
}

static stoker_status add_lines(yolo_layout *l, const char *folder, line_reader *lines,
                               stoker_error *err)
{
    char surplus[PATH_MAX] = "";
    for (int64_t first = layout_image_count(l);;) {
        TRY(line_reader_next(lines, err));
        span line = text_trimmed(lines->line);
        char name[PATH_MAX], path[PATH_ROOM];
        if (line.size == 0)
            continue;
        if (!is_image_extension(file_extension(line)) || line.size >= sizeof name)
            return FAIL_AT_LINE(lines, lines->number, err, "'%.*s' is not the name of an image",
                                SHOWN(line));
        for (size_t i = 0; i <= line.size; i++)
            name[i] = (char)(i == line.size ? '\0' : line.data[i] == '\\' ? '/' : line.data[i]);
        if (layout_image_count(l) == first)
            TRY(find_surplus(folder, name, surplus, err));
        const char *rest = name + (text_starts_with(text_of(name), surplus) ? strlen(surplus) : 0);
        path_of_named(path, sizeof path, folder, rest + (strncmp(rest, "./", 2) == 0 ? 2 : 0));
        TRY(add_image(l, path, SIZE_UNKNOWN, VERSION_UNKNOWN, err));
        l->fingerprint = hash_text(l->fingerprint, basename(name));
    }
}

static stoker_status add_list(yolo_layout *l, yolo_source *source, stoker_error *err)
{
    file_list list = {0};
    line_reader lines = {0};
    TRY(file_list_of_one(source->named, &list, err));
    folder_of(source->named, source->named);
    stoker_status status = line_reader_open(&lines, list.files, NULL, err);
    if (status == STOKER_OK)
        status = add_lines(l, source->named, &lines, err);
    if (status == STOKER_END)
        status = layout_image_count(l) > source->first
                     ? STOKER_OK
                     : FAIL(err, STOKER_ERROR_CONFIG, "%s lists no images", list.files->path);
    line_reader_free(&lines);
    file_list_free(&list);
    return status;
}

stoker_status layout_add(yolo_layout *l, const char *path, const value *config,
                         const dataset_context *context, stoker_error *err)
{
    yolo_source source = {.first = layout_image_count(l)};
    if (text_ends_with(text_of(path), ".json"))
        return FAIL_AT(value_get(config, "path"), err, "for a JSON file, set `type: coco`");
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/')
        size--;
    snprintf(source.named, sizeof source.named, "%.*s", (int)size, path);
    TRY(text_ends_with(text_of(path), ".txt") ? add_list(l, &source, err)
                                              : add_folder(l, &source, config, context, err));
    source.end = layout_image_count(l);
    return buffer_append(&l->sources, &source, sizeof source) ? STOKER_OK : FAIL_MEMORY(err);
}

void layout_free(yolo_layout *l)
{
    buffer_free(&l->paths);
    buffer_free(&l->images);
    buffer_free(&l->sources);
}
