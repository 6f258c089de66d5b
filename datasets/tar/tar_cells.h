/* Members that are read while the shard is, since their fields want only a part of them or a list
 * of classes. They give the same cells as a table would. */
#ifndef STOKER_DATASETS_TAR_TAR_CELLS_H
#define STOKER_DATASETS_TAR_TAR_CELLS_H

#include "datasets/records/json_cells.h"
#include "datasets/records/record.h"
#include "storage/streams/decompressor.h"

#define MAX_CELL_MEMBER_BYTES (32 * MIB)

/* A zeroed one is empty. */
typedef struct cell_member {
    buffer stored; /* for the caller to fill */
    span text;
    json_t *root;      /* once a key is wanted */
    char problem[256]; /* why it gives no cell at all; else empty */
    buffer unpacked, repaired, cell;
    decompressor *decompressor;
} cell_member;

/* Comes after `stored` is filled. These two fail only when memory runs out. */
stoker_status cell_member_begin(cell_member *m, bool compressed, stoker_error *err);

/* Gives HOLDS_NOTHING for a key that is absent or null, and if there is a problem. The cell lasts
 * until the next call. */
stoker_status cell_member_take(cell_member *m, const field_input *input, int extension,
                               column_value *cell, stoker_error *err);

void cell_member_free(cell_member *m);

#endif
