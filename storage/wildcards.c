#include "storage/wildcards.h"

#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"

typedef struct walk {
    char path[PATH_MAX];
    text_list *out;
    stoker_error *err;
} walk;

/* Each of these goes on from the first `length` bytes of the walk's path, with `rest` to match. */
static stoker_status match(walk *w, size_t length, const char *rest);

bool has_wildcards(const char *text)
{
    return strpbrk(text, "*?[") != NULL;
}

static stoker_status extend(walk *w, size_t *length, const char *name, size_t size)
{
    if (*length + size + 2 > sizeof w->path)
        return FAIL(w->err, STOKER_ERROR_CONFIG, "a path is longer than %d bytes", PATH_MAX);
    if (*length > 0 && w->path[*length - 1] != '/')
        w->path[(*length)++] = '/';
    memcpy(w->path + *length, name, size);
    w->path[ *length += size] = '\0';
    return STOKER_OK;
}

/* A broken link stays in, so that it is reported rather than left out. */
static stoker_status keep_unless_folder(walk *w)
{
    struct stat info;
    bool keep = stat(w->path, &info) == 0 ? !S_ISDIR(info.st_mode)
                                          : errno == EACCES || lstat(w->path, &info) == 0;
    return keep ? text_list_append(w->out, w->path, w->err) : STOKER_OK;
}

static stoker_status match_entry(walk *w, size_t length, const char *rest, const char *name)
{
    char part[NAME_MAX + 1];
    size_t size = strcspn(rest, "/");
    snprintf(part, sizeof part, "%.*s", (int)size, rest);
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || fnmatch(part, name, FNM_PERIOD) != 0)
        return STOKER_OK;
    TRY(extend(w, &length, name, strlen(name)));
    if (strcmp(part, "**") != 0)
        return match(w, length, rest + size);
    struct stat info;
    return lstat(w->path, &info) == 0 && S_ISDIR(info.st_mode) ? match(w, length, rest) : STOKER_OK;
}

static stoker_status fail_to_list(walk *w, size_t length)
{
    return FAIL_ERRNO(w->err, STOKER_ERROR_IO, "cannot list %.*s", (int)length, w->path);
}

static stoker_status match_entries(walk *w, size_t length, const char *rest)
{
    w->path[length] = '\0';
    DIR *folder = opendir(length > 0 ? w->path : ".");
    if (!folder)
        return errno == ENOENT || errno == ENOTDIR ? STOKER_OK : fail_to_list(w, length);
    stoker_status status = STOKER_OK;
    for (bool more = true; more && status == STOKER_OK;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        more = entry != NULL;
        if (more)
            status = match_entry(w, length, rest, entry->d_name);
        else if (errno != 0)
            status = fail_to_list(w, length);
    }
    closedir(folder);
    return status;
}

static stoker_status match(walk *w, size_t length, const char *rest)
{
    rest += strspn(rest, "/");
    size_t size = strcspn(rest, "/");
    if (size == 0)
        return keep_unless_folder(w);
    if (strcspn(rest, "*?[") >= size) {
        TRY(extend(w, &length, rest, size));
        return match(w, length, rest + size);
    }
    if (size == 2 && strncmp(rest, "**", size) == 0)
        TRY(match(w, length, rest[size] ? rest + size : "*"));
    return match_entries(w, length, rest);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

stoker_status wildcards_expand(const char *pattern, size_t literal, text_list *out,
                               stoker_error *err)
{
    const char *deep = strstr(pattern + literal, "**");
    if (deep && strstr(deep + 2, "**")) /* a file could match in two ways */
        return FAIL(err, STOKER_ERROR_CONFIG, "a pattern may have only one **");
    walk w = {.out = out, .err = err};
    size_t length = 0;
    literal += strspn(pattern + literal, "/");
    TRY(extend(&w, &length, pattern, literal));
    TRY(match(&w, length, pattern + literal));
    if (out->count > 0)
        qsort(out->items, out->count, sizeof *out->items, compare_paths);
    return STOKER_OK;
}
