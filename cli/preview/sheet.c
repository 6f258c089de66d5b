#include "cli/preview/sheet.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/preview/png_writer.h"
#include "cli/row_value.h"

enum {
    RGB = 3,
    GAP = 4,
    BACKGROUND = 64,
    SMALLEST_CELL = 96,
    LARGEST_CELL = 512,
    WIDEST_STRIP = 3072
};

/* ---- Finding images in tensors --------------------------------------------------------------- */

bool tensor_holds_ids(const stoker_tensor *t)
{
    return tensor_holds_integers(t) && t->dtype != STOKER_UINT8;
}

bool tile_find(const stoker_batch *batch, const stoker_tensor *t, int64_t copies, int64_t row,
               tile *out)
{
    bool floats = t->dtype >= STOKER_FLOAT16 && t->dtype <= STOKER_FLOAT64;
    if ((!floats && !tensor_holds_integers(t)) || t->kind >= STOKER_KIND_BOXES)
        return false;
    row_value v = row_value_of(batch, t, row);
    int outer =
        v.ndim > 3
            ? v.ndim - 3
            : v.ndim == 3 && v.shape[0] == copies; /* axes for copies, and for a clip's frames */
    int64_t start = v.start, *s = v.shape + outer;
    int ndim = v.ndim - outer;
    if (ndim == 2)
        *out = (tile){t, start, s[0], s[1], 1, s[1], 1, 0};
    else if (ndim == 3 && (s[2] == 1 || s[2] == RGB))
        *out = (tile){t, start, s[0], s[1], s[2], s[1] * s[2], s[2], 1};
    else if (ndim == 3 && (s[0] == 1 || s[0] == RGB))
        *out = (tile){t, start, s[1], s[2], s[0], s[2], 1, s[1] * s[2]};
    else
        return false;
    out->holds_ids = tensor_holds_ids(t);
    out->row = row;
    out->count = 1;
    for (int axis = 0; axis < outer; axis++) {
        out->count *= v.shape[axis];
        out->next_stride = v.strides[axis];
    }
    return true;
}

/* ---- From values to levels ------------------------------------------------------------------- */

/* A 16-bit float that has `fraction_bits` after its exponent. */
static double short_float(uint16_t bits, int fraction_bits)
{
    int all_ones = 0x7fff >> fraction_bits, exponent = (bits & 0x7fff) >> fraction_bits;
    int fraction = bits & ((1 << fraction_bits) - 1);
    if (exponent == all_ones)
        return NAN;
    double size = ldexp(exponent ? fraction + (1 << fraction_bits) : 2 * fraction,
                        exponent - all_ones / 2 - fraction_bits);
    return bits >> 15 ? -size : size;
}

/* 0 is black, and ids that are neighbours lie far apart. */
static double colour_of(int64_t id, int channel)
{
    return (uint8_t)((uint64_t)id * 0x9e3779b97f4a7c15 >> (56 - 8 * channel)) / 255.0;
}

static double value_at(const tile *t, int64_t x, int64_t y, int channel)
{
    int64_t at =
        t->start + y * t->y_stride + x * t->x_stride + channel % t->channels * t->channel_stride;
    const void *data = t->tensor->data;
    if (t->holds_ids)
        return colour_of(tensor_integer_at(t->tensor, at), channel);
    switch (t->tensor->dtype) {
    case STOKER_UINT8:
        return ((const uint8_t *)data)[at] / 255.0;
    case STOKER_FLOAT16:
        return short_float(((const uint16_t *)data)[at], 10);
    case STOKER_BFLOAT16:
        return short_float(((const uint16_t *)data)[at], 7);
    case STOKER_FLOAT32:
        return ((const float *)data)[at];
    default:
        return ((const double *)data)[at];
    }
}

/* The values that become black and white: 0 and 1, or a channel's own extremes beyond them. */
typedef struct range {
    double low, high;
} range;

