/* The scans of a progressive file that hold DCs (ITU-T T.81, G.1.2.1). They are short, so they are
 * read from the start and in one go. Needs AVX2. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_DC_SCAN_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_DC_SCAN_H

#include "transforms/image/codecs/jpeg/huffman.h"

/* One value for each of a component's blocks in the image's MCUs. */
typedef struct dc_plane {
    int16_t *values;
    int64_t stride;
} dc_plane;

/* Adds the scan's bits to the planes, which start as zeros, in the first `mcu_rows`. `data` has no
 * stuffing, and an MCU's worth may be read past its end. False on meeting damaged data. */
bool dc_scan_read(const jpeg_header *header, const partial_scan *scan, span data,
                  const value_lookup *values, int64_t mcu_rows, const dc_plane *planes);

#endif
