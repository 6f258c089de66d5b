/* Turning rows of packed indices, of 1, 2, 4 or 8 bits, into RGB. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_PALETTE_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_PALETTE_H

#include "transforms/image/picture.h"

typedef struct palette {
    int bits;
    uint8_t colours[256][4]; /* RGB and a spare byte, so that one is a single move */
    uint8_t nibbles[16][16]; /* below 8 bits: the pixels that four bits of a row stand for */
} palette;

/* `colours` is one row, with an RGB pixel for each of the 2^bits indices. */
void palette_init(palette *p, int bits, picture colours);

/* Gives `count` pixels from `left` on, somewhere in `room`. That must hold a whole row of RGB and
 * ROW_SLACK more. The first index of `packed` is in its highest bits. */
picture palette_expand(const palette *p, const uint8_t *packed, int64_t left, int64_t count,
                       uint8_t *room);

#endif
