#include "storage/paths/wildcards.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "storage/object.h"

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

static bool means_absent(int number)
{
    return number == ENOENT || number == ENOTDIR || number == ELOOP || number == ENAMETOOLONG;
}

/* A broken link stays in, and so does a file that cannot be looked at, so that they are reported
 * rather than left out. */
static stoker_status keep_unless_folder(walk *w)
{
    object_info info;
    stoker_error why;
    bool keep = object_look(w->path, &info, &why) == STOKER_OK
                    ? info.type != OBJECT_FOLDER
                    : !means_absent(why.system_errno) || info.is_link;
    return keep ? text_list_append(w->out, w->path, w->err) : STOKER_OK;
}

/* The names in one folder that fit one part of the pattern. */
typedef struct matches {
    char part[NAME_MAX + 1];
    bool is_deep; /* the part is **, which only real folders fit */
    text_list names;
} matches;

static bool needs_info(void *user, const char *name, bool is_file)
{
    const matches *m = user;
    return m->is_deep && !is_file && name[0] != '.';
}

static stoker_status take(void *user, const char *name, const object_info *info, stoker_error *err)
{
    matches *m = user;
    bool fits = fnmatch(m->part, name, FNM_PERIOD) == 0 &&
                (!m->is_deep || (info && info->type == OBJECT_FOLDER && !info->is_link));
    return fits ? text_list_append(&m->names, name, err) : STOKER_OK;
}

static stoker_status match_entries(walk *w, size_t length, const char *rest)
{
    size_t size = strcspn(rest, "/");
    matches m = {.is_deep = size == 2 && strncmp(rest, "**", size) == 0};
    snprintf(m.part, sizeof m.part, "%.*s", (int)size, rest);
    w->path[length] = '\0';
    stoker_error why;
    stoker_status status =
        object_list(length > 0 ? w->path : ".", &(folder_reader){&m, needs_info, take}, &why);
    if (status != STOKER_OK)
        status = why.system_errno == ENOENT || why.system_errno == ENOTDIR
                     ? STOKER_OK
                     : error_copy(w->err, &why);
    for (size_t i = 0; status == STOKER_OK && i < m.names.count; i++) {
        size_t longer = length;
        status = extend(w, &longer, m.names.items[i], strlen(m.names.items[i]));
        if (status == STOKER_OK)
            status = match(w, longer, m.is_deep ? rest : rest + size);
    }
    text_list_free(&m.names);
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

stoker_status wildcards_check(const char *pattern, stoker_error *err)
{
    const char *deep = strstr(pattern, "**");
    if (deep && strstr(deep + 2, "**")) /* a file could match in two ways */
        return FAIL(err, STOKER_ERROR_CONFIG, "a pattern may have only one **");
    return STOKER_OK;
}

bool wildcards_match(const char *pattern, const char *path)
{
    char part[PATH_MAX], name[PATH_MAX];
    size_t part_size = strcspn(pattern, "/"), name_size = strcspn(path, "/");
    snprintf(part, sizeof part, "%.*s", (int)part_size, pattern);
    snprintf(name, sizeof name, "%.*s", (int)name_size, path);
    const char *rest = pattern + part_size + strspn(pattern + part_size, "/");
    bool is_deep = strcmp(part, "**") == 0;
    if (is_deep && *rest && wildcards_match(rest, path))
        return true;
    if (fnmatch(part, name, FNM_PERIOD) != 0)
        return false;
    if (!path[name_size])
        return !*rest;
    return (is_deep || *rest) && wildcards_match(is_deep ? pattern : rest, path + name_size + 1);
}

stoker_status wildcards_expand(const char *pattern, size_t literal, text_list *out,
                               stoker_error *err)
{
    TRY(wildcards_check(pattern + literal, err));
    walk w = {.out = out, .err = err};
    size_t length = 0;
    if (literal == 0)
        literal = strlen(store_of(pattern)->prefix);
    literal += strspn(pattern + literal, "/");
    TRY(extend(&w, &length, pattern, literal));
    TRY(match(&w, length, pattern + literal));
    if (out->count > 0)
        qsort(out->items, out->count, sizeof *out->items, compare_texts);
    return STOKER_OK;
}
