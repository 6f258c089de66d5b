#include "storage/paths/object_tree.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "storage/paths/braces.h"

typedef struct tree_entry {
    int64_t size;
    uint64_t version;
} tree_entry;

typedef struct reading {
    object_tree *tree;
    stoker_status (*heard)(void *user, stoker_error *err);
    void *user;
} reading;

static stoker_status keep(void *user, const char *name, const object_info *info, stoker_error *err)
{
    const reading *r = user;
    tree_entry entry = {info->size, info->version};
    if (!buffer_append(&r->tree->entries, &entry, sizeof entry) ||
        !buffer_append(&r->tree->entries, name, strlen(name) + 1))
        return FAIL_MEMORY(err);
    return r->heard(r->user, err);
}

static size_t file_count(const object_tree *tree)
{
    return tree->sorted.size / sizeof(char *);
}

static const char *path_at(const object_tree *tree, size_t number)
{
    return ((const char **)tree->sorted.data)[number];
}

stoker_status object_tree_read(object_tree *tree, const char *folder,
                               stoker_status (*heard)(void *user, stoker_error *err), void *user,
                               stoker_error *err)
{
    TRY(object_list_tree(folder, &(reading){tree, heard, user}, keep, err));
    for (size_t at = 0; at < tree->entries.size;) {
        const char *path = (const char *)tree->entries.data + at + sizeof(tree_entry);
        if (!buffer_append(&tree->sorted, &path, sizeof path))
            return FAIL_MEMORY(err);
        at += sizeof(tree_entry) + strlen(path) + 1;
    }
    if (file_count(tree) > 0)
        qsort(tree->sorted.data, file_count(tree), sizeof(char *), compare_texts);
    return STOKER_OK;
}

/* The first path whose first `size` bytes sort after `start`; or with `or_equal`, not before it. */
static size_t search(const object_tree *tree, const char *start, size_t size, bool or_equal)
{
    size_t low = 0, high = file_count(tree);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strncmp(path_at(tree, middle), start, size) < !or_equal)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

stoker_status object_tree_list(const object_tree *tree, const char *below,
                               const folder_reader *reader, stoker_error *err)
{
    size_t start = strlen(below), end = search(tree, below, start, false);
    for (size_t at = search(tree, below, start, true); at < end;) {
        const char *path = path_at(tree, at);
        size_t size = strcspn(path + start, "/");
        bool is_file = path[start + size] == '\0';
        at = is_file ? at + 1 : search(tree, path, start + size + 1, false);
        tree_entry entry;
        memcpy(&entry, path - sizeof entry, sizeof entry);
        object_info info = is_file ? (object_info){OBJECT_FILE, entry.size, entry.version}
                                   : (object_info){OBJECT_FOLDER};
        char name[PATH_MAX];
        snprintf(name, sizeof name, "%.*s", (int)size, path + start);
        if (size > 0)
            TRY(reader->take(reader->user, name,
                             reader->needs_info(reader->user, name, is_file) ? &info : NULL, err));
    }
    return STOKER_OK;
}

void object_tree_free(object_tree *tree)
{
    buffer_free(&tree->entries);
    buffer_free(&tree->sorted);
}
