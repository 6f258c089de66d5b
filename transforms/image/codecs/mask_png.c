#include "transforms/image/mask_pixels.h"

#ifndef HAVE_SPNG
const image_decoder mask_png_decoder = {0};
#else

#include <string.h>

#include "transforms/image/codecs/png_reader.h"

/* libspng gives 16 bits in the processor's order, and fewer than 8 packed from the high end. */
static int number_at(const uint8_t *row, int64_t x, int depth)
{
    if (depth == 16) {
        uint16_t number;
        memcpy(&number, row + 2 * x, sizeof number);
        return number;
    }
    uint64_t bit = (uint64_t)(x * depth);
    return row[bit / 8] >> (8 - depth - (int)(bit % 8)) & ((1 << depth) - 1);
}

static void unpack_row(const uint8_t *packed, int64_t left, int depth, picture row)
{
    for (int64_t x = 0; x < row.width; x++)
        put_class_id(row.data + x * RGB,
                     depth == 8 ? packed[left + x] : number_at(packed, left + x, depth));
}

/* A mask is never used in part, since what is missing would pass for a class. */
static stoker_status check(int code, stoker_error *err)
{
    if (code == SPNG_IO_EOF)
        return FAIL(err, STOKER_ERROR_DATA, "the mask's PNG file is truncated");
    return code == SPNG_OK ? STOKER_OK : fail_png(code, err);
}

static stoker_status read_ids(spng_ctx *png, span *rest, region part, buffer *scratch,
                              row_sink *sink, stoker_error *err)
{
    struct spng_ihdr header;
    TRY(check(png_begin(png, rest, &header), err));
    if (header.color_type != SPNG_COLOR_TYPE_INDEXED &&
        header.color_type != SPNG_COLOR_TYPE_GRAYSCALE)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the mask is a PNG with %s, so its pixels are no class ids; save it as a "
                    "palette or grey PNG",
                    header.color_type == SPNG_COLOR_TYPE_GRAYSCALE_ALPHA ? "an alpha channel"
                                                                         : "RGB colours");
    size_t size;
    TRY(check(spng_decoded_image_size(png, SPNG_FMT_PNG, &size), err));
    if (!buffer_reserve(scratch, size + (size_t)part.width * RGB + ROW_SLACK))
        return FAIL_MEMORY(err);
    /* The passes of an interlaced file add their bits to what is there. */
    if (header.interlace_method)
        memset(scratch->data, 0, size);
    TRY(check(spng_decode_image(png, scratch->data, size, SPNG_FMT_PNG, 0), err));

    picture row = {scratch->data + size, part.width, 1, part.width * RGB, RGB};
    for (int64_t y = part.top; y < part.top + part.height; y++) {
        unpack_row(scratch->data + (size_t)y * (size / header.height), part.left, header.bit_depth,
                   row);
        sink->take(sink, row);
    }
    return STOKER_OK;
}

static stoker_status decode_mask(const image_file *file, region part, buffer *scratch,
                                 row_sink *sink, stoker_error *err)
{
    span rest = file->bytes;
    spng_ctx *png = spng_ctx_new(0);
    stoker_status status = png ? read_ids(png, &rest, part, scratch, sink, err) : FAIL_MEMORY(err);
    spng_ctx_free(png);
    return status;
}

const image_decoder mask_png_decoder = {.decode = decode_mask};

#endif
