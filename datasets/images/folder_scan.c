/* Walks a folder of images. torchvision takes the classes by name, within a class its folders by
 * their whole paths, and within a folder its files by name. A folder's path sorts after its
 * parent's, so always visiting the least path that is known gives that order in one pass. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "datasets/images/other_files.h"
#include "datasets/records/index/text_set.h"

/* Folders that link to each other multiply the paths through them. */
enum { MAX_NESTED_LINKS = 8 };

#define ROOT 0
#define NO_PARENT UINT32_MAX

/* What the walk needs to know of each indexed_folder, under the same number. */
typedef struct folder_node {
    uint64_t device, inode;
    uint32_t parent;
    int links; /* on the way to it */
} folder_node;

typedef struct scan {
    const char *root;
    const folder_media *media;
    index_builder *builder;
    bool is_remote;
    buffer nodes;
    buffer pending;         /* folder numbers, with the least path last */
    folder_listing listing; /* of the folder in hand */
    char prefix[PATH_MAX];  /* its indexed name */
    other_files others;
    text_set given_classes;
    size_t unlisted_count; /* of the folders that those leave out */
    uint32_t first_unlisted;
} scan;

static buffer *section(const scan *s, int which)
{
    return &s->builder->sections[which];
}

static indexed_folder *folder_at(const scan *s, uint32_t number)
{
    return (indexed_folder *)section(s, FOLDER_FOLDERS)->data + number;
}

static folder_node *node_at(const scan *s, uint32_t number)
{
    return (folder_node *)s->nodes.data + number;
}

static uint32_t folder_count(const scan *s)
{
    return (uint32_t)(s->nodes.size / sizeof(folder_node));
}

static size_t image_count(const scan *s)
{
    return section(s, FOLDER_IMAGES)->size / sizeof(indexed_image);
}

static const char *name_at(const scan *s, uint64_t offset)
{
    return (const char *)section(s, FOLDER_NAMES)->data + offset;
}

static bool add_name(scan *s, const char *name, uint64_t *offset)
{
    *offset = section(s, FOLDER_NAMES)->size;
    return buffer_append(section(s, FOLDER_NAMES), name, strlen(name) + 1);
}

/* With no `info` it is a link to nothing: never visited, but its return makes the index stale. */
static stoker_status add_folder(scan *s, const char *name, folder_node node,
                                const object_info *info, stoker_error *err)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s%s%s", s->prefix, name, *name ? "/" : "") >= PATH_MAX)
        return FAIL(err, STOKER_ERROR_DATA, "%s/%s: the path is too long", s->root, s->prefix);
    indexed_folder folder = {.stamp = info ? index_stamp(s->builder, info) : 0};
    bool ok = add_name(s, path, &folder.name) &&
              buffer_append(section(s, FOLDER_FOLDERS), &folder, sizeof folder) &&
              buffer_append(&s->nodes, &node, sizeof node);
    return ok ? STOKER_OK : FAIL_MEMORY(err);
}

static bool is_same(const object_info *info, uint64_t device, uint64_t inode)
{
    return info->device == device && info->inode == inode;
}

/* Whether the walk is inside that folder already, or the root is. */
static bool leads_back(const scan *s, uint32_t from, const object_info *target)
{
    for (uint32_t at = from; at != NO_PARENT; at = node_at(s, at)->parent)
        if (is_same(target, node_at(s, at)->device, node_at(s, at)->inode))
            return true;
    char above[PATH_MAX];
    snprintf(above, sizeof above, "%s", s->root);
    for (char *slash; (slash = strrchr(above, '/')); *slash = '\0') {
        object_info info;
        slash[1] = '\0';
        if (object_look(above, &info, NULL) == STOKER_OK &&
            is_same(target, info.device, info.inode))
            return true;
    }
    return false;
}

