#include "datasets/images/folder_listing.h"

#include <stdlib.h>

#include "base/error.h"
#include "datasets/records/file_names.h"

bool is_image_name(const char *name)
{
    return is_image_extension(file_extension(text_of(name)));
}

static bool needs_info(void *user, const char *name, bool is_file)
{
    folder_listing *l = user;
    l->entry_is_image = is_image_name(name);
    return (l->entry_is_image || !is_file) && !is_hidden(text_of(name)) &&
           !is_litter(text_of(name));
}

static stoker_status take_entry(void *user, const char *name, const object_info *info,
                                stoker_error *err)
{
    folder_listing *l = user;
    bool is_file = info && info->type != OBJECT_FOLDER && info->type != OBJECT_ABSENT;
    if (!info || (is_file && !l->entry_is_image))
        return index_advance(l->builder, 0, err);
    listed_entry entry = {indexed_size(info), info->type, info->is_link};
    if (!buffer_append(&l->entries, &entry, sizeof entry) ||
        !buffer_append(&l->entries, name, strlen(name) + 1))
        return FAIL_MEMORY(err);
    return index_advance(l->builder, is_file, err);
}

stoker_status folder_listing_read(folder_listing *l, const char *path, stoker_error *err)
{
    l->count = l->entries.size = l->sorted.size = 0;
    TRY(object_list(path, &(folder_reader){l, needs_info, take_entry}, err));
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
    buffer_free(&l->entries);
    buffer_free(&l->sorted);
}
