#include "transforms/image/codecs/orientation.h"

#include <string.h>

#include "base/sizes.h"
#include "transforms/image/codecs/decoder.h"

enum {
    TIFF_HEADER_SIZE = 8,
    ENTRY_SIZE = 12,
    ORIENTATION_TAG = 0x112,
    TIFF_SHORT = 3,
    TIFF_LONG = 4
};
enum { STRIP_ROWS = 16 };

/* An entry is a tag (2 bytes), a type (2), a count (4) and a value (4). */
static int entry_value(const uint8_t *entry, bool big_endian)
{
    uint32_t type = unpack_integer(entry + 2, 2, big_endian);
    if (type != TIFF_SHORT && type != TIFF_LONG)
        return 0;
    uint32_t number = unpack_integer(entry + 8, type == TIFF_SHORT ? 2 : 4, big_endian);
    return number <= 8 ? (int)number : 0;
}

int exif_orientation(span exif)
{
    if (exif.size >= EXIF_PREFIX_SIZE && memcmp(exif.data, EXIF_PREFIX, EXIF_PREFIX_SIZE) == 0)
        span_skip(&exif, EXIF_PREFIX_SIZE);
    if (exif.size < TIFF_HEADER_SIZE)
        return 0;
    bool big_endian = memcmp(exif.data, "MM\0*", 4) == 0;
    if (!big_endian && memcmp(exif.data, "II*\0", 4) != 0)
        return 0;

    uint8_t count[2], entry[ENTRY_SIZE];
    if (!span_skip(&exif, unpack_integer(exif.data + 4, 4, big_endian)) ||
        !span_read(&exif, count, sizeof count))
        return 0;
    for (uint32_t left = unpack_integer(count, 2, big_endian);
         left > 0 && span_read(&exif, entry, sizeof entry); left--)
        if (unpack_integer(entry, 2, big_endian) == ORIENTATION_TAG)
            return entry_value(entry, big_endian);
    return 0;
}

turn turn_for(int orientation)
{
    static const turn turns[] = {
        [2] = {.mirror_x = true},
        [3] = {.mirror_x = true, .mirror_y = true},
        [4] = {.mirror_y = true},
        [5] = {.swap = true},
        [6] = {.mirror_y = true, .swap = true},
        [7] = {.mirror_x = true, .mirror_y = true, .swap = true},
        [8] = {.mirror_x = true, .swap = true},
    };
    return turns[is_upright(orientation) ? 0 : orientation];
}

extent upright_size(int orientation, extent stored)
{
    return turn_for(orientation).swap ? (extent){stored.height, stored.width} : stored;
}

region stored_region(int orientation, extent stored, region upright)
{
    turn t = turn_for(orientation);
    region part =
        t.swap ? (region){upright.top, upright.left, upright.height, upright.width} : upright;
    if (t.mirror_x)
        part.left = stored.width - part.left - part.width;
    if (t.mirror_y)
        part.top = stored.height - part.top - part.height;
    return part;
}

stoker_status send_upright(int orientation, picture stored, buffer *scratch, row_sink *sink,
                           stoker_error *err)
{
    turn t = turn_for(orientation);
    extent size = upright_size(orientation, (extent){stored.width, stored.height});
    const uint8_t *corner =
        picture_at(stored, t.mirror_x ? stored.width - 1 : 0, t.mirror_y ? stored.height - 1 : 0);
    int64_t x_step = t.mirror_x ? -RGB : RGB, y_step = t.mirror_y ? -stored.stride : stored.stride;
    int64_t across = t.swap ? y_step : x_step, down = t.swap ? x_step : y_step;

    picture strip;
    TRY(picture_in(scratch, (extent){size.width, STRIP_ROWS}, RGB, &strip, err));
    for (int64_t top = 0; top < size.height; top += STRIP_ROWS) {
        strip.height = min_i64(STRIP_ROWS, size.height - top);
        /* Columns outermost, so that a swap uses each cache line for a whole strip. */
        for (int64_t x = 0; x < size.width; x++)
            for (int64_t y = 0; y < strip.height; y++)
                memcpy(picture_at(strip, x, y), corner + x * across + (top + y) * down, RGB);
        sink->take(sink, strip);
    }
    return STOKER_OK;
}
