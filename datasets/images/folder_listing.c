#include "datasets/images/folder_listing.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "datasets/records/file_names.h"

static bool needs_info(void *user, const char *name, bool is_file)
{
    folder_listing *l = user;
    l->entry_is_image = folder_takes(l->choice, name);
    return (l->entry_is_image || !is_file || l->choice->others.captions) &&
           !is_hidden(text_of(name)) && !is_litter(text_of(name));
}

static bool add_entry(buffer *entries, const char *name, const object_info *info)
{
    listed_entry entry = {info->version, indexed_size(info), info->type, info->is_link};
    return buffer_append(entries, &entry, sizeof entry) &&
           buffer_append(entries, name, strlen(name) + 1);
}

/* Of hidden files, only those that would else be samples are worth a word. */
static bool note_other(folder_listing *l, const char *name, const object_info *info)
{
    span text = text_of(name);
    bool is_noise = is_litter(text) ||
                    (is_hidden(text) && (!l->entry_is_image || text_starts_with(text, "._")));
    return is_noise || add_entry(&l->others, name, info ? info : &(object_info){0});
}

static stoker_status take_entry(void *user, const char *name, const object_info *info,
                                stoker_error *err)
{
    folder_listing *l = user;
    bool is_file = info && info->type != OBJECT_FOLDER && info->type != OBJECT_ABSENT;
    if (!info || (is_file && !l->entry_is_image))
        return note_other(l, name, info) ? index_advance(l->builder, 0, err) : FAIL_MEMORY(err);
    if (!add_entry(&l->entries, name, info))
        return FAIL_MEMORY(err);
    return index_advance(l->builder, is_file && l->tree.sorted.size == 0, err);
}

static stoker_status count_file(void *builder, stoker_error *err)
{
    return index_advance(builder, 1, err);
}

stoker_status folder_listing_begin(folder_listing *l, const char *root, stoker_error *err)
{
    const object_store *store = store_of(root);
    if (store->is_remote && !store->list_tree)
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "%s: a web server cannot list its files; run `stoker index` on a local copy, "
                    "and set `index` to what that writes",
                    root);
    return store->is_remote ? object_tree_read(&l->tree, root, count_file, l->builder, err)
                            : STOKER_OK;
}

stoker_status folder_listing_read(folder_listing *l, const char *root, const char *below,
                                  stoker_error *err)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, below);
    folder_reader reader = {l, needs_info, take_entry};
    l->count = l->entries.size = l->sorted.size = l->others.size = 0;
    TRY(store_of(root)->is_remote ? object_tree_list(&l->tree, below, &reader, err)
                                  : object_list(path, &reader, err));
    for (size_t at = 0; at < l->entries.size; l->count++) {
        const char *name = (const char *)l->entries.data + at + sizeof(listed_entry);
        if (!buffer_append(&l->sorted, &name, sizeof name))
            return FAIL_MEMORY(err);
        at += sizeof(listed_entry) + strlen(name) + 1;
    }
    if (l->count > 0)
        qsort(l->sorted.data, l->count, sizeof(char *), compare_texts);
    return STOKER_OK;
}

const char *folder_listing_at(const folder_listing *l, size_t number, listed_entry *entry)
{
    const char *name = ((const char **)l->sorted.data)[number];
    memcpy(entry, name - sizeof *entry, sizeof *entry);
    return name;
}

void folder_listing_free(folder_listing *l)
{
    object_tree_free(&l->tree);
    buffer_free(&l->entries);
    buffer_free(&l->sorted);
    buffer_free(&l->others);
}
