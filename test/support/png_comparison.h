/* Our PNG decoding against libspng's of the whole image. The fuzz target uses it too, so it needs
 * nothing of Check. */
#ifndef STOKER_TEST_PNG_COMPARISON_H
#define STOKER_TEST_PNG_COMPARISON_H

#include <spng.h>
#include <zlib.h>

#include "test/support/jpeg_comparison.h"
#include "transforms/image/codecs/png/chunks.h"
#include "transforms/image/codecs/png/whole_stream.h"
#include "transforms/image/mask_pixels.h"

typedef enum png_use { PNG_PLAIN, PNG_OVER_COLOUR, PNG_MASK, PNG_USES } png_use;

static const uint8_t png_background[RGB] = {9, 99, 199};

static inline void put_big_endian(uint8_t *to, uint32_t number)
{
    memcpy(to, (uint8_t[]){number >> 24, number >> 16, number >> 8, number}, 4);
}

/* Makes the CRC of every whole chunk right. */
static inline void mend_crcs(uint8_t *file, size_t size)
{
    for (size_t at = 8, length;
         at + 12 <= size && (length = unpack_integer(file + at, 4, true)) <= size - at - 12;
         at += length + 12)
        put_big_endian(file + at + 8 + length, (uint32_t)crc32_z(0, file + at + 4, length + 4));
}

static inline void ids_from(const uint8_t *packed, size_t stride, int depth, picture out)
{
    for (int64_t y = 0; y < out.height; y++) {
        for (int64_t x = 0; x < out.width; x++) {
            int id = 0;
            for (int64_t bit = x * depth; bit < (x + 1) * depth; bit++)
                id = id << 1 | (packed[(size_t)y * stride + (size_t)bit / 8] >> (7 - bit % 8) & 1);
            put_class_id(picture_at(out, x, y), id);
        }
    }
}

static inline int read_for_libspng(spng_ctx *png, void *rest, void *data, size_t size)
{
    (void)png;
    return span_read(rest, data, size) ? SPNG_OK : SPNG_IO_EOF;
}

/* Returns libspng's code. The caller frees the picture's data. */
static inline int decode_with_libspng(span file, extent size, png_use use, picture *out)
{
    int channels = use == PNG_OVER_COLOUR ? RGBA : RGB;
    size_t bytes = (size_t)(size.width * size.height * channels), used = 0;
    *out = (picture){calloc(2, bytes), size.width, size.height, size.width * channels, channels};
    uint8_t *to = out->data + (use == PNG_MASK ? bytes : 0);
    int format = use == PNG_MASK ? SPNG_FMT_RAW : use == PNG_PLAIN ? SPNG_FMT_RGB8 : SPNG_FMT_RGBA8;
    struct spng_ihdr header;
    spng_ctx *png = spng_ctx_new(0);
    spng_set_png_stream(png, read_for_libspng, &file);
    spng_set_chunk_limits(png, 64 * MIB, 64 * MIB);
    int code = spng_get_ihdr(png, &header);
    if (code == SPNG_OK && use == PNG_MASK && png_channel_count(&header) > 1)
        code = SPNG_ECOLOR_TYPE;
    if (code == SPNG_OK && (code = spng_decoded_image_size(png, format, &used)) == SPNG_OK)
        code = spng_decode_image(png, to, used, format, channels == RGBA ? SPNG_DECODE_TRNS : 0);
    spng_ctx_free(png);
    if (code == SPNG_OK && use == PNG_MASK)
        ids_from(to, used / (size_t)size.height, header.bit_depth, *out);
    if (use == PNG_OVER_COLOUR)
        *out = picture_flatten(*out, png_background);
    return code;
}

/* `table` has PNG_CHECKPOINTS points, or is NULL. The caller frees the pixels. */
static inline outcome decode_png_part(span bytes, png_use use, region part, seek_point *table)
{
    outcome o = {{keep_rows}};
    image_file file = {bytes, .has_background = use == PNG_OVER_COLOUR, .seek_table = table};
    memcpy(file.background, png_background, RGB);
    buffer scratch = {0};
    o.status = png_decoder.read_header(&file, &o.err);
    if (o.status == STOKER_OK)
        o.status = (use == PNG_MASK ? &mask_png_decoder : &png_decoder)
                       ->decode(&file, part, &scratch, &o.sink, &o.err);
    buffer_free(&scratch);
    return o;
}

static inline bool has_pixels(const outcome *o, picture expected)
{
    size_t row = (size_t)expected.width * RGB;
    bool same = o->pixels.size == row * (size_t)expected.height;
    for (int64_t y = 0; same && y < expected.height; y++)
        same = memcmp(o->pixels.data + (size_t)y * row, picture_at(expected, 0, y), row) == 0;
    return same;
}

typedef struct png_verdicts {
    int theirs;        /* libspng's code */
    bool is_decoded;   /* by us */
    bool is_same;      /* see below */
    stoker_error ours; /* if it is not decoded */
} png_verdicts;

/* Decodes random regions, every other one with a seek table that they share. All must end alike,
 * and with libspng's pixels if that decodes the file too. */
static inline png_verdicts compare_with_libspng(span file, extent size, png_use use, int regions,
                                                uint64_t seed)
{
    picture whole;
    png_verdicts v = {decode_with_libspng(file, size, use, &whole), .is_same = true};
    seek_point table[PNG_CHECKPOINTS] = {0};
    rng random = {seed};
    for (int i = 0; i <= regions && v.is_same; i++) {
        region part = i ? random_region(&random, size) : (region){0, 0, size.width, size.height};
        outcome o = decode_png_part(file, use, part, i % 2 ? table : NULL);
        if (i == 0) {
            v.is_decoded = o.status == STOKER_OK;
            v.ours = o.err;
        }
        v.is_same = o.status == STOKER_OK
                        ? v.is_decoded && (v.theirs || has_pixels(&o, picture_part(whole, part)))
                        : !v.is_decoded && strcmp(o.err.message, v.ours.message) == 0;
        buffer_free(&o.pixels);
    }
    free(whole.data);
    return v;
}

#endif
