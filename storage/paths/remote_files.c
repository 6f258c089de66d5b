#include "storage/paths/remote_files.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text/text.h"
#include "storage/paths/wildcards.h"
#include "storage/presence.h"

/* From so many names on, listing their folder takes fewer requests than a look at each. */
enum { MANY_NAMES = 64, LISTING_PAGE = 1000 };

/* Names without wildcards, which wait to be looked at together. */
typedef struct lookup {
    file_list *list;
    const char *ending;
    text_list paths;
    buffer items; /* the config's value for each */
    object_info *infos;
} lookup;

/* ---- Many names in one folder ---- */

typedef struct roll_call {
    const lookup *wanted;
    size_t folder_size, found, seen;
} roll_call;

static bool always(void *user, const char *name, bool is_file)
{
    (void)user, (void)name, (void)is_file;
    return true;
}

/* Stops once all have answered, or if the folder holds mostly other files. */
static stoker_status tick_off(void *user, const char *name, const object_info *info,
                              stoker_error *err)
{
    (void)err;
    roll_call *r = user;
    const text_list *paths = &r->wanted->paths;
    char path[2 * PATH_MAX], *key = path;
    snprintf(path, sizeof path, "%.*s%s", (int)r->folder_size, paths->items[0], name);
    char **at = bsearch(&key, paths->items, paths->count, sizeof key, compare_texts);
    if (at && info->type == OBJECT_FILE) {
        r->wanted->infos[at - paths->items] = *info;
        r->found++;
    }
    return r->found == paths->count || ++r->seen > 4 * paths->count + LISTING_PAGE ? STOKER_END
                                                                                   : STOKER_OK;
}

static bool rise_in_one_folder(const text_list *paths, size_t folder_size)
{
    for (size_t i = 1; i < paths->count; i++)
        if (strncmp(paths->items[i], paths->items[0], folder_size) != 0 ||
            strchr(paths->items[i] + folder_size, '/') ||
            strcmp(paths->items[i - 1], paths->items[i]) >= 0)
            return false;
    return true;
}

/* A listing may be forbidden where reading is not, so most failures only cost the short cut. */
static stoker_status look_at_all(const lookup *l, stoker_error *err)
{
    const char *first = l->paths.items[0];
    roll_call r = {l, (size_t)(strrchr(first, '/') + 1 - first)};
    if (l->paths.count >= MANY_NAMES && store_of(first)->list_tree &&
        rise_in_one_folder(&l->paths, r.folder_size)) {
        char folder[PATH_MAX];
        stoker_error why;
        snprintf(folder, sizeof folder, "%.*s", (int)r.folder_size, first);
        stoker_status status = object_list(folder, &(folder_reader){&r, always, tick_off}, &why);
        if (status != STOKER_OK && status != STOKER_END && error_is_shortage(&why))
            return error_copy(err, &why);
    }
    return r.found == l->paths.count ? STOKER_OK
                                     : object_look_many((const char *const *)l->paths.items,
                                                        l->paths.count, l->infos, err);
}

/* ---- Names ---- */

static const value *item_at(const lookup *l, size_t i)
{
    return ((const value **)l->items.data)[i];
}

static stoker_status located(stoker_status status, const value *v, stoker_error *err)
{
    if (status < 0)
        value_locate(v, err);
    return status;
}

/* Gives the ending to the names that are absent without it. One that is absent with it too is left
 * as it was written, for the message. */
static stoker_status complete_stems(lookup *l, stoker_error *err)
{
    size_t *cuts = calloc(l->paths.count, sizeof *cuts), count = 0;
    stoker_status status = cuts ? STOKER_OK : FAIL_MEMORY(err);
    for (size_t i = 0; status == STOKER_OK && l->ending && i < l->paths.count; i++) {
        char *path = l->paths.items[i], *longer;
        if (l->infos[i].type != OBJECT_ABSENT || text_ends_with(text_of(path), l->ending))
            continue;
        if (asprintf(&longer, "%s%s", path, l->ending) < 0) {
            status = FAIL_MEMORY(err);
            break;
        }
        cuts[i] = strlen(path);
        count++;
        free(path);
        l->paths.items[i] = longer;
    }
    if (status == STOKER_OK && count > 0)
        status = look_at_all(l, err);
    for (size_t i = 0; status == STOKER_OK && i < l->paths.count; i++)
        if (cuts[i] > 0 && l->infos[i].type == OBJECT_ABSENT)
            l->paths.items[i][cuts[i]] = '\0';
    free(cuts);
    return status;
}

