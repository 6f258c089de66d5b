/* The plain C kernels, which define what the others must give. */
#include <string.h>

#include "base/half.h"
#include "base/sizes.h"
#include "transforms/image/resize/sets.h"

static uint8_t level_of(int32_t weighted_sum)
{
    return (uint8_t)clamp_i64((weighted_sum + (1 << (WEIGHT_BITS - 1))) >> WEIGHT_BITS, 0, 255);
}

static inline void resample_row(const uint8_t *row, int channels, const tap_table *table,
                                uint8_t *restrict out, int64_t plane_stride)
{
    int64_t pixel_step = plane_stride ? 1 : channels,
            channel_step = plane_stride ? plane_stride : 1;
    int64_t taps = min_i64(table->taps, table->input_size);
    for (int64_t x = 0; x < table->outputs; x++) {
        const uint8_t *pixels = row + table->first[x] * channels;
        const int16_t *weights = table->weights + x * table->taps;
        int32_t sums[RGB] = {0};
        for (int64_t k = 0; k < taps; k++) {
#pragma GCC unroll 3
            for (int c = 0; c < channels; c++)
                sums[c] += pixels[k * channels + c] * weights[k];
        }
#pragma GCC unroll 3
        for (int c = 0; c < channels; c++)
            out[x * pixel_step + c * channel_step] = level_of(sums[c]);
    }
}

void plain_resample_across(picture rows, const tap_table *table, band out)
{
    for (int64_t y = 0; y < rows.height; y++, out.data += out.stride) {
        if (rows.channels == RGB)
            resample_row(picture_at(rows, 0, y), RGB, table, out.data, out.plane_stride);
        else
            resample_row(picture_at(rows, 0, y), 1, table, out.data, 0);
    }
}

static void store_values(const blend *b, int64_t at, const uint8_t *levels, int64_t count)
{
    const value_format *format = b->format;
    if (format->dtype == STOKER_UINT8) {
        memcpy(b->out + at, levels, (size_t)count);
        return;
    }
    float values[BLEND_BLOCK];
    for (int i = 0; i < BLEND_BLOCK; i++)
        values[i] = (float)levels[i] * format->scale[at % RGB + i] + format->bias[at % RGB + i];
    if (format->dtype == STOKER_FLOAT32) {
        memcpy((float *)b->out + at, values, (size_t)count * sizeof *values);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        ((uint16_t *)b->out)[at + i] =
            format->dtype == STOKER_FLOAT16 ? float16_from(values[i]) : bfloat16_from(values[i]);
}

/* Works in blocks of a fixed length, which compilers vectorise for any processor. */
static void blend_plane(const blend *b)
{
    for (int64_t at = 0; at < b->count; at += BLEND_BLOCK) {
        int32_t sums[BLEND_BLOCK] = {0};
        for (int64_t k = 0; k < b->taps; k++)
            for (int i = 0; i < BLEND_BLOCK; i++)
                sums[i] += b->rows[k * b->stride + at + i] * b->weights[k];
        uint8_t levels[BLEND_BLOCK];
        for (int i = 0; i < BLEND_BLOCK; i++)
            levels[i] = level_of(sums[i]);
        store_values(b, at, levels, min_i64(BLEND_BLOCK, b->count - at));
    }
}

void plain_blend_down(const blend *b)
{
    blend plane = *b;
    do
        blend_plane(&plane);
    while (next_plane(&plane));
}
