#include "datasets/survey/census.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/mishap.h"
#include "datasets/records/file_names.h"
#include "datasets/records/partitions.h"
#include "datasets/table/table_folder.h"
#include "storage/streams/decompressor.h"

enum { MAX_DEPTH = 12, MAX_DOCUMENTS = 24, MEDIA_PER_FOLDER = 4, MEDIA_FOLDERS_SEEN = 3 };

static file_family family_of(const char *path)
{
    static const char *const extensions[FAMILY_COUNT] = {
        [FAMILY_COLUMNS] = "parquet pq parq arrow feather ipc arrows",
        [FAMILY_TAR] = "tar tgz tzst",
        [FAMILY_TEXT_TABLE] = "csv tsv psv jsonl ndjson",
        [FAMILY_ARRAYS] = "npy npz safetensors",
        [FAMILY_TOKENS] = "bin"};
    span name = name_without_compression(after_last(text_of(path), '/'));
    span extension = file_extension(name);
    for (int family = 0; family < FAMILY_COUNT; family++)
        if (extensions[family] && text_is_among(extension, extensions[family]))
            return family;
    if (text_starts_with(extension, "tfrec") || is_bare_shard_name(path))
        return FAMILY_TFRECORD;
    if (text_ends_with(name, "-ubyte"))
        return FAMILY_ARRAYS;
    if (text_matches(extension, text_of("json")) && name.size < after_last(text_of(path), '/').size)
        return FAMILY_TEXT_TABLE; /* as C4 names its JSON Lines */
    return is_image_extension(extension)   ? FAMILY_IMAGES
           : is_audio_extension(extension) ? FAMILY_SOUNDS
           : is_video_extension(extension) ? FAMILY_VIDEOS
                                           : FAMILY_COUNT;
}

/* A file that the user has named is data, whatever it is called. */
static file_family family_of_named(const char *path)
{
    file_family family = family_of(path);
    return family != FAMILY_COUNT                  ? family
           : text_ends_with(text_of(path), ".idx") ? FAMILY_TOKENS
                                                   : FAMILY_TEXT_TABLE;
}

static stoker_status note_document(census *c, const char *path, stoker_error *err)
{
    span extension = file_extension(name_without_compression(after_last(text_of(path), '/')));
    return text_is_among(extension, "json yaml yml") && c->documents.count < MAX_DOCUMENTS
               ? text_list_append(&c->documents, path, err)
               : STOKER_OK;
}

/* ---- Folders ---- */

typedef struct visit {
    census *census;
    const char *folder;
    text_list subfolders;
    int media;
} visit;

static bool needs_info(void *user, const char *name, bool is_file)
{
    (void)user, (void)name;
    return !is_file;
}

static stoker_status take_entry(void *user, const char *name, const object_info *info,
                                stoker_error *err)
{
    visit *v = user;
    char path[PATH_MAX];
    if (is_hidden(text_of(name)) || is_litter(text_of(name)) ||
        snprintf(path, sizeof path, "%s/%s", v->folder, name) >= (int)sizeof path)
        return STOKER_OK;
    if (info && info->type == OBJECT_FOLDER)
        return text_list_append(&v->subfolders, path, err);
    TRY(note_document(v->census, path, err));
    file_family family = family_of(path);
    bool is_media = family == FAMILY_IMAGES || family == FAMILY_SOUNDS || family == FAMILY_VIDEOS;
    if (family == FAMILY_COUNT || (is_media && v->media++ >= MEDIA_PER_FOLDER))
        return STOKER_OK;
    return text_list_append(&v->census->files[family], path, err);
}

static void sort_texts(text_list *list)
{
    if (list->count > 0)
        qsort(list->items, list->count, sizeof *list->items, compare_texts);
}

static size_t count_media(const census *c)
{
    return c->files[FAMILY_IMAGES].count + c->files[FAMILY_SOUNDS].count +
           c->files[FAMILY_VIDEOS].count;
}

/* A few folders of classes tell all, and there may be thousands. So does one file of columns. */
static stoker_status walk(census *c, const char *folder, int depth, stoker_error *err)
{
    visit v = {c, folder};
    stoker_status status = object_list(folder, &(folder_reader){&v, needs_info, take_entry}, err);
    sort_texts(&v.subfolders);
    int with_media = 0;
    for (size_t i = 0; status == STOKER_OK && depth < MAX_DEPTH && i < v.subfolders.count; i++) {
        const char *subfolder = v.subfolders.items[i];
        size_t before = count_media(c);
        span name = after_last(text_of(subfolder), '/');
        if (c->files[FAMILY_COLUMNS].count == 0 &&
            (with_media < MEDIA_FOLDERS_SEEN || part_named_by(text_take_word(&name))))
            status = walk(c, subfolder, depth + 1, err);
        with_media += count_media(c) > before;
    }
    text_list_free(&v.subfolders);
    return status;
}

static stoker_status take_named_files(const value *path, census *c, stoker_error *err)
{
    file_list list = {0};
    TRY(file_list_resolve_stems(path, ".bin", &list, err));
    stoker_status status = list.count == 1 ? note_document(c, list.files->path, err) : STOKER_OK;
    for (const data_file *f = list.files; status == STOKER_OK && f < list.files + list.count; f++) {
        file_family family = list.count == 1 ? family_of_named(f->path) : family_of(f->path);
        if (family != FAMILY_COUNT)
            status = text_list_append(&c->files[family], f->path, err);
    }
    file_list_free(&list);
    return status;
}

stoker_status census_take(const value *path, census *out, stoker_error *err)
{
    char *absolute = path_resolve(path);
    if (!absolute)
        return FAIL_MEMORY(err);
    snprintf(out->given, sizeof out->given, "%s", absolute);
    free(absolute);
    object_info info;
    stoker_status status = object_look(out->given, &info, err);
    if (status != STOKER_OK && (is_runtime_failure(status) || error_is_mishap(err)))
        return status;
    if ((out->is_folder = info.type == OBJECT_FOLDER))
        TRY(folder_resolve(path, out->given, err));
    TRY(out->is_folder ? walk(out, out->given, 0, err) : take_named_files(path, out, err));
    for (int family = 0; family < FAMILY_COUNT; family++)
        sort_texts(&out->files[family]);
    sort_texts(&out->documents);
    return STOKER_OK;
}

void census_free(census *c)
{
    for (int family = 0; family < FAMILY_COUNT; family++)
        text_list_free(&c->files[family]);
    text_list_free(&c->documents);
}

/* ---- Parts ---- */

data_part part_named_by(span word)
{
    return text_is_among(word, "train training")                  ? PART_TRAIN
           : text_is_among(word, "val valid validation dev eval") ? PART_VALIDATION
           : text_is_among(word, "test testing")                  ? PART_TEST
                                                                  : PART_UNNAMED;
}

data_part census_part_of(const census *c, const char *file)
{
    if (!c->is_folder)
        return PART_UNNAMED;
    span rest = text_of(file + strlen(c->given));
    if (text_starts_with(after_last(rest, '/'), "t10k-")) /* MNIST's */
        return PART_TEST;
    data_part part = PART_UNNAMED;
    for (const char *at = (const char *)rest.data; !part && *at; at += *at == '/') {
        span name = {(const uint8_t *)at, strcspn(at, "/")};
        at += name.size;
        if (*at && !folder_may_name_split(name))
            continue;
        for (span word; !part && (word = text_take_word(&name)).size > 0;)
            part = part_named_by(word);
    }
    return part;
}
