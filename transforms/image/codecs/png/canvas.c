#include "base/error.h"

#ifdef HAVE_SPNG

#include <string.h>

#include "transforms/image/codecs/png/canvas.h"

static bool is_interlaced(const png_canvas *canvas)
{
    return canvas->layout.pass_count > 1;
}

stoker_status png_canvas_open(png_canvas *canvas, buffer *scratch, size_t extra, uint8_t **room,
                              stoker_error *err)
{
    region part = canvas->part;
    int64_t held_rows = is_interlaced(canvas) ? part.height : 0;
    size_t row_room = png_colours_room(part.width);
    int64_t other_rows = divide_up((int64_t)(row_room + extra), part.width * RGB);
    if (picture_in(scratch, (extent){part.width, held_rows + other_rows}, RGB, &canvas->held, NULL))
        return FAIL_MEMORY(err);
    canvas->held.height = held_rows;
    memset(canvas->held.data, 0, (size_t)(held_rows * canvas->held.stride));
    canvas->row_room = picture_at(canvas->held, 0, held_rows);
    canvas->rows_sent = 0;
    *room = canvas->row_room + row_room;
    return STOKER_OK;
}

/* `x` and `y` are within the pass. */
static void spread(const png_canvas *canvas, const png_pass *pass, int64_t x, int64_t y,
                   picture row)
{
    uint8_t *to = picture_at(canvas->held, pass->left + x * pass->step_x - canvas->part.left,
                             pass->top + y * pass->step_y - canvas->part.top);
    for (int64_t i = 0, step = (int64_t)pass->step_x * RGB; i < row.width; i++)
        memcpy(to + i * step, row.data + i * RGB, RGB);
}

static void send(png_canvas *canvas, picture rows)
{
    canvas->sink->take(canvas->sink, rows);
    canvas->rows_sent += rows.height;
}

void png_canvas_put(png_canvas *canvas, png_rows rows)
{
    region share = png_pass_share(rows.pass, canvas->part);
    int64_t end = min_i64(rows.first + rows.count, share.top + share.height);
    for (int64_t y = max_i64(rows.first, share.top); y < end; y++) {
        picture row =
            png_colours_apply(&canvas->colours, rows.data + (y - rows.first) * rows.stride,
                              share.left, share.width, canvas->row_room);
        if (is_interlaced(canvas)) {
            spread(canvas, rows.pass, share.left, y, row);
        } else if (canvas->colours.how == PNG_AS_STORED) {
            send(canvas, (picture){row.data, row.width, end - y, rows.stride, RGB});
            break;
        } else {
            send(canvas, row);
        }
    }
}

void png_canvas_finish(png_canvas *canvas)
{
    if (is_interlaced(canvas))
        send(canvas, canvas->held);
    picture black = {canvas->row_room, canvas->part.width, 1, canvas->part.width * RGB, RGB};
    memset(black.data, 0, (size_t)black.stride);
    while (canvas->rows_sent < canvas->part.height)
        send(canvas, black);
}

#endif
