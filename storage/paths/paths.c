#include "storage/paths/paths.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/sizes.h"
#include "storage/paths/remote_files.h"
#include "storage/paths/wildcards.h"
#include "storage/presence.h"

char *path_resolve(const value *v)
{
    return store_of(v->text) == &local_store ? value_path(v) : strdup(v->text);
}

/* Whether it begins as a URL does, whatever the store. */
static bool has_scheme(const char *text)
{
    size_t size = strcspn(text, ":/");
    return size > 0 && strncmp(text + size, "://", 3) == 0;
}

stoker_status path_check_local(const char *path, stoker_error *err)
{
    return has_scheme(path) ? FAIL(err, STOKER_ERROR_CONFIG,
                                   "%s is a URL, and stoker takes those only for data that it "
                                   "reads; use a local path here",
                                   path)
                            : STOKER_OK;
}

static stoker_status check_scheme(const char *text, stoker_error *err)
{
    return has_scheme(text) && store_of(text) == &local_store
               ? FAIL(err, STOKER_ERROR_CONFIG, "%s: " KNOWN_SCHEMES, text)
               : STOKER_OK;
}

/* For a path that the config is to blame for, unless memory or descriptors ran out. */
static stoker_status blame_config(stoker_error *why, stoker_error *err)
{
    if (why->status == STOKER_ERROR_IO)
        why->status = STOKER_ERROR_CONFIG;
    return error_copy(err, why);
}

stoker_status file_list_append(file_list *list, const char *path, const object_info *info,
                               stoker_error *err)
{
    if (list->count == FILE_LIST_MAX)
        return FAIL(err, STOKER_ERROR_CONFIG, "more than the limit of %d files", FILE_LIST_MAX);
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 1;
        data_file *files = realloc(list->files, capacity * sizeof *files);
        if (!files)
            return FAIL_MEMORY(err);
        list->files = files;
        list->capacity = capacity;
    }
    /* A query signs a URL and is no part of its name, which then needs a copy of its own. */
    size_t size = strlen(path) + 1, named = is_web_address(path) ? strcspn(path, "?") : size - 1;
    char *copy = calloc(path[named] ? size + named + 1 : size, 1);
    if (!copy)
        return FAIL_MEMORY(err);
    memcpy(copy, path, size);
    const char *name = path[named] ? memcpy(copy + size, path, named) : copy;
    list->files[list->count++] = (data_file){copy, name, info->size, info->version};
    return STOKER_OK;
}

stoker_status file_list_add(file_list *list, const char *path, stoker_error *err)
{
    object_info info;
    stoker_error why;
    if (object_look(path, &info, &why) != STOKER_OK) {
        int number = why.system_errno;
        bool misspelt = number == ENOENT || number == ENOTDIR || number == ENAMETOOLONG;
        return misspelt ? blame_config(&why, err) : error_copy(err, &why);
    }
    if (info.type == OBJECT_FOLDER)
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "%s is a folder; name files, as in data/*.npy or data/train-{000..099}.tar",
                    path);
    if (info.type != OBJECT_FILE)
        return FAIL(err, STOKER_ERROR_CONFIG, "%s is not a regular file", path);
    return file_list_append(list, path, &info, err);
}

/* The end of `path` that the user wrote; before it stands the config's folder or the home. */
static const char *written_part(const char *path, const char *text)
{
    return path + strlen(path) - strlen(text + (strncmp(text, "~/", 2) == 0));
}

static stoker_status add_matches(file_list *list, const char *path, const char *written,
                                 stoker_error *err)
{
    text_list found = {0};
    stoker_status status = wildcards_expand(path, (size_t)(written - path), &found, err);
    if (status == STOKER_OK && found.count == 0)
        status = FAIL(err, STOKER_ERROR_CONFIG, "no file matches %s", path);
    for (size_t i = 0; status == STOKER_OK && i < found.count; i++)
        status = file_list_add(list, found.items[i], err);
    text_list_free(&found);
    return status;
}

static stoker_status add_named(file_list *list, const char *path, const char *ending,
                               stoker_error *err)
{
    char longer[PATH_MAX];
    bool exists = true, is_stem = false;
    if (ending)
        TRY(object_find(path, &exists, err));
    if (!exists && snprintf(longer, sizeof longer, "%s%s", path, ending) < PATH_MAX)
        TRY(object_find(longer, &is_stem, err));
    return file_list_add(list, is_stem ? longer : path, err);
}

static stoker_status add_expanded(file_list *list, const value *v, char *text, const char *ending,
                                  stoker_error *err)
{
    value expanded = *v;
    expanded.text = text;
    char *path = path_resolve(&expanded);
    if (!path)
        return FAIL_MEMORY(err);
    bool is_name = true;
    stoker_status status = has_wildcards(text) ? object_find(path, &is_name, err) : STOKER_OK;
    if (status == STOKER_OK)
        status = is_name ? add_named(list, path, ending, err)
                         : add_matches(list, path, written_part(path, text), err);
    free(path);
    return status;
}

static stoker_status add_item(file_list *list, const value *v, const char *ending,
                              stoker_error *err)
{
    if (v->type != VALUE_TEXT || !v->text[0])
        return FAIL(err, STOKER_ERROR_CONFIG, "expected a path%s",
                    v->type == VALUE_MAP ? "; one that starts with a brace needs quotes" : "");
    TRY(check_scheme(v->text, err));
    char *path = path_resolve(v);
    if (!path)
        return FAIL_MEMORY(err);
    text_list texts = {0};
    bool exists;
    stoker_status status = object_find(path, &exists, err);
    if (status == STOKER_OK)
        status = exists ? file_list_add(list, path, err) : braces_expand(v->text, &texts, err);
    for (size_t i = 0; status == STOKER_OK && i < texts.count; i++)
        status = add_expanded(list, v, texts.items[i], ending, err);
    text_list_free(&texts);
    free(path);
    return status;
}

