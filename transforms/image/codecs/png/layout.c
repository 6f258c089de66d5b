#include "transforms/image/codecs/png/layout.h"

static const png_pass only_pass = {0, 0, 1, 1};
static const png_pass adam7[ADAM7_PASSES] = {{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4},
                                             {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2}};

/* How many of first, first + step and so on lie below `end`. */
static int64_t count_below(int64_t end, int first, int step)
{
    return divide_up(max_i64(end - first, 0), step);
}

region png_pass_share(const png_pass *pass, region part)
{
    int64_t left = count_below(part.left, pass->left, pass->step_x);
    int64_t top = count_below(part.top, pass->top, pass->step_y);
    int64_t width = count_below(part.left + part.width, pass->left, pass->step_x) - left;
    int64_t height = count_below(part.top + part.height, pass->top, pass->step_y) - top;
    return (region){left, top, width, width > 0 ? height : 0};
}

png_layout png_layout_of(extent size, int pixel_bits, bool is_interlaced)
{
    png_layout layout = {pixel_bits, is_interlaced ? ADAM7_PASSES : 1,
                         .row_size = divide_up(size.width * pixel_bits, 8)};
    for (int i = 0; i < layout.pass_count; i++) {
        png_pass *pass = &layout.passes[i];
        *pass = is_interlaced ? adam7[i] : only_pass;
        region all = png_pass_share(pass, (region){0, 0, size.width, size.height});
        pass->size = (extent){all.width, all.height};
        pass->start = layout.stream_size;
        pass->stride = 1 + divide_up(all.width * pixel_bits, 8);
        layout.stream_size += all.height * pass->stride;
    }
    return layout;
}
