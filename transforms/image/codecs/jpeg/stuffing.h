/* Coded data ends at a marker: 0xff and a code. So a 0xff that is data has a zero stuffed after it.
 */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_STUFFING_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_STUFFING_H

#include "base/buffer.h"

enum { MARKER_BYTES = 2, END_OF_IMAGE = 0xd9 };

/* The data before the first marker, and that marker. Empty if there is none. */
span up_to_marker(span rest);

/* Moves the data before the first marker to `*out`, which has room for all of `rest`, and advances
 * both. Returns the marker's code, or -1 if there is none. */
typedef int unstuff_kernel(span *rest, uint8_t **out);
unstuff_kernel unstuff_avx2, unstuff_avx512;

#endif
