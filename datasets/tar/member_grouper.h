/* The reader of the tar format, for the two files that make it up. */
#ifndef STOKER_DATASETS_TAR_MEMBER_GROUPER_H
#define STOKER_DATASETS_TAR_MEMBER_GROUPER_H

#include "datasets/records/index/text_set.h"
#include "datasets/tar/tar_cells.h"
#include "datasets/tar/tar_fields.h"
#include "datasets/tar/tar_reader.h"

/* The size of a value whose member is a link or a sparse file, until it is made a problem. */
enum { SPECIAL = -1 };

/* The size of a value that holds nothing although its JSON member was there. */
enum { KEY_ABSENT = 1 };

typedef struct extent {
    int64_t offset, size;
} extent;

typedef struct member_grouper {
    format_input *in;
    const field_set *fields;
    tar_reader archive;
    bool member_waits; /* the archive's member is not yet in any block */

    /* The block's last records, which members may still join. */
    text_set keys; /* each with its latest record */
    buffer strays; /* an extent for each: an extension that no field wanted, in the block's data */
    int64_t settled; /* how many of the block's first records wait for no member */

    text_set members; /* for an index's hard links: each with its position in `targets` */
    buffer targets;
    bool is_link; /* the archive's member was one, and so has its data elsewhere */

    cell_member cells;
} member_grouper;

static inline int64_t first_open(const member_grouper *g, const record_block *b)
{
    return b->count - (int64_t)(g->strays.size / sizeof(extent));
}

static inline extent *stray_of(const member_grouper *g, const record_block *b, int64_t index)
{
    return (extent *)g->strays.data + (index - first_open(g, b));
}

static inline span text_at(const record_block *b, extent where)
{
    return (span){b->data.data + where.offset, (size_t)where.size};
}

/* Gives each field that has no value its default, or else the record a problem. False when memory
 * runs out. */
bool grouper_close_record(const member_grouper *g, record_block *b, int64_t index);

#endif
