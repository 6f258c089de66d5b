/* A mask's class ids as pixels: the three channels hold one signed number, so that any id and any
 * fill go through the code that moves RGB pixels. */
#ifndef STOKER_TRANSFORMS_IMAGE_MASK_PIXELS_H
#define STOKER_TRANSFORMS_IMAGE_MASK_PIXELS_H

#include "transforms/image/codecs/decoder.h"

enum { MIN_CLASS_ID = -(1 << 23), MAX_CLASS_ID = (1 << 23) - 1 };

static inline void put_class_id(uint8_t *pixel, int64_t id)
{
    for (int c = 0; c < RGB; c++)
        pixel[c] = (uint8_t)((uint64_t)id >> 8 * c);
}

static inline int32_t class_id_of(const uint8_t *pixel)
{
    return pixel[0] + pixel[1] * 0x100 + (int8_t)pixel[2] * 0x10000;
}

/* Gives such pixels from a palette or grey PNG file's own numbers. It has only `decode`. */
extern const image_decoder mask_png_decoder;

#endif
