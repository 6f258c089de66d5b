#include "transforms/image/mask_pixels.h"

#ifdef HAVE_SPNG

#include <string.h>

#include "transforms/image/codecs/png/colours.h"

int png_channel_count(const struct spng_ihdr *header)
{
    switch (header->color_type) {
    case SPNG_COLOR_TYPE_GRAYSCALE_ALPHA:
        return 2;
    case SPNG_COLOR_TYPE_TRUECOLOR:
        return RGB;
    case SPNG_COLOR_TYPE_TRUECOLOR_ALPHA:
        return RGBA;
    default:
        return 1;
    }
}

static bool has_alpha(const png_colours *colours)
{
    return colours->channels % 2 == 0;
}

/* Grey levels are a palette too. An index past the file's entries is black. `clear` is NULL if
 * nothing is to be blended. */
static void read_palette(spng_ctx *png, const struct spng_ihdr *header,
                         const struct spng_trns *clear, png_colours *out)
{
    bool is_grey = header->color_type == SPNG_COLOR_TYPE_GRAYSCALE;
    struct spng_plte listed = {0};
    if (!is_grey)
        spng_get_plte(png, &listed);

    uint8_t colours[256][RGBA];
    unsigned count = 1U << header->bit_depth, step = 255 / (count - 1);
    for (unsigned i = 0; i < count; i++) {
        struct spng_plte_entry entry = listed.entries[i];
        if (is_grey)
            entry.red = entry.green = entry.blue = (uint8_t)(i * step);
        uint8_t alpha = !clear                       ? 255
                        : is_grey                    ? (i == clear->gray ? 0 : 255)
                        : i < clear->n_type3_entries ? clear->type3_alpha[i]
                                                     : 255;
        memcpy(colours[i], (uint8_t[RGBA]){entry.red, entry.green, entry.blue, alpha}, RGBA);
    }
    picture row = {colours[0], count, 1, sizeof colours, RGBA};
    palette_init(&out->palette, header->bit_depth,
                 clear ? picture_flatten(row, out->background) : row);
}

static void store_clear_colour(const struct spng_trns *clear, png_colours *out)
{
    uint16_t samples[RGB] = {out->channels == 1 ? clear->gray : clear->red, clear->green,
                             clear->blue};
    uint8_t *to = out->clear;
    for (int c = 0; c < RGB; c++) {
        if (out->sample_size == 2)
            *to++ = (uint8_t)(samples[c] >> 8);
        *to++ = (uint8_t)samples[c];
    }
}

void png_colours_of_image(spng_ctx *png, const struct spng_ihdr *header, const image_file *file,
                          png_colours *out)
{
    out->channels = png_channel_count(header);
    out->sample_size = header->bit_depth == 16 ? 2 : 1;
    out->background = file->background;
    struct spng_trns clear = {0};
    bool blends = file->has_background && (has_alpha(out) || spng_get_trns(png, &clear) == SPNG_OK);
    if (out->channels == 1 && out->sample_size == 1) {
        out->how = PNG_BY_PALETTE;
        read_palette(png, header, blends ? &clear : NULL, out);
    } else if (blends) {
        out->how = PNG_BLENDED;
        store_clear_colour(&clear, out);
    } else {
        out->how = out->channels == RGB && out->sample_size == 1 ? PNG_AS_STORED : PNG_HIGH_BYTES;
    }
}

void png_colours_of_mask(const struct spng_ihdr *header, png_colours *out)
{
    out->channels = 1;
    out->sample_size = header->bit_depth == 16 ? 2 : 1;
    out->how = header->bit_depth == 16 ? PNG_WIDE_IDS : PNG_BY_PALETTE;
    if (out->how == PNG_WIDE_IDS)
        return;
    uint8_t ids[256][RGB];
    int count = 1 << header->bit_depth;
    for (int i = 0; i < count; i++)
        put_class_id(ids[i], i);
    palette_init(&out->palette, header->bit_depth, (picture){ids[0], count, 1, sizeof ids, RGB});
}

size_t png_colours_room(int64_t width)
{
    return (size_t)width * RGBA + 2 * (size_t)ROW_SLACK;
}

static void take_high_bytes(const png_colours *colours, const uint8_t *from, picture row)
{
    size_t step = (size_t)colours->channels * (size_t)colours->sample_size;
    size_t next = colours->channels >= RGB ? (size_t)colours->sample_size : 0;
    uint8_t *to = row.data, *end = picture_at(row, row.width, 0);
    if (next == 1) /* each move runs over into the place of the next */
        for (; to < end; to += row.channels, from += step)
            memcpy(to, from, RGBA);
    for (; to < end; to += row.channels, from += step) {
        to[0] = from[0];
        to[1] = from[next];
        to[2] = from[2 * next];
    }
}

static void take_alpha(const png_colours *colours, const uint8_t *from, picture row)
{
    size_t step = (size_t)colours->channels * (size_t)colours->sample_size;
    for (int64_t x = 0; x < row.width; x++, from += step)
        row.data[x * RGBA + RGB] = has_alpha(colours) ? from[step - (size_t)colours->sample_size]
                                   : memcmp(from, colours->clear, step) == 0 ? 0
                                                                             : 255;
}

picture png_colours_apply(const png_colours *colours, uint8_t *row, int64_t left, int64_t count,
                          uint8_t *room)
{
    if (colours->how == PNG_BY_PALETTE)
        return palette_expand(&colours->palette, row, left, count, room);
    uint8_t *from = row + left * colours->channels * colours->sample_size;
    picture out = {room, count, 1, count * RGB, RGB};
    switch (colours->how) {
    case PNG_WIDE_IDS:
        for (int64_t x = 0; x < count; x++)
            put_class_id(room + x * RGB, unpack_integer(from + 2 * x, 2, true));
        return out;
    case PNG_BLENDED:
        out.channels = RGBA;
        take_high_bytes(colours, from, out);
        take_alpha(colours, from, out);
        return picture_flatten(out, colours->background);
    case PNG_HIGH_BYTES:
        take_high_bytes(colours, from, out);
        return out;
    default:
        out.data = from;
        return out;
    }
}

#endif