static stoker_status add_looked_up(lookup *l, stoker_error *err)
{
    TRY(located(look_at_all(l, err), item_at(l, 0), err));
    TRY(located(complete_stems(l, err), item_at(l, 0), err));
    for (size_t i = 0; i < l->paths.count; i++) {
        const char *path = l->paths.items[i];
        /* A second look tells a folder from what is absent, and says why. */
        TRY(located(l->infos[i].type == OBJECT_FILE
                        ? file_list_append(l->list, path, &l->infos[i], err)
                        : file_list_add(l->list, path, err),
                    item_at(l, i), err));
    }
    return STOKER_OK;
}

static stoker_status flush(lookup *l, stoker_error *err)
{
    if (l->paths.count == 0)
        return STOKER_OK;
    l->infos = calloc(l->paths.count, sizeof *l->infos);
    stoker_status status = l->infos ? add_looked_up(l, err) : FAIL_MEMORY(err);
    free(l->infos);
    text_list_free(&l->paths);
    l->items.size = 0;
    return status;
}

/* ---- Wildcards ---- */

typedef struct sieve {
    file_list *list;
    const char *folder, *pattern;
} sieve;

static stoker_status sift(void *user, const char *name, const object_info *info, stoker_error *err)
{
    const sieve *s = user;
    char path[2 * PATH_MAX];
    if (info->type != OBJECT_FILE || !wildcards_match(s->pattern, name))
        return STOKER_OK;
    snprintf(path, sizeof path, "%s%s", s->folder, name);
    return file_list_append(s->list, path, info, err);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const data_file *)a)->path, ((const data_file *)b)->path);
}

static stoker_status add_matches(file_list *list, const char *url, stoker_error *err)
{
    if (!store_of(url)->list_tree)
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "%s has a wildcard, and a web server cannot list its files; name them with "
                    "braces, as in train-{000..099}.tar",
                    url);
    char folder[PATH_MAX];
    const char *slash = memrchr(url, '/', strcspn(url, "*?["));
    snprintf(folder, sizeof folder, "%.*s", (int)(slash + 1 - url), url);
    if (strlen(folder) == strlen(store_of(url)->prefix))
        return FAIL(err, STOKER_ERROR_CONFIG, "%s has a wildcard in its first part", url);
    sieve s = {list, folder, slash + 1};
    size_t before = list->count;
    TRY(wildcards_check(s.pattern, err));
    stoker_error why;
    stoker_status status = strchr(s.pattern, '/') || strstr(s.pattern, "**")
                               ? object_list_tree(folder, &s, sift, &why)
                               : object_list(folder, &(folder_reader){&s, always, sift}, &why);
    if (status != STOKER_OK && why.system_errno != ENOENT)
        return error_copy(err, &why);
    if (list->count > before) {
        qsort(list->files + before, list->count - before, sizeof *list->files, compare_paths);
        return STOKER_OK;
    }
    bool exists;
    TRY(object_find(url, &exists, err));
    return exists ? file_list_add(list, url, err)
                  : FAIL(err, STOKER_ERROR_CONFIG, "no file matches %s", url);
}

/* In a web address, "?" begins the query, and brackets enclose an IPv6 host. */
static bool is_pattern(const char *url)
{
    return is_web_address(url) ? strcspn(url, "*") < strcspn(url, "?") : has_wildcards(url);
}

/* As on a disk, "a[1].tar" is the file of that name if there is one, and else "a1.tar". */
static stoker_status add_pattern(file_list *list, const char *url, stoker_error *err)
{
    bool is_name = false;
    if (!strpbrk(url, "*?"))
        TRY(object_find(url, &is_name, err));
    return is_name ? file_list_add(list, url, err) : add_matches(list, url, err);
}

static stoker_status add_item(lookup *l, const value *item, text_list *urls, stoker_error *err)
{
    TRY(located(braces_expand(item->text, urls, err), item, err));
    for (size_t i = 0; i < urls->count; i++) {
        if (is_pattern(urls->items[i])) {
            TRY(flush(l, err));
            TRY(located(add_pattern(l->list, urls->items[i], err), item, err));
            continue;
        }
        TRY(located(text_list_append(&l->paths, urls->items[i], err), item, err));
        if (!buffer_append(&l->items, &item, sizeof item))
            return FAIL_MEMORY(err);
    }
    return STOKER_OK;
}

stoker_status remote_files_add(file_list *list, const value *v, size_t first, size_t count,
                               const char *ending, stoker_error *err)
{
    lookup l = {list, ending};
    stoker_status status = STOKER_OK;
    for (size_t i = first; status == STOKER_OK && i < first + count; i++) {
        text_list urls = {0};
        status = add_item(&l, value_list_at(v, i), &urls, err);
        text_list_free(&urls);
    }
    if (status == STOKER_OK)
        status = flush(&l, err);
    text_list_free(&l.paths);
    buffer_free(&l.items);
    return status;
}
