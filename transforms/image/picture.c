#include "transforms/image/picture.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"

stoker_status extent_check(extent size, stoker_error *err)
{
    if (size.width < 1 || size.height < 1)
        return FAIL(err, STOKER_ERROR_DATA, "the image is empty (%" PRId64 "x%" PRId64 ")",
                    size.width, size.height);
    if (size.width > MAX_IMAGE_SIDE || size.height > MAX_IMAGE_SIDE ||
        size.width * size.height > MAX_IMAGE_PIXELS)
        return FAIL(err, STOKER_ERROR_DATA,
                    "an image of %" PRId64 "x%" PRId64 " is past the limit of %" PRId64
                    " pixels, or %" PRId64 " on a side",
                    size.width, size.height, MAX_IMAGE_PIXELS, MAX_IMAGE_SIDE);
    return STOKER_OK;
}

stoker_status picture_in(buffer *memory, extent size, int channels, picture *out, stoker_error *err)
{
    int64_t stride = size.width * channels;
    size_t bytes = (size_t)(stride * size.height) + ROW_SLACK;
    /* Growing would copy the old pixels, and hold both sets meanwhile. */
    if (bytes > memory->capacity)
        buffer_free(memory);
    if (!buffer_reserve(memory, bytes))
        return FAIL(err, STOKER_ERROR_MEMORY, "out of memory for %" PRId64 "x%" PRId64 " pixels",
                    size.width, size.height);
    memset(memory->data + bytes - ROW_SLACK, 0, ROW_SLACK); /* for Valgrind, as kernels read it */
    *out = (picture){memory->data, size.width, size.height, stride, channels};
    return STOKER_OK;
}

void picture_fill(picture p, const uint8_t *colour)
{
    for (int64_t x = 0; x < p.width; x++)
        for (int c = 0; c < p.channels; c++)
            p.data[x * p.channels + c] = colour[c];
    for (int64_t y = 1; y < p.height; y++)
        memcpy(picture_at(p, 0, y), p.data, (size_t)(p.width * p.channels));
}

static uint8_t blend(unsigned front, unsigned back, unsigned alpha)
{
    return (uint8_t)((front * alpha + back * (255 - alpha) + 127) / 255);
}

picture picture_flatten(picture p, const uint8_t *background)
{
    unsigned red = background[0], green = background[1], blue = background[2];
    for (int64_t y = 0; y < p.height; y++) {
        uint8_t *to = picture_at(p, 0, y);
        for (const uint8_t *from = to, *end = to + p.width * RGBA; from < end; from += RGBA) {
            unsigned alpha = from[RGB];
            *to++ = blend(from[0], red, alpha);
            *to++ = blend(from[1], green, alpha);
            *to++ = blend(from[2], blue, alpha);
        }
    }
    p.channels = RGB;
    return p;
}

void picture_copy(picture to, picture from)
{
    for (int64_t y = 0; y < from.height; y++)
        memcpy(picture_at(to, 0, y), picture_at(from, 0, y), (size_t)(from.width * from.channels));
}
