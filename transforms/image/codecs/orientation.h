/* EXIF orientations: reading one, and turning pixels by it. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_ORIENTATION_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_ORIENTATION_H

#include "transforms/image/picture.h"

/* What a JPEG's EXIF block begins with. Other formats may leave it out. */
#define EXIF_PREFIX "Exif\0\0"
enum { EXIF_PREFIX_SIZE = sizeof EXIF_PREFIX - 1 };

/* 0 if the block has none or is damaged, which is no reason to refuse the image. */
int exif_orientation(span exif);

static inline bool is_upright(int orientation)
{
    return orientation < 2 || orientation > 8;
}

/* From stored to upright: the stored axes are mirrored first, and then swapped. */
typedef struct turn {
    bool mirror_x, mirror_y, swap;
} turn;

turn turn_for(int orientation);

static inline turn turn_undone(turn t)
{
    return t.swap ? (turn){t.mirror_y, t.mirror_x, true} : t;
}

extent upright_size(int orientation, extent stored);

/* Where a part of the upright image lies in the stored one. */
region stored_region(int orientation, extent stored, region upright);

/* Gives `sink` the rows of the RGB picture `stored`, turned upright. */
stoker_status send_upright(int orientation, picture stored, buffer *scratch, row_sink *sink,
                           stoker_error *err);

#endif
