#include "transforms/image/codecs/png/filters.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"

enum { CACHE_LINE = 64, MAX_PIXEL_SIZE = 8 };

/* Holds the slant and a last vector. It is an odd number of cache lines, so that the rows do not
 * compete for the same few places in the cache. */
static int64_t pitch_for(int64_t size, int pixel_size)
{
    int64_t least = size + (int64_t)(BAND_ROWS + 1) * pixel_size + ROW_SLACK;
    return (divide_up(least, CACHE_LINE) | 1) * CACHE_LINE;
}

static size_t room_for(int64_t pitch)
{
    return (size_t)(pitch * (BAND_ROWS + 1) + CACHE_LINE);
}

size_t png_band_room(int64_t size)
{
    return room_for(pitch_for(size, MAX_PIXEL_SIZE)) + CACHE_LINE;
}

png_band png_band_new(uint8_t *room, int64_t size, int pixel_size)
{
    int64_t pitch = pitch_for(size, pixel_size);
    room += -(uintptr_t)room % CACHE_LINE;
    memset(room, 0, room_for(pitch));
    return (png_band){room + CACHE_LINE + pitch, pitch + pixel_size, size, pixel_size};
}

void png_band_load(png_band *band, const uint8_t *filtered, int64_t stride, int count)
{
    size_t size = (size_t)band->size;
    if (band->count > 0)
        memcpy(band->rows - band->stride, band->rows + (band->count - 1) * band->stride, size);
    band->count = count;
    for (int i = 0; i < count; i++, filtered += stride) {
        band->filters[i] = filtered[0];
        memcpy(band->rows + i * band->stride, filtered + 1, size);
    }
}

static int paeth(int left, int above, int corner)
{
    int to_left = abs(above - corner), to_above = abs(left - corner);
    int to_corner = abs(left + above - 2 * corner);
    /* Choosing by masks, since a photograph would make a branch a matter of chance. */
    int takes_above = -(to_above < to_left);
    int nearer = left ^ ((left ^ above) & takes_above);
    int distance = to_left ^ ((to_left ^ to_above) & takes_above);
    return nearer ^ ((nearer ^ corner) & -(to_corner < distance));
}

/* The pixel before a row is zeros. */
static void unfilter_row(uint8_t *row, const uint8_t *above, int64_t size, int back, int filter)
{
    for (int64_t i = 0; filter == FILTER_SUB && i < size; i++)
        row[i] += row[i - back];
    for (int64_t i = 0; filter == FILTER_UP && i < size; i++)
        row[i] += above[i];
    for (int64_t i = 0; filter == FILTER_AVERAGE && i < size; i++)
        row[i] += (row[i - back] + above[i]) / 2;
    for (int64_t i = 0; filter == FILTER_PAETH && i < size; i++)
        row[i] += paeth(row[i - back], above[i], above[i - back]);
}

void unfilter_band_plain(png_band *band)
{
    for (int i = 0; i < band->count; i++) {
        uint8_t *row = band->rows + i * band->stride;
        unfilter_row(row, row - band->stride, band->size, band->pixel_size, band->filters[i]);
    }
}
