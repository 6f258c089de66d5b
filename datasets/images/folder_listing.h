/* One folder's images, folders and dead links, sorted by name. */
#ifndef STOKER_DATASETS_IMAGES_FOLDER_LISTING_H
#define STOKER_DATASETS_IMAGES_FOLDER_LISTING_H

#include "datasets/images/folder_index.h"
#include "storage/paths/object_tree.h"

/* What is kept of each name in a folder until they are sorted. There may be millions. */
typedef struct listed_entry {
    uint64_t version;
    uint32_t size; /* as in indexed_image */
    uint8_t type;  /* an object_type */
    bool is_link;
} listed_entry;

/* Set `media`, and `builder`, which hears of the progress, and zero the rest. */
typedef struct folder_listing {
    index_builder *builder;
    const folder_choice *choice;
    object_tree tree; /* of a remote root */
    size_t count;
    buffer entries;      /* a listed_entry for each name, and then the name */
    buffer sorted;       /* pointers to those names */
    buffer others;       /* the same as `entries`, for files that are no samples */
    bool entry_is_image; /* by the name of the entry in hand */
} folder_listing;

/* Comes first. It lists all that lies below a remote root at once. */
stoker_status folder_listing_begin(folder_listing *l, const char *root, stoker_error *err);
/* Replaces what it held. `below` is a folder's indexed name. */
stoker_status folder_listing_read(folder_listing *l, const char *root, const char *below,
                                  stoker_error *err);
/* Gives an entry's name. */
const char *folder_listing_at(const folder_listing *l, size_t number, listed_entry *entry);
void folder_listing_free(folder_listing *l);

#endif
