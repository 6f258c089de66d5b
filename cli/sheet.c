#include "cli/sheet.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/png_writer.h"

enum { RGB = 3, GAP = 4, BACKGROUND = 64, SMALLEST_CELL = 96, LARGEST_CELL = 512 };

/* ---- Finding images in tensors --------------------------------------------------------------- */

static const int64_t *companion(const stoker_batch *batch, const stoker_tensor *t,
                                const char *suffix, int64_t *width)
{
    char name[512];
    snprintf(name, sizeof name, "%s%s", t->name, suffix);
    const stoker_tensor *found = stoker_batch_get(batch, name);
    if (!found || found->dtype != STOKER_INT64)
        return NULL;
    *width = found->strides[0];
    return found->data;
}

/* Sets where a row's value starts, and its shape; returns the number of axes. */
static int locate_row(const stoker_batch *batch, const stoker_tensor *t, int64_t row,
                      int64_t *start, int64_t *shape)
{
    int64_t width;
    const int64_t *offsets = companion(batch, t, "_offsets", &width);
    const int64_t *shapes = companion(batch, t, "_shapes", &width);
    *start = (offsets ? offsets[row] : row) * t->strides[0];
    if (!offsets) {
        memcpy(shape, t->shape + 1, (size_t)(t->ndim - 1) * sizeof *shape);
        return t->ndim - 1;
    }
    if (shapes && width <= STOKER_MAX_DIMS) {
        memcpy(shape, shapes + row * width, (size_t)width * sizeof *shape);
        return (int)width;
    }
    memcpy(shape, t->shape, sizeof t->shape);
    shape[0] = offsets[row + 1] - offsets[row];
    return t->ndim;
}

bool tensor_holds_ids(const stoker_tensor *t)
{
    return t->dtype == STOKER_INT32 || t->dtype == STOKER_INT64;
}

bool tile_find(const stoker_batch *batch, const stoker_tensor *t, int64_t row, tile *out)
{
    bool floats = t->dtype >= STOKER_FLOAT16 && t->dtype <= STOKER_FLOAT64;
    if (t->dtype != STOKER_UINT8 && !floats && !tensor_holds_ids(t))
        return false;
    int64_t start, s[STOKER_MAX_DIMS] = {0};
    int ndim = locate_row(batch, t, row, &start, s);
    if (ndim == 2)
        *out = (tile){t, start, s[0], s[1], 1, s[1], 1, 0};
    else if (ndim == 3 && (s[2] == 1 || s[2] == RGB))
        *out = (tile){t, start, s[0], s[1], s[2], s[1] * s[2], s[2], 1};
    else if (ndim == 3 && (s[0] == 1 || s[0] == RGB))
        *out = (tile){t, start, s[1], s[2], s[0], s[2], 1, s[1] * s[2]};
    else
        return false;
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
    switch (t->tensor->dtype) {
    case STOKER_UINT8:
        return ((const uint8_t *)data)[at] / 255.0;
    case STOKER_INT32:
        return colour_of(((const int32_t *)data)[at], channel);
    case STOKER_INT64:
        return colour_of(((const int64_t *)data)[at], channel);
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

int sheet_columns(int count)
{
    return (int)ceil(sqrt(count));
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
    sheet s = {.columns = sheet_columns(count),
               .enlarge = (SMALLEST_CELL + longest - 1) / longest,
               .reduce = (longest + LARGEST_CELL - 1) / LARGEST_CELL};
    s.cell_width = shown(&s, width) + GAP;
    s.cell_height = shown(&s, height) + GAP;
    s.width = GAP + s.cell_width * s.columns;
    s.height = GAP + s.cell_height * ((count + s.columns - 1) / s.columns);
    return s;
}

static void draw_tile(const sheet *s, const tile *t, int index, int channel, range r)
{
    int64_t left = GAP + index % s->columns * s->cell_width;
    int64_t top = GAP + index / s->columns * s->cell_height;
    for (int64_t y = 0; y < shown(s, t->height); y++) {
        uint8_t *row = s->pixels + ((top + y) * s->width + left) * RGB;
        for (int64_t x = 0; x < shown(s, t->width); x++)
            row[x * RGB + channel] = level_of(
                value_at(t, x * s->reduce / s->enlarge, y * s->reduce / s->enlarge, channel), r);
    }
}

stoker_status sheet_write(const char *path, const tile *tiles, int count, stoker_error *err)
{
    sheet s = plan_sheet(tiles, count);
    size_t bytes = (size_t)(s.width * s.height * RGB);
    if (!(s.pixels = malloc(bytes)))
        return stoker_fail(err, STOKER_ERROR_MEMORY, "out of memory");
    memset(s.pixels, BACKGROUND, bytes);
    for (int channel = 0; channel < RGB; channel++) {
        range r = range_of(tiles, count, channel);
        for (int i = 0; i < count; i++)
            draw_tile(&s, &tiles[i], i, channel, r);
    }
    stoker_status status = write_png(path, s.pixels, (uint32_t)s.width, (uint32_t)s.height, err);
    free(s.pixels);
    return status;
}
