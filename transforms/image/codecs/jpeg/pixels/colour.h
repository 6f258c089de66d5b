/* From one row of a JPEG's components to RGB, with libjpeg's roundings. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_PIXELS_COLOUR_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_PIXELS_COLOUR_H

#include <stdint.h>

/* Widths are rounded up to this, and as many samples again may be read after a row. */
enum { COLOUR_BLOCK = 32 };

/* JFIF's factors, in units of 2^-15. For every input they give what libjpeg's 16-bit ones do. */
enum {
    RED_FROM_CR = 13173,  /* 1.402, less 1 */
    BLUE_FROM_CB = 25297, /* 1.772, less 1 */
    GREEN_FROM_CB = -11277,
    GREEN_FROM_CR = -23401,
    COLOUR_BITS = 15,
    NO_CHROMA = 128
};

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

typedef void colour_kernel(chroma_kind kind, const component_rows *rows, int64_t width,
                           uint8_t *rgb);
colour_kernel colour_convert_avx2, colour_convert_avx512;

#endif
