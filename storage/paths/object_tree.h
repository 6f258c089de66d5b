/* One recursive listing of a remote folder, kept so that it can be walked folder by folder. */
#ifndef STOKER_STORAGE_PATHS_OBJECT_TREE_H
#define STOKER_STORAGE_PATHS_OBJECT_TREE_H

#include "base/buffer.h"
#include "storage/object.h"

/* A zeroed one is empty. */
typedef struct object_tree {
    buffer entries; /* each file's size and version, and then its path below the folder */
    buffer sorted;  /* pointers to those paths */
} object_tree;

/* `heard` is called for each file, and may end the listing. Free the tree after a failure too. */
stoker_status object_tree_read(object_tree *tree, const char *folder,
                               stoker_status (*heard)(void *user, stoker_error *err), void *user,
                               stoker_error *err);

/* As object_list. `below` is "", or a path from the tree's folder with a slash after each part. */
stoker_status object_tree_list(const object_tree *tree, const char *below,
                               const folder_reader *reader, stoker_error *err);

void object_tree_free(object_tree *tree);

#endif
