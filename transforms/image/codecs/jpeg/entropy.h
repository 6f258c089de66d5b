/* From coded data to coefficients, one run at a time (ITU-T T.81, F.2.2). Needs AVX2. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_ENTROPY_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_ENTROPY_H

#include "transforms/image/codecs/jpeg/pixels/idct.h"
#include "transforms/image/codecs/jpeg/scan.h"

/* These move the cursor past `count` MCUs: at most BATCH_BLOCKS, all in one restart interval. They
 * return false on meeting damaged data, and the cursor is then of no more use. */

/* Does as little as it can for them. */
bool entropy_skip(const jpeg_scan *scan, scan_cursor *cursor, int64_t count);

/* Their blocks must be all zeros. */
bool entropy_decode(const jpeg_scan *scan, scan_cursor *cursor, int64_t count, dct_block *blocks);

/* The same where `marks` has the bit at which each block begins, and then that of the next. Each
 * MCU's first `flat_blocks` get only their DCs. */
bool entropy_decode_marked(const jpeg_scan *scan, scan_cursor *cursor, int64_t count,
                           const uint32_t *marks, int flat_blocks, dct_block *blocks);

#endif
