/* Undoing PNG's filters, a band of rows at a time.
 *
 * A byte depends on those to its left and above it, so one row cannot fill a vector. The rows of a
 * band can, if each runs one pixel behind the row above. They are laid out with that slant, so that
 * the bytes of one step lie a fixed pitch apart, and zeros fill the corner before them. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_PNG_FILTERS_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_PNG_FILTERS_H

#include "transforms/image/picture.h"

enum { FILTER_NONE, FILTER_SUB, FILTER_UP, FILTER_AVERAGE, FILTER_PAETH, FILTER_COUNT };
enum { BAND_ROWS = 32 };

typedef struct png_band {
    uint8_t *rows;  /* the first; one stride before it lies the finished row above the band */
    int64_t stride; /* the pitch and one pixel */
    int64_t size;   /* of each row, in bytes */
    int pixel_size; /* from 1 to 8 bytes */
    int count;
    uint8_t filters[BAND_ROWS];
} png_band;

/* How much room a band needs, if its rows have at most `size` bytes. */
size_t png_band_room(int64_t size);

/* The row above it is zeros, as at the top of an image. */
png_band png_band_new(uint8_t *room, int64_t size, int pixel_size);

/* Takes the start of each of the next rows, which begin with their filters and lie `stride` apart.
 * All but the last band must be full, and every filter must be below FILTER_COUNT. */
void png_band_load(png_band *band, const uint8_t *filtered, int64_t stride, int count);

typedef void band_unfilterer(png_band *band);

void unfilter_band_plain(png_band *band);
band_unfilterer *avx2_band_unfilterer(void); /* NULL where the processor lacks it */

#endif