static stoker_status add_subfolder(scan *s, uint32_t parent, const char *name, bool is_link,
                                   stoker_error *err)
{
    char path[2 * PATH_MAX + NAME_MAX];
    snprintf(path, sizeof path, "%s/%s%s", s->root, s->prefix, name);
    object_info info = {0};
    if (!s->is_remote)
        TRY(object_look(path, &info, err));
    if (is_link && leads_back(s, parent, &info))
        return STOKER_OK;
    folder_node node = {info.device, info.inode, parent, node_at(s, parent)->links + is_link};
    if (node.links > MAX_NESTED_LINKS)
        return FAIL(err, STOKER_ERROR_DATA,
                    "%s/%s%s lies behind more than the limit of %d links to folders", s->root,
                    s->prefix, name, MAX_NESTED_LINKS);
    return add_folder(s, name, node, &info, err);
}

static stoker_status add_image(scan *s, uint32_t folder, const char *name, listed_entry entry,
                               stoker_error *err)
{
    indexed_image image = {.folder = folder, .size = entry.size};
    bool ok = add_name(s, name, &image.name) &&
              other_files_meet_sample(&s->others, s->prefix, name) &&
              buffer_append(section(s, FOLDER_IMAGES), &image, sizeof image) &&
              (!s->is_remote ||
               buffer_append(section(s, FOLDER_VERSIONS), &entry.version, sizeof entry.version));
    return ok ? STOKER_OK : FAIL_MEMORY(err);
}

/* One that is named like an image stays a sample, as in torchvision, and fails when it is read. */
static stoker_status add_dead_link(scan *s, uint32_t folder, const char *name, stoker_error *err)
{
    if (!index_warn(s->builder, "%s/%s%s is a link that leads nowhere", s->root, s->prefix, name))
        return FAIL_MEMORY(err);
    return folder_takes(s->listing.choice, name)
               ? add_image(s, folder, name, (listed_entry){0}, err)
               : add_folder(s, name, (folder_node){.parent = NO_PARENT}, NULL, err);
}

static stoker_status add_entry(scan *s, uint32_t folder, size_t number, stoker_error *err)
{
    listed_entry entry;
    const char *name = folder_listing_at(&s->listing, number, &entry);
    if (entry.type == OBJECT_ABSENT)
        return add_dead_link(s, folder, name, err);
    if (entry.type == OBJECT_FOLDER)
        return add_subfolder(s, folder, name, entry.is_link, err);
    return add_image(s, folder, name, entry, err);
}

/* Adds the folder's images, and its subfolders by name, without visiting those. */
static stoker_status visit(scan *s, uint32_t folder, stoker_error *err)
{
    snprintf(s->prefix, sizeof s->prefix, "%s", name_at(s, folder_at(s, folder)->name));
    TRY(folder_listing_read(&s->listing, s->root, s->prefix, err));
    if (!other_files_begin(&s->others, &s->listing))
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < s->listing.count; i++)
        TRY(add_entry(s, folder, i, err));
    return other_files_end(&s->others, s->prefix) ? STOKER_OK : FAIL_MEMORY(err);
}

static bool is_dead_link(const scan *s, uint32_t folder)
{
    return folder != ROOT && node_at(s, folder)->parent == NO_PARENT;
}

/* By their paths without the last slash. */
static bool sorts_before(const scan *s, uint32_t a, uint32_t b)
{
    const char *first = name_at(s, folder_at(s, a)->name);
    const char *second = name_at(s, folder_at(s, b)->name);
    size_t first_length = strlen(first) - 1, second_length = strlen(second) - 1;
    int order = memcmp(first, second, first_length < second_length ? first_length : second_length);
    return order != 0 ? order < 0 : first_length < second_length;
}

static bool push_pending(scan *s, uint32_t folder)
{
    if (!buffer_extend(&s->pending, sizeof folder))
        return false;
    uint32_t *pending = (uint32_t *)s->pending.data;
    size_t at = s->pending.size / sizeof folder - 1;
    for (; at > 0 && sorts_before(s, pending[at - 1], folder); at--)
        pending[at] = pending[at - 1];
    pending[at] = folder;
    return true;
}

