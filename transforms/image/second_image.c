#include "transforms/image/second_image.h"

#include <inttypes.h>

#include "base/error.h"

static int64_t times(int64_t length, int64_t scale)
{
    return length == STOKER_VARIABLE ? length : length * scale;
}

extent second_image_size(const pipeline_options *options, extent first)
{
    return (extent){times(first.width, options->second.scale),
                    times(first.height, options->second.scale)};
}

static stoker_status fail_other_size(const pipeline_options *options, extent size,
                                     stoker_error *err)
{
    extent first = options->follows->from;
    stoker_fail(err, STOKER_ERROR_DATA,
                "this image is %" PRId64 "x%" PRId64 ", the one that it follows is %" PRId64
                "x%" PRId64 ", and `scale` is %" PRId64 "; ",
                size.width, size.height, first.width, first.height, options->second.scale);
    int64_t scale = size.width / first.width;
    if (size.width == first.width * scale && size.height == first.height * scale)
        error_append(err, "set `scale: %" PRId64 "`, or ", scale);
    else if (size.width < first.width)
        error_append(err, "let the larger image follow the smaller, or ");
    error_append(err, "set `fit: true` to have it resized first");
    return STOKER_ERROR_DATA;
}

stoker_status second_image_follow(const pipeline_options *options, workpiece *work,
                                  stoker_error *err)
{
    const second_image *how = &options->second;
    extent size = view_size(&work->view);
    extent wanted = second_image_size(options, options->follows->from);
    if (size.width != wanted.width || size.height != wanted.height) {
        if (!how->fits)
            return fail_other_size(options, size, err);
        TRY(extent_check(wanted, err));
        TRY(move_resize(work, wanted, how->filter == SAME_FILTER ? BILINEAR : how->filter, err));
    }
    uint8_t level = (uint8_t)options->mask_fill;
    return geometry_apply_scaled(options->follows, how->scale, work, how->filter,
                                 (uint8_t[RGB]){level, level, level}, err);
}