size_t file_list_shared_start(const file_list *list)
{
    const char *first = list->files[0].name;
    size_t shared = strlen(first);
    for (size_t i = 1; i < list->count; i++) {
        size_t same = 0;
        while (same < shared && list->files[i].name[same] == first[same])
            same++;
        shared = same;
    }
    return shared;
}

/* Until now each name is the whole path. */
static void shorten_names(file_list *list)
{
    const char *first = list->files[0].name;
    size_t shared = file_list_shared_start(list);
    while (shared > 0 && first[shared - 1] != '/')
        shared--;
    for (size_t i = 0; i < list->count; i++)
        list->files[i].name += shared;
}

stoker_status file_list_resolve(const value *v, file_list *out, stoker_error *err)
{
    return file_list_resolve_stems(v, NULL, out, err);
}

/* How many items are remote, from `first` on without a break. */
static size_t count_remote_items(const value *v, size_t first)
{
    size_t end = first;
    while (end < value_list_count(v) && value_list_at(v, end)->type == VALUE_TEXT &&
           store_of(value_list_at(v, end)->text)->is_remote)
        end++;
    return end - first;
}

stoker_status file_list_resolve_stems(const value *v, const char *ending, file_list *out,
                                      stoker_error *err)
{
    *out = (file_list){0};
    for (size_t i = 0, remote; i < value_list_count(v); i += remote + !remote) {
        remote = count_remote_items(v, i);
        stoker_status status = remote ? remote_files_add(out, v, i, remote, ending, err)
                                      : add_item(out, value_list_at(v, i), ending, err);
        if (status != STOKER_OK) {
            if (!remote)
                value_locate(value_list_at(v, i), err);
            file_list_free(out);
            return status;
        }
    }
    if (out->count == 0)
        return FAIL_AT(v, err, "expected at least one path");
    shorten_names(out);
    return STOKER_OK;
}

stoker_status file_list_of_one(const char *path, file_list *out, stoker_error *err)
{
    *out = (file_list){0};
    stoker_status status = file_list_add(out, path, err);
    if (status != STOKER_OK)
        file_list_free(out);
    return status;
}

void file_list_free(file_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->files[i].path);
    free(list->files);
    *list = (file_list){0};
}

bool file_list_is_remote(const file_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (store_of(list->files[i].path)->is_remote)
            return true;
    return false;
}

int64_t file_list_bytes(const file_list *list)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < list->count; i++)
        bytes += (uint64_t)list->files[i].size;
    return (int64_t)(bytes & INT64_MAX);
}

void file_list_expect_ends(const file_list *list, size_t at, int64_t head, int64_t tail)
{
    for (size_t i = at == 0 ? 0 : at + FILES_AHEAD; i <= at + FILES_AHEAD && i < list->count; i++) {
        const data_file *file = &list->files[i];
        if (!store_of(file->path)->is_remote || file->size == 0)
            continue;
        object_expect(file, 0, min_i64(head, file->size));
        if (tail > 0 && file->size > head)
            object_expect(file, max_i64(file->size - tail, 0), min_i64(tail, file->size));
    }
}

uint64_t hash_text(uint64_t hash, const char *text)
{
    return XXH3_64bits_withSeed(text, text ? strlen(text) + 1 : 0, hash);
}

uint64_t file_list_fingerprint(const file_list *list, uint64_t seed)
{
    for (size_t i = 0; i < list->count; i++) {
        const data_file *file = &list->files[i];
        seed = XXH3_64bits_withSeed(file->name, strlen(file->name), seed);
        seed = XXH3_64bits_withSeed(&file->size, sizeof file->size, seed);
    }
    return seed;
}

void file_list_visit(const file_list *list,
                     void (*visit)(void *user, const char *name, int64_t size), void *user)
{
    for (size_t i = 0; i < list->count; i++)
        visit(user, list->files[i].name, list->files[i].size);
}

static stoker_status find_folder(const char *path, char real[PATH_MAX], stoker_error *err)
{
    const object_store *store = store_of(path);
    object_info info = {OBJECT_FOLDER};
    if (!store->is_remote)
        TRY(object_look(path, &info, err));
    if (info.type != OBJECT_FOLDER)
        return FAIL(err, STOKER_ERROR_CONFIG, "%s is not a folder", path);
    if (store->real_path)
        return error_name(store->real_path(path, real, err), path, err);
    size_t size = strlen(path);
    while (size > strlen(store->prefix) && path[size - 1] == '/')
        size--;
    if (snprintf(real, PATH_MAX, "%.*s", (int)size, path) >= PATH_MAX)
        return FAIL(err, STOKER_ERROR_CONFIG, "a path is longer than %d bytes", PATH_MAX);
    return STOKER_OK;
}

stoker_status folder_resolve(const value *v, char real[PATH_MAX], stoker_error *err)
{
    char *path = path_resolve(v);
    if (!path)
        return FAIL_MEMORY(err);
    stoker_error why;
    stoker_status status = check_scheme(v->text, &why);
    if (status == STOKER_OK)
        status = find_folder(path, real, &why);
    free(path);
    if (status == STOKER_OK)
        return STOKER_OK;
    value_locate(v, &why);
    return blame_config(&why, err);
}
