/* The scans of a progressive file that hold a band of AC coefficients (ITU-T T.81, G.1.2.2 and
 * G.1.2.3). Needs AVX2. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_BAND_SCAN_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_BAND_SCAN_H

#include "transforms/image/codecs/jpeg/huffman.h"
#include "transforms/image/codecs/jpeg/pixels/idct.h"

enum {
    BAND_BATCH = 16, /* the most blocks that are read in one go */
    /* Enough for them to be read past a scan's end, which is noticed only afterwards. */
    BAND_PADDING = BAND_BATCH * BLOCK_VALUES * sizeof(uint32_t)
};

/* Which of a block's coefficients are not zero so far; the top bit is for the first in zigzag
 * order. The length of a block in a refining scan depends on that. */
typedef uint64_t coefficient_set;

/* The same for every file. */
typedef struct band_lookups {
    value_lookup values;
    dct_block set_bytes, set_bits; /* where each coefficient is in a coefficient_set */
    uint64_t members[256];         /* the numbers of a byte's set bits from the top, a byte each */
} band_lookups;

void band_lookups_build(band_lookups *lookups);

/* All that a scan carries from one block to the next. A zeroed one is at the first. */
typedef struct band_cursor {
    uint64_t bit;
    uint32_t ended; /* how many more blocks the last end code is for; under 2^15 */
} band_cursor;

typedef struct band_scan {
    const partial_scan *spec;
    span data; /* without stuffing, and followed by BAND_PADDING */
    const band_lookups *lookups;
    token_table table;
    band_cursor cursor;
} band_scan;

/* False for a Huffman table that libjpeg would refuse, or make up. */
bool band_scan_open(band_scan *scan, const partial_scan *spec, span data,
                    const band_lookups *lookups);

/* Adds the scan's bits to the next `count` blocks, which have those of the scans before it. Without
 * `blocks`, only the sets are kept up. False on meeting damaged data. */
bool band_scan_read(band_scan *scan, int64_t count, coefficient_set *sets, dct_block *blocks);

#endif