static stoker_status walk(scan *s, uint32_t top, int64_t label, stoker_error *err)
{
    for (uint32_t folder = top;;) {
        uint32_t first_child = folder_count(s);
        folder_at(s, folder)->label = label;
        TRY(visit(s, folder, err));
        for (uint32_t child = folder_count(s); child-- > first_child;)
            if (!is_dead_link(s, child) && !push_pending(s, child))
                return FAIL_MEMORY(err);
        if (s->pending.size == 0)
            return STOKER_OK;
        s->pending.size -= sizeof folder;
        memcpy(&folder, s->pending.data + s->pending.size, sizeof folder);
    }
}

static size_t class_count(const scan *s)
{
    return section(s, FOLDER_CLASSES)->size / sizeof(uint64_t);
}

static bool add_class_name(scan *s, const char *name)
{
    uint64_t offset;
    return add_name(s, name, &offset) &&
           buffer_append(section(s, FOLDER_CLASSES), &offset, sizeof offset);
}

static stoker_status add_given_classes(scan *s, const text_list *names, stoker_error *err)
{
    for (size_t i = 0; i < names->count; i++) {
        int64_t label = text_set_add(&s->given_classes, text_of(names->items[i]));
        if (label < 0 || !add_class_name(s, names->items[i]))
            return FAIL_MEMORY(err);
        if ((size_t)label != i)
            return FAIL(err, STOKER_ERROR_CONFIG, "`classes` holds '%s' twice", names->items[i]);
    }
    return STOKER_OK;
}

static bool has_given_classes(const scan *s)
{
    return text_set_count(&s->given_classes) > 0;
}

static stoker_status add_class(scan *s, uint32_t folder, stoker_error *err)
{
    char name[NAME_MAX + 1];
    const char *path = name_at(s, folder_at(s, folder)->name);
    snprintf(name, sizeof name, "%.*s", (int)strlen(path) - 1, path);
    if (!has_given_classes(s))
        return add_class_name(s, name) ? walk(s, folder, (int64_t)class_count(s) - 1, err)
                                       : FAIL_MEMORY(err);
    int64_t label = text_set_find_name(&s->given_classes, text_of(name));
    if (label >= 0)
        return walk(s, folder, label, err);
    if (s->unlisted_count++ == 0)
        s->first_unlisted = folder;
    return STOKER_OK;
}

static bool warn_of_unlisted_folders(scan *s)
{
    return s->unlisted_count == 0 ||
           index_warn(s->builder, "`classes` leaves out %zu folder%s, such as %s/%s",
                      s->unlisted_count, s->unlisted_count == 1 ? "" : "s", s->root,
                      name_at(s, folder_at(s, s->first_unlisted)->name));
}

static bool warn_of_empty_classes(scan *s)
{
    const indexed_image *images = (const indexed_image *)section(s, FOLDER_IMAGES)->data;
    const uint64_t *names = (const uint64_t *)section(s, FOLDER_CLASSES)->data;
    bool *has_images = calloc(class_count(s), sizeof *has_images), ok = has_images != NULL;
    for (size_t i = 0; ok && i < image_count(s); i++)
        has_images[folder_at(s, images[i].folder)->label] = true;
    for (size_t label = 0; ok && label < class_count(s); label++)
        ok = has_images[label] ||
             index_warn(s->builder, "%s/%s holds no %s, but counts as class %zu", s->root,
                        name_at(s, names[label]), s->media->plural, label);
    free(has_images);
    return ok;
}

static void drop_front(buffer *b, size_t size)
{
    memmove(b->data, b->data + size, b->size -= size);
}

