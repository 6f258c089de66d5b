/* What each image format implements. Decoders keep nothing from one call to the next. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_DECODER_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_DECODER_H

#include <stdatomic.h>

#include "base/error.h"
#include "transforms/image/picture.h"

/* What a decoder has learnt of one place in a file, or 0. Other processes may set it at any time,
 * but only ever to the same value. */
typedef _Atomic uint64_t seek_point;

static inline void seek_point_set(seek_point *point, uint64_t learnt)
{
    /* Writing what is there already would take the cache line from other processors. */
    if (!atomic_load_explicit(point, memory_order_relaxed))
        atomic_store_explicit(point, learnt, memory_order_relaxed);
}

enum { JPEG_HALVINGS = 3 }; /* down to one pixel for a block */

typedef struct image_file {
    span bytes;
    bool apply_exif;
    bool allow_truncated;
    bool has_background; /* else alpha is dropped */
    uint8_t background[RGB];
    extent size;            /* as stored, before any orientation; after `halvings` */
    int most_halvings;      /* of both sides, that the decoder can make as it goes */
    int halvings;           /* that it is to make; each rounds the size up */
    int orientation;        /* EXIF's 2 to 8; anything else means upright */
    int64_t seek_points;    /* how many the decoder could use */
    seek_point *seek_table; /* that many, zeroed once and then kept with these bytes; or NULL */
} image_file;

typedef struct image_decoder {
    /* Sets `size`, `orientation` if it applies, and perhaps `most_halvings` and `seek_points`. */
    stoker_status (*read_header)(image_file *file, stoker_error *err);
    /* Gives `sink` the RGB pixels of `part`, exactly as decoding the whole image would. `size` has
     * passed extent_check. A truncated file is an error wherever `part` lies, unless allowed. */
    stoker_status (*decode)(const image_file *file, region part, buffer *scratch, row_sink *sink,
                            stoker_error *err);
} image_decoder;

/* The members are NULL in a build without the format's library. */
extern const image_decoder jpeg_decoder, png_decoder, webp_decoder, bmp_decoder;
extern const image_decoder tiff_decoder, gif_decoder, netpbm_decoder;

#define FAIL_TRUNCATED(err, format)                                                                \
    FAIL(err, STOKER_ERROR_DATA,                                                                   \
         "the " format " file is truncated; set allow_truncated: true to use what there is")
#define FAIL_SHORT_HEADER(err, format)                                                             \
    FAIL(err, STOKER_ERROR_DATA, "the " format " file is truncated before its first pixel")

/* An unsigned integer of 1 to 4 bytes. */
static inline uint32_t unpack_integer(const uint8_t *bytes, int count, bool big_endian)
{
    uint32_t number = 0;
    for (int i = 0; i < count; i++)
        number = number << 8 | bytes[big_endian ? i : count - 1 - i];
    return number;
}

#endif
