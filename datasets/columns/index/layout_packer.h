/* Gathering a file's layout from its footer and its path. */
#ifndef STOKER_DATASETS_COLUMNS_INDEX_LAYOUT_PACKER_H
#define STOKER_DATASETS_COLUMNS_INDEX_LAYOUT_PACKER_H

#include "datasets/columns/partition_columns.h"

typedef struct layout_packer {
    partitions partitions; /* of the last file */
    text_set text_partitions;
    column_schema schema;
    buffer arrow_schema, shapes, packed;
} layout_packer;

/* `p` arrives zeroed. Free it after a failure too. */
stoker_status layout_packer_init(layout_packer *p, const file_list *files, stoker_error *err);
void layout_packer_free(layout_packer *p);

/* Gives what file_layout_unpack takes, which lasts until the next call. */
stoker_status layout_pack(layout_packer *p, const char *path, int format, void *footer,
                          const column_schema *schema, span *out, stoker_error *err);

#endif