static range range_of(const tile *tiles, int count, int channel)
{
    range r = {0, 1};
    for (const tile *t = tiles; t < tiles + count; t++) {
        for (int64_t i = 0; i < t->height * t->width; i++) {
            double value = value_at(t, i % t->width, i / t->width, channel);
            if (isfinite(value))
                r = (range){fmin(r.low, value), fmax(r.high, value)};
        }
    }
    return r;
}

static uint8_t level_of(double value, range r)
{
    return (uint8_t)lround(255 * fmin(fmax((value - r.low) / (r.high - r.low), 0), 1));
}

/* ---- The sheet ------------------------------------------------------------------------------- */

typedef struct sheet {
    int columns;
    int64_t enlarge, reduce; /* at most one is more than 1 */
    int64_t cell_width, cell_height, width, height;
    uint8_t *pixels;
} sheet;

/* The features of a sound would shrink to a line, so they stay wide, one below another. */
static bool is_strip(const tile *t)
{
    return t->channels == 1 && t->width > LARGEST_CELL && t->width >= 4 * t->height;
}

int sheet_columns(const tile *tiles, int count)
{
    return count > 0 && is_strip(tiles) ? 1 : (int)ceil(sqrt(count));
}

static int64_t shown(const sheet *s, int64_t length)
{
    return (length * s->enlarge + s->reduce - 1) / s->reduce;
}

static sheet plan_sheet(const tile *tiles, int count)
{
    int64_t width = 1, height = 1;
    for (const tile *t = tiles; t < tiles + count; t++) {
        width = t->width > width ? t->width : width;
        height = t->height > height ? t->height : height;
    }
    int64_t longest = width > height ? width : height;
    int64_t largest =
        count > 0 && is_strip(tiles) && height <= LARGEST_CELL ? WIDEST_STRIP : LARGEST_CELL;
    sheet s = {.columns = sheet_columns(tiles, count),
               .enlarge = (SMALLEST_CELL + longest - 1) / longest,
               .reduce = (longest + largest - 1) / largest};
    s.cell_width = shown(&s, width) + GAP;
    s.cell_height = shown(&s, height) + GAP;
    s.width = GAP + s.cell_width * s.columns;
    s.height = GAP + s.cell_height * ((count + s.columns - 1) / s.columns);
    return s;
}

static canvas cell_of(const sheet *s, const tile *t, int index)
{
    int64_t left = GAP + index % s->columns * s->cell_width;
    int64_t top = GAP + index / s->columns * s->cell_height;
    return (canvas){s->pixels + (top * s->width + left) * RGB,
                    s->width * RGB,
                    shown(s, t->width),
                    shown(s, t->height),
                    s->enlarge,
                    s->reduce};
}

static void draw_tile(canvas c, const tile *t, int channel, range r)
{
    for (int64_t y = 0; y < c.height; y++)
        for (int64_t x = 0; x < c.width; x++)
            c.pixels[y * c.stride + x * RGB + channel] = level_of(
                value_at(t, x * c.reduce / c.enlarge, y * c.reduce / c.enlarge, channel), r);
}

stoker_status sheet_write(const char *path, const tile *tiles, int count, const overlay *over,
                          stoker_error *err)
{
    sheet s = plan_sheet(tiles, count);
    size_t bytes = (size_t)(s.width * s.height * RGB);
    if (!(s.pixels = malloc(bytes)))
        return stoker_fail(err, STOKER_ERROR_MEMORY, "out of memory");
    memset(s.pixels, BACKGROUND, bytes);
    for (int channel = 0; channel < RGB; channel++) {
        range r = range_of(tiles, count, channel);
        for (int i = 0; i < count; i++)
            draw_tile(cell_of(&s, &tiles[i], i), &tiles[i], channel, r);
    }
    for (int i = 0; i < count; i++) {
        canvas cell = cell_of(&s, &tiles[i], i);
        overlay_draw(over, tiles[i].row, tiles[i].number, &cell);
    }
    stoker_status status = write_png(path, s.pixels, (uint32_t)s.width, (uint32_t)s.height, err);
    free(s.pixels);
    return status;
}
