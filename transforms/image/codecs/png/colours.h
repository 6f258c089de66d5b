/* Turning a PNG's unfiltered rows into RGB pixels, or into a mask's class ids. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_PNG_COLOURS_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_PNG_COLOURS_H

#include <spng.h>

#include "transforms/image/codecs/decoder.h"
#include "transforms/image/codecs/palette.h"

typedef enum png_colouring {
    PNG_AS_STORED, /* already 8-bit RGB */
    PNG_BY_PALETTE,
    PNG_HIGH_BYTES,
    PNG_BLENDED,
    PNG_WIDE_IDS
} png_colouring;

typedef struct png_colours {
    png_colouring how;
    int channels, sample_size;
    const uint8_t *background;
    uint8_t clear[2 * RGB]; /* the transparent colour as it is stored, where there is no alpha */
    palette palette;
} png_colours;

int png_channel_count(const struct spng_ihdr *header);

/* libspng must have read the chunks before the pixels. `file` must outlive `out`. */
void png_colours_of_image(spng_ctx *png, const struct spng_ihdr *header, const image_file *file,
                          png_colours *out);
/* For a palette or grey file. */
void png_colours_of_mask(const struct spng_ihdr *header, png_colours *out);

size_t png_colours_room(int64_t width);

/* Gives `count` of the row's pixels from `left` on, where they are or somewhere in `room`. */
picture png_colours_apply(const png_colours *colours, uint8_t *row, int64_t left, int64_t count,
                          uint8_t *room);

#endif
