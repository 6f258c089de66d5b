/* Walking through a PNG file's chunks. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_PNG_CHUNKS_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_PNG_CHUNKS_H

#include "base/buffer.h"

typedef struct png_chunk {
    span content;
    span checked; /* its type and content, of which `crc` should be the CRC-32 */
    uint32_t crc;
    span rest; /* of the file */
} png_chunk;

/* Finds the first chunk of this type. A chunk that is cut short is never found. */
bool png_chunk_find(span file, const char *type, png_chunk *out);

/* Steps to the next chunk if that is of the same type. */
bool png_chunk_next_alike(png_chunk *chunk);

#endif
