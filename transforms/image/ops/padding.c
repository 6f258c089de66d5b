#include "transforms/image/ops/padding.h"

#include <string.h>

#include "base/sizes.h"

/* The pixel that shows at `coordinate`. Padding wider than the image goes on mirroring. */
static int64_t pixel_for(int64_t coordinate, int64_t length, padding_mode mode)
{
    if (mode == PAD_EDGE || length == 1)
        return clamp_i64(coordinate, 0, length - 1);
    int64_t repeated = mode == PAD_SYMMETRIC, period = 2 * (length - 1 + repeated);
    if (coordinate < 0)
        coordinate = -coordinate - repeated;
    if (coordinate >= period)
        coordinate %= period;
    return coordinate < length ? coordinate : period - repeated - coordinate;
}

static void copy_pixels(picture from, int64_t y, int64_t begin, int64_t end, padding_mode mode,
                        uint8_t *out)
{
    for (int64_t x = begin; x < end; x++) {
        const uint8_t *pixel = picture_at(from, pixel_for(x, from.width, mode), y);
        for (int c = 0; c < from.channels; c++)
            *out++ = pixel[c];
    }
}

stoker_status crop_padded(workpiece *work, region part, padding_mode mode, const uint8_t fill[RGB],
                          stoker_error *err)
{
    extent size = view_size(&work->view);
    int64_t right = part.left + part.width;
    if (mode == PAD_CONSTANT || (part.left >= 0 && part.top >= 0 && right <= size.width &&
                                 part.top + part.height <= size.height))
        return view_crop(&work->view, part, fill, err);

    picture from, to;
    TRY(pixels_and_canvas(work, (extent){part.width, part.height}, &from, &to, err));
    int64_t begin = clamp_i64(0, part.left, right), end = clamp_i64(size.width, begin, right);
    for (int64_t row = 0; row < part.height; row++) {
        int64_t y = pixel_for(part.top + row, size.height, mode);
        copy_pixels(from, y, part.left, begin, mode, picture_at(to, 0, row));
        if (begin < end)
            memcpy(picture_at(to, begin - part.left, row), picture_at(from, begin, y),
                   (size_t)((end - begin) * from.channels));
        copy_pixels(from, y, end, right, mode, picture_at(to, end - part.left, row));
    }
    view_go_on_from(&work->view, to);
    return STOKER_OK;
}
