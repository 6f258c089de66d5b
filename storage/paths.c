#include "storage/paths.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "storage/wildcards.h"

static bool exists(const char *path)
{
    struct stat info;
    return lstat(path, &info) == 0;
}

static stoker_status append_file(file_list *list, const char *path, const struct stat *info,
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
    char *copy = strdup(path);
    if (!copy)
        return FAIL_MEMORY(err);
    list->files[list->count++] =
        (data_file){copy, copy, info->st_size, timespec_to_ns(info->st_mtim)};
    return STOKER_OK;
}

static stoker_status add_file(file_list *list, const char *path, stoker_error *err)
{
    struct stat info;
    if (stat(path, &info) != 0) {
        bool misspelt = errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG;
        stoker_status status = misspelt ? STOKER_ERROR_CONFIG : STOKER_ERROR_IO;
        return FAIL_ERRNO(err, status, "%s", path);
    }
    if (S_ISDIR(info.st_mode))
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "%s is a folder; name files, as in data/*.npy or data/train-{000..099}.tar",
                    path);
    if (!S_ISREG(info.st_mode))
        return FAIL(err, STOKER_ERROR_CONFIG, "%s is not a regular file", path);
    return append_file(list, path, &info, err);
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
        status = add_file(list, found.items[i], err);
    text_list_free(&found);
    return status;
}

static stoker_status add_named(file_list *list, const char *path, const char *ending,
                               stoker_error *err)
{
    char longer[PATH_MAX];
    bool is_stem = ending && !exists(path) &&
                   snprintf(longer, sizeof longer, "%s%s", path, ending) < PATH_MAX &&
                   exists(longer);
    return add_file(list, is_stem ? longer : path, err);
}

static stoker_status add_expanded(file_list *list, const value *v, char *text, const char *ending,
                                  stoker_error *err)
{
    value expanded = *v;
    expanded.text = text;
    char *path = value_path(&expanded);
    if (!path)
        return FAIL_MEMORY(err);
    stoker_status status = has_wildcards(text) && !exists(path)
                               ? add_matches(list, path, written_part(path, text), err)
                               : add_named(list, path, ending, err);
    free(path);
    return status;
}

static stoker_status add_item(file_list *list, const value *v, const char *ending,
                              stoker_error *err)
{
    if (v->type != VALUE_TEXT || !v->text[0])
        return FAIL(err, STOKER_ERROR_CONFIG, "expected a path%s",
                    v->type == VALUE_MAP ? "; one that starts with a brace needs quotes" : "");
    char *path = value_path(v);
    if (!path)
        return FAIL_MEMORY(err);
    text_list texts = {0};
    stoker_status status =
        exists(path) ? add_file(list, path, err) : braces_expand(v->text, &texts, err);
    for (size_t i = 0; status == STOKER_OK && i < texts.count; i++)
        status = add_expanded(list, v, texts.items[i], ending, err);
    text_list_free(&texts);
    free(path);
    return status;
}

static void shorten_names(file_list *list)
{
    const char *first = list->files[0].path;
    size_t shared = strlen(first);
    for (size_t i = 1; i < list->count; i++) {
        size_t same = 0;
        while (same < shared && list->files[i].path[same] == first[same])
            same++;
        shared = same;
    }
    while (shared > 0 && first[shared - 1] != '/')
        shared--;
    for (size_t i = 0; i < list->count; i++)
        list->files[i].name = list->files[i].path + shared;
}

stoker_status file_list_resolve(const value *v, file_list *out, stoker_error *err)
{
    return file_list_resolve_stems(v, NULL, out, err);
}

stoker_status file_list_resolve_stems(const value *v, const char *ending, file_list *out,
                                      stoker_error *err)
{
    *out = (file_list){0};
    for (size_t i = 0; i < value_list_count(v); i++) {
        stoker_status status = add_item(out, value_list_at(v, i), ending, err);
        if (status != STOKER_OK) {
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
    stoker_status status = add_file(out, path, err);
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

uint64_t file_list_fingerprint(const file_list *list, uint64_t seed)
{
    for (size_t i = 0; i < list->count; i++) {
        const data_file *file = &list->files[i];
        seed = XXH3_64bits_withSeed(file->name, strlen(file->name), seed);
        seed = XXH3_64bits_withSeed(&file->size, sizeof file->size, seed);
    }
    return seed;
}

stoker_status data_file_check(const data_file *file, int fd, stoker_error *err)
{
    struct stat info;
    if ((fd < 0 ? stat(file->path, &info) : fstat(fd, &info)) != 0)
        return FAIL_ERRNO(err, STOKER_ERROR_IO, "%s can no longer be read", file->path);
    if (info.st_size != file->size)
        return FAIL(err, STOKER_ERROR_IO,
                    "%s has changed since the dataset was opened: it had %" PRId64
                    " bytes and now has %" PRId64,
                    file->path, file->size, (int64_t)info.st_size);
    if (!S_ISREG(info.st_mode) || timespec_to_ns(info.st_mtim) != file->mtime)
        return FAIL(err, STOKER_ERROR_IO, "%s has changed since the dataset was opened",
                    file->path);
    return STOKER_OK;
}

stoker_status data_file_open(const data_file *file, int *fd, stoker_error *err)
{
    *fd = fd_above_stdio(open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    if (*fd < 0)
        return FAIL_ERRNO(err, STOKER_ERROR_IO, "%s", file->path);
    stoker_status status = data_file_check(file, *fd, err);
    if (status != STOKER_OK)
        fd_close(fd);
    return status;
}
