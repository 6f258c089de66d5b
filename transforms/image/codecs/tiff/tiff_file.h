/* The first page of a TIFF file in memory, as libtiff opens it. That library brings a dozen others,
 * one of them under the GPL, so the system's own is loaded when the first such file is met. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_TIFF_TIFF_FILE_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_TIFF_TIFF_FILE_H

#ifdef HAVE_TIFF

#include <tiffio.h>

#include "transforms/image/codecs/decoder.h"

/* clang-format off */
#define TIFF_CALLS(X)                                                                              \
    X(OpenOptionsAlloc) X(OpenOptionsFree) X(OpenOptionsSetMaxSingleMemAlloc)                      \
    X(OpenOptionsSetErrorHandlerExtR) X(OpenOptionsSetWarningHandlerExtR)                          \
    X(ClientOpenExt) X(Close) X(GetField) X(GetFieldDefaulted) X(SetField) X(IsCODECConfigured)    \
    X(IsTiled) X(GetStrileOffset) X(GetStrileByteCount) X(ReadEncodedStrip) X(ReadEncodedTile)     \
    X(ReadRGBAImageOriented)
/* clang-format on */

#define TIFF_MEMBER(name) __typeof__(TIFF##name) *(name);
extern struct tiff_calls {
    TIFF_CALLS(TIFF_MEMBER)
} libtiff;

typedef enum tiff_colours {
    TIFF_GREY,
    TIFF_INVERTED_GREY,
    TIFF_PALETTE,
    TIFF_RGB,
    TIFF_CMYK,
    TIFF_YCBCR /* which libtiff turns into RGB only for a whole image */
} tiff_colours;

/* A chunk is a strip or a tile. */
typedef struct tiff_file {
    TIFF *tiff;
    span bytes;
    uint64_t position;
    bool ran_out;        /* a read went past the end */
    char complaint[200]; /* libtiff's first error */

    extent size, chunk;
    int orientation;
    tiff_colours colours;
    int bits, samples; /* of a sample, and in a pixel */
    int planes;        /* 1, or one for each sample */
    int channels;      /* the samples that count: the colours, and then alpha if there is one */
    bool has_alpha, is_premultiplied;
    const uint16_t *palette[RGB];
} tiff_file;

/* It must not move. Close it after a failure too. */
stoker_status tiff_open(tiff_file *t, span bytes, stoker_error *err);
void tiff_close(tiff_file *t);

/* For a call of libtiff that has failed. */
stoker_status tiff_fail(const tiff_file *t, stoker_error *err);

#endif

#endif
