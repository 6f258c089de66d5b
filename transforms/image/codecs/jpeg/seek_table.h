/* Cursors at regular steps through a scan, kept from one decoding of a file for the next. Each is
 * one word, and stands alone, so a table is sound whichever of them are there. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_SEEK_TABLE_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_SEEK_TABLE_H

#include "transforms/image/codecs/decoder.h"
#include "transforms/image/codecs/jpeg/scan.h"

typedef struct seek_table {
    seek_point *points; /* NULL for a table that keeps nothing */
    int64_t count;
    int step_bits; /* the logarithm of the number of MCUs from one to the next */
} seek_table;

/* `points` may be NULL, and otherwise has as many as the result's `count`. */
seek_table seek_table_over(seek_point *points, const jpeg_header *header);

/* The first MCU after `mcu` that has a place in the table. Those between make up at most
 * BATCH_BLOCKS. */
static inline int64_t seek_table_next(const seek_table *table, int64_t mcu)
{
    return ((mcu >> table->step_bits) + 1) << table->step_bits;
}

/* Does nothing for a cursor between two places. */
void seek_table_record(const seek_table *table, const scan_cursor *cursor);

/* Moves the cursor as near to `mcu` as the table and the restart markers allow, if that is
 * forward. */
void seek_towards(const seek_table *table, const jpeg_scan *scan, scan_cursor *cursor, int64_t mcu);

#endif
