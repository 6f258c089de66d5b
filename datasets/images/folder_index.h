/* The index of a folder of images, in the order of torchvision's ImageFolder. */
#ifndef STOKER_DATASETS_IMAGES_FOLDER_INDEX_H
#define STOKER_DATASETS_IMAGES_FOLDER_INDEX_H

#include "datasets/images/captions.h"
#include "datasets/images/media.h"
#include "datasets/index/index_cache.h"
#include "storage/paths/braces.h"

/* Each `name` is an offset into `names`. */
typedef struct indexed_folder {
    uint64_t name;  /* its path from the root, with a slash after each part; "" for the root */
    uint64_t stamp; /* of a remote root: the wall_clock() at which its listing ended */
    int64_t label;
} indexed_folder;

typedef struct indexed_image {
    uint64_t name; /* within its folder */
    uint32_t folder;
    uint32_t size; /* 0 for a link to nothing; at most UINT32_MAX */
} indexed_image;

typedef struct folder_index {
    dataset_index kept;
    const char *names;
    const indexed_folder *folders;
    const indexed_image *images;
    int64_t image_count;
    const uint64_t
        *versions; /* of the images, from this run's listing of a remote folder; or NULL */
    const uint64_t *class_names;
    int64_t class_count; /* 0 for a flat folder */
    uint64_t fingerprint;
    const listed_caption *captions; /* of the images; or NULL */
} folder_index;

/* What a folder's other files are there for. Zeroed, a warning counts them all. */
typedef struct other_uses {
    const captions *captions; /* or NULL */
    text_list ignored;        /* endings of files that are no samples, and need no warning */
    bool lacks_ignore;        /* the dataset has no such option, so a warning must not advise it */
} other_uses;

typedef struct folder_choice {
    const char *root;  /* a real path */
    bool flat;         /* all images below it are taken, and there are no classes */
    text_list classes; /* the folders to take, by label; empty for all, sorted */
    const value *config;
    int64_t run_start;
    const folder_media *media;
    other_uses others;
} folder_choice;

/* By a file's name. */
bool folder_ignores(const folder_choice *choice, const char *name);
bool folder_takes(const folder_choice *choice, const char *name);

stoker_status folder_index_open(folder_choice *choice, const dataset_context *context,
                                folder_index *out, stoker_error *err);

/* As the `fits` of an index_recipe. */
stoker_status folder_index_fits(const folder_index *index, const folder_choice *choice,
                                stoker_error *err);

/* Writes an image's whole path, cut short if need be. */
void folder_index_path(const folder_index *index, const char *root, int64_t image, char *path,
                       size_t capacity);

/* ---- Between the index and the scan that builds it ------------------------------------------- */

enum {
    FOLDER_NAMES,
    FOLDER_FOLDERS,
    FOLDER_IMAGES,
    FOLDER_CLASSES,
    FOLDER_FINGERPRINT, /* and after it any listed_caption of each image */
    FOLDER_VERSIONS
};

static inline size_t folder_index_folder_count(const folder_index *index)
{
    return index->kept.sections[FOLDER_FOLDERS].size / sizeof(indexed_folder);
}

/* The `build` of an index_recipe whose user is the folder_choice. */
stoker_status folder_scan(void *user, index_builder *builder, stoker_error *err);

/* As in indexed_image. */
static inline uint32_t indexed_size(const object_info *info)
{
    return info->size < UINT32_MAX ? (uint32_t)info->size : UINT32_MAX;
}

#endif
