/* The two ways in which a JPEG file may hold its coefficients. Both need AVX2. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_PROCESS_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_PROCESS_H

#include "transforms/image/codecs/decoder.h"
#include "transforms/image/codecs/jpeg/pixels/planes.h"

typedef struct jpeg_process {
    int64_t (*seek_points)(const jpeg_header *header);
    size_t (*memory)(const jpeg_header *header);
    /* Fills the planes row by row, until they are done or the data is damaged. `memory` is aligned
     * as by malloc, and `points` may be NULL. */
    void (*decode)(planes *out, void *memory, seek_point *points);
} jpeg_process;

extern const jpeg_process baseline_process, progressive_process;

#endif
