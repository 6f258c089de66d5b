/* From one row of a JPEG's components to RGB, with libjpeg's roundings. Needs AVX2. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_COLOUR_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_COLOUR_H

#include <stdint.h>

/* Widths are rounded up to this, and as many samples again may be read after a row. */
enum { COLOUR_BLOCK = 16 };

typedef enum chroma_kind { CHROMA_NONE, CHROMA_444, CHROMA_422, CHROMA_420 } chroma_kind;

/* Chroma at half the width is interpolated, so the samples before its first and after its last are
 * read too. At half the height, it is also interpolated towards `far`. */
typedef struct chroma_rows {
    const uint8_t *near, *far;
} chroma_rows;

typedef struct component_rows {
    const uint8_t *luma;
    chroma_rows blue, red;
} component_rows;

void colour_convert(chroma_kind kind, const component_rows *rows, int64_t width, uint8_t *rgb);

#endif
