/* 8-bit pixels in memory, and their passing in strips from a decoder to what uses them. */
#ifndef STOKER_TRANSFORMS_IMAGE_PICTURE_H
#define STOKER_TRANSFORMS_IMAGE_PICTURE_H

#include "base/buffer.h"

/* No image is decoded or made with more pixels, or a longer side. */
#define MAX_IMAGE_PIXELS ((int64_t)1 << 28)
#define MAX_IMAGE_SIDE ((int64_t)1 << 20)

enum {
    RGB = 3,
    RGBA = 4, /* within decoders only */
    /* This many bytes after any row of a picture may be read, so kernels can load whole vectors. */
    ROW_SLACK = 32
};

typedef struct extent {
    int64_t width, height;
} extent;

typedef struct region {
    int64_t left, top, width, height;
} region;

/* Interleaved pixels of 1 or 3 channels, in memory that something else owns. */
typedef struct picture {
    uint8_t *data;
    int64_t width, height;
    int64_t stride; /* bytes from a row to the next */
    int channels;
} picture;

/* Takes a region's rows from top to bottom, any number at a time. It must be the first member of
 * its owner's struct. `rows` is valid only during the call. */
typedef struct row_sink {
    void (*take)(struct row_sink *self, picture rows);
} row_sink;

/* Fails for a size that is empty or past the limits. */
stoker_status extent_check(extent size, stoker_error *err);

/* Lays an uninitialised picture over `memory`, whose old content is lost. */
stoker_status picture_in(buffer *memory, extent size, int channels, picture *out,
                         stoker_error *err);

static inline uint8_t *picture_at(picture p, int64_t x, int64_t y)
{
    return p.data + y * p.stride + x * p.channels;
}

static inline picture picture_part(picture p, region part)
{
    return (picture){picture_at(p, part.left, part.top), part.width, part.height, p.stride,
                     p.channels};
}

void picture_fill(picture p, const uint8_t *colour);

/* Lays RGBA pixels over a colour, where they are, and gives them as RGB. */
picture picture_flatten(picture p, const uint8_t *background);

/* Copies all of `from` to the top left of `to`. */
void picture_copy(picture to, picture from);

#endif
