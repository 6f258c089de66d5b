/* The index of an `images` dataset whose `path` lists files, patterns or several folders. */
#ifndef STOKER_DATASETS_IMAGES_IMAGE_LIST_H
#define STOKER_DATASETS_IMAGES_IMAGE_LIST_H

#include "datasets/images/folder_index.h"

/* What the index points into. A zeroed one is empty. */
typedef struct image_list {
    buffer names, folders, images, versions, captions, classes;
    bool is_remote;
} image_list;

/* Whether `path` is more than the name of one folder. */
bool image_list_is_meant(const value *path, const folder_media *media);

/* Reads `path` and `labels` from the choice's config. The index holds whole paths, so its root is
 * "". Free the list after a failure too. */
stoker_status image_list_open(image_list *list, const folder_choice *choice,
                              const dataset_context *context, folder_index *out, stoker_error *err);
void image_list_free(image_list *list);

#endif
