/* Noticing that the folders which count as classes lie above the real ones. */
#ifndef STOKER_DATASETS_IMAGES_FOLDER_LEVEL_H
#define STOKER_DATASETS_IMAGES_FOLDER_LEVEL_H

#include "datasets/images/folder_index.h"

/* Warns at most once, and fails only for lack of memory. */
stoker_status folder_level_warn(const folder_index *index, const char *root,
                                const stoker_hooks *hooks, stoker_error *err);

#endif
