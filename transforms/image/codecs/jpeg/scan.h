/* A JPEG's coded data, made ready to be read from any MCU. Needs AVX2. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_SCAN_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_SCAN_H

#include "transforms/image/codecs/jpeg/huffman.h"
#include "transforms/image/codecs/jpeg/stuffing.h"

/* The most that are decoded in one go: whole MCUs of any kind, and few enough that their
 * coefficients stay in the first cache. */
enum { BATCH_BLOCKS = 24 };

enum { MAX_SCAN_BYTES = 1 << 28 }; /* so that the numbers of its bits fit 32 */

typedef struct mcu_block {
    int component;
    int column, row; /* among that component's blocks in the MCU */
    const huffman_tables *tables;
} mcu_block;

typedef struct jpeg_scan {
    /* Without markers and stuffed bytes, and followed by more zeros than BATCH_BLOCKS can take. */
    const uint8_t *data;
    /* The bit at which each restart interval starts, and then the one at which the last ends. */
    const uint64_t *interval_starts;
    int64_t restart_interval, interval_count;
    int block_count;
    mcu_block blocks[MAX_MCU_BLOCKS];
    huffman_tables tables[MAX_COMPONENTS];
    value_lookup values;
    token_pair stop_lookup[2], idle_lookup[2]; /* all UNRESOLVED, and all zeros */
} jpeg_scan;

/* All that decoding carries from one MCU to the next, so it can go on from a copy at any time, in
 * any scan opened from the same bytes. A zeroed one is at the first MCU. */
typedef struct scan_cursor {
    int64_t mcu;
    uint64_t bit;
    int32_t dc[MAX_COMPONENTS];
    int32_t interval; /* the restart interval that `mcu` is in */
} scan_cursor;

/* How much memory jpeg_scan_open needs. */
size_t jpeg_scan_size(const jpeg_header *header);

/* Lays the scan over `memory`, which is aligned as by malloc. NULL for too much data, a bad Huffman
 * table, or unless the data holds exactly the restart markers that are due, and then the end
 * marker. */
const jpeg_scan *jpeg_scan_open(void *memory, const jpeg_header *header, unstuff_kernel *unstuff);

static inline scan_cursor start_of_interval(const jpeg_scan *scan, int64_t interval)
{
    return (scan_cursor){interval * scan->restart_interval, scan->interval_starts[interval],
                         .interval = (int32_t)interval};
}

static inline scan_cursor end_of_interval(const jpeg_scan *scan, const scan_cursor *cursor)
{
    return start_of_interval(scan, cursor->interval + 1);
}

/* Past `count` MCUs of its interval, which ended at `bit`. False if that is beyond the data. */
static inline bool cursor_advance(const jpeg_scan *scan, scan_cursor *cursor, int64_t count,
                                  uint64_t bit)
{
    scan_cursor end = end_of_interval(scan, cursor);
    cursor->mcu += count;
    cursor->bit = bit;
    if (cursor->mcu == end.mcu)
        *cursor = end;
    return bit <= end.bit;
}

#endif