static bool drop_loose_images(scan *s, size_t count)
{
    drop_front(section(s, FOLDER_IMAGES), count * sizeof(indexed_image));
    if (s->others.listed.size > 0)
        drop_front(&s->others.listed, count * sizeof(listed_caption));
    if (s->is_remote)
        drop_front(section(s, FOLDER_VERSIONS), count * sizeof(uint64_t));
    return count == 0 ||
           index_warn(s->builder,
                      "%s holds %zu %s%s outside its class folders, left out; `flat: true` "
                      "takes every %s, without classes",
                      s->root, count, s->media->noun, count == 1 ? "" : "s", s->media->noun);
}

static stoker_status walk_classes(scan *s, stoker_error *err)
{
    TRY(visit(s, ROOT, err));
    size_t loose = image_count(s);
    caption_tally of_loose = s->others.captions;
    s->others.captions = (caption_tally){0};
    for (uint32_t folder = ROOT + 1, end = folder_count(s); folder < end; folder++)
        if (!is_dead_link(s, folder))
            TRY(add_class(s, folder, err));
    if (image_count(s) == loose && has_given_classes(s))
        return FAIL(err, STOKER_ERROR_CONFIG, "%s holds no %s in folders that `classes` names",
                    s->root, s->media->plural);
    if (image_count(s) > loose)
        return drop_loose_images(s, loose) && warn_of_unlisted_folders(s) &&
                       warn_of_empty_classes(s)
                   ? STOKER_OK
                   : FAIL_MEMORY(err);
    section(s, FOLDER_CLASSES)->size = 0;
    s->others.captions = of_loose;
    return STOKER_OK;
}

static uint64_t fingerprint_of(const scan *s)
{
    const indexed_image *images = (const indexed_image *)section(s, FOLDER_IMAGES)->data;
    uint64_t hash = 0;
    for (size_t i = 0; i < image_count(s); i++) {
        const indexed_folder *folder = folder_at(s, images[i].folder);
        hash = hash_text(derive_seed(hash, (uint64_t)folder->label), name_at(s, folder->name));
        hash = hash_text(derive_seed(hash, images[i].size), name_at(s, images[i].name));
    }
    return hash;
}

static stoker_status scan_root(scan *s, const folder_choice *choice, stoker_error *err)
{
    object_info info = {0};
    if (!s->is_remote)
        TRY(object_look(s->root, &info, err));
    TRY(folder_listing_begin(&s->listing, s->root, err));
    TRY(add_folder(s, "", (folder_node){info.device, info.inode, NO_PARENT}, &info, err));
    if (s->is_remote)
        folder_at(s, ROOT)->stamp = (uint64_t)wall_clock();
    TRY(add_given_classes(s, &choice->classes, err));
    TRY(choice->flat ? walk(s, ROOT, 0, err) : walk_classes(s, err));
    if (image_count(s) == 0) {
        stoker_fail(err, STOKER_ERROR_CONFIG, "%s holds no %s (files named %s and the like)",
                    s->root, s->media->plural, s->media->endings);
        other_files_explain(&s->others, err);
        return STOKER_ERROR_CONFIG;
    }
    uint64_t fingerprint = fingerprint_of(s);
    if (!buffer_append(section(s, FOLDER_FINGERPRINT), &fingerprint, sizeof fingerprint) ||
        !buffer_append(section(s, FOLDER_FINGERPRINT), s->others.listed.data,
                       s->others.listed.size))
        return FAIL_MEMORY(err);
    return other_files_report(&s->others, s->builder, err);
}

stoker_status folder_scan(void *user, index_builder *builder, stoker_error *err)
{
    const folder_choice *choice = user;
    scan s = {.root = choice->root,
              .media = choice->media,
              .builder = builder,
              .is_remote = store_of(choice->root)->is_remote,
              .listing = {builder, choice},
              .others = {choice}};
    stoker_status status = scan_root(&s, choice, err);
    buffer_free(&s.nodes);
    buffer_free(&s.pending);
    folder_listing_free(&s.listing);
    other_files_free(&s.others);
    text_set_free(&s.given_classes);
    return status;
}
