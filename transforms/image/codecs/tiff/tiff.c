/* Decoding a TIFF file. libtiff unpacks the strips or tiles that a region needs. Its own conversion
 * to RGB multiplies by alpha and rounds in another way than Pillow, so that is done here. */
#include "transforms/image/codecs/decoder.h"

#ifndef HAVE_TIFF
const image_decoder tiff_decoder = {0};
#else

#include <string.h>

#include "base/sizes.h"
#include "transforms/image/codecs/tiff/tiff_file.h"

/* The rows that a run of chunks side by side has of the wanted region. */
typedef struct band {
    tiff_file *file;
    region part;
    picture levels; /* the samples that count, in 8 bits, in room for RGBA */
    uint8_t *chunk;
} band;

/* Like Pillow, it turns the image whether or not EXIF orientations apply. */
static stoker_status read_tiff_header(image_file *file, stoker_error *err)
{
    tiff_file t;
    stoker_status status = tiff_open(&t, file->bytes, err);
    file->size = t.size;
    file->orientation = t.orientation;
    tiff_close(&t);
    return status;
}

/* ---- Chunks ---- */

static extent count_chunks(const tiff_file *t)
{
    return (extent){divide_up(t->size.width, t->chunk.width),
                    divide_up(t->size.height, t->chunk.height)};
}

static size_t chunk_stride(const tiff_file *t)
{
    return divide_up(t->chunk.width * (t->samples / t->planes) * t->bits, 8);
}

static bool is_cut_off(const tiff_file *t, uint32_t number)
{
    uint64_t start = libtiff.GetStrileOffset(t->tiff, number);
    return start > t->bytes.size ||
           libtiff.GetStrileByteCount(t->tiff, number) > t->bytes.size - start;
}

/* Whether a band is black must not depend on the region, so all of its chunks count. */
static bool band_is_cut_off(const tiff_file *t, int64_t row)
{
    extent chunks = count_chunks(t);
    for (int plane = 0; plane < t->planes; plane++)
        for (int64_t column = 0; column < chunks.width; column++)
            if (is_cut_off(t, (uint32_t)((plane * chunks.height + row) * chunks.width + column)))
                return true;
    return false;
}

static bool is_truncated(const tiff_file *t)
{
    for (int64_t row = 0; row < count_chunks(t).height; row++)
        if (band_is_cut_off(t, row))
            return true;
    return false;
}

static uint8_t level_at(const tiff_file *t, const uint8_t *row, int64_t sample)
{
    if (t->bits >= 8)
        return t->bits == 8 ? row[sample] : ((const uint16_t *)row)[sample] >> 8;
    int most = (1 << t->bits) - 1;
    int value = row[sample * t->bits / 8] >> (8 - t->bits - sample * t->bits % 8) & most;
    return (uint8_t)(t->colours == TIFF_PALETTE ? value : value * (UINT8_MAX / most));
}

/* Takes `part`, in the image's pixels, from the chunk in hand. */
static void copy_from_chunk(const band *b, region part, int plane)
{
    const tiff_file *t = b->file;
    int step = t->samples / t->planes, count = t->planes > 1 ? 1 : t->channels;
    int64_t first = part.left % t->chunk.width * step;
    for (int64_t y = 0; y < part.height; y++) {
        const uint8_t *from = b->chunk + (part.top % t->chunk.height + y) * chunk_stride(t);
        uint8_t *to = picture_at(b->levels, part.left - b->part.left, y) + plane;
        if (t->bits == 8 && step == t->channels && count == step) {
            memcpy(to, from + first, (size_t)(part.width * step));
            continue;
        }
        for (int64_t x = 0; x < part.width; x++)
            for (int c = 0; c < count; c++)
                to[x * t->channels + c] = level_at(t, from, first + x * step + c);
    }
}

static stoker_status read_chunk(const band *b, int64_t column, int plane, stoker_error *err)
{
    tiff_file *t = b->file;
    extent chunks = count_chunks(t);
    int64_t row = b->part.top / t->chunk.height,
            left = max_i64(b->part.left, column * t->chunk.width);
    int64_t right = min_i64(b->part.left + b->part.width, (column + 1) * t->chunk.width);
    uint32_t number = (uint32_t)((plane * chunks.height + row) * chunks.width + column);
    bool is_tiled = libtiff.IsTiled(t->tiff);
    int64_t rows = is_tiled ? t->chunk.height
                            : min_i64(t->chunk.height, t->size.height - row * t->chunk.height);
    tmsize_t size = (tmsize_t)(rows * chunk_stride(t));
    memset(b->chunk, 0, (size_t)size); /* some codecs leave rows out without a word */
    if ((is_tiled ? libtiff.ReadEncodedTile : libtiff.ReadEncodedStrip)(t->tiff, number, b->chunk,
                                                                        size) != size)
        return tiff_fail(t, err);
    copy_from_chunk(b, (region){left, b->part.top, right - left, b->part.height}, plane);
    return STOKER_OK;
}

/* ---- Colours ---- */

static void convert_pixel(const tiff_file *t, const uint8_t *from, uint8_t out[RGBA])
{
    unsigned alpha = out[RGB] = t->has_alpha ? from[t->channels - 1] : UINT8_MAX;
    for (int c = 0; c < RGB; c++) {
        unsigned level = t->colours == TIFF_PALETTE         ? t->palette[c][from[0]] >> 8
                         : t->colours == TIFF_INVERTED_GREY ? UINT8_MAX - from[0]
                         : t->colours == TIFF_GREY          ? from[0]
                                                            : from[c];
        if (t->colours == TIFF_CMYK)
            level = ((UINT8_MAX - level) * (UINT8_MAX - from[3]) + 127) / UINT8_MAX;
        if (t->is_premultiplied)
            level = alpha ? min_i64(level * UINT8_MAX / alpha, UINT8_MAX) : 0;
        out[c] = (uint8_t)level;
    }
}

/* Converts the pixels where they are, and so from the right if they grow. */
static picture convert(const tiff_file *t, picture levels, const image_file *file)
{
    if (t->colours == TIFF_RGB && !t->has_alpha)
        return levels;
    picture out = levels;
    out.channels = t->has_alpha && file->has_background ? RGBA : RGB;
    bool grows = out.channels > levels.channels;
    for (int64_t y = 0; y < levels.height; y++) {
        for (int64_t i = 0; i < levels.width; i++) {
            int64_t x = grows ? levels.width - 1 - i : i;
            uint8_t pixel[RGBA];
            convert_pixel(t, picture_at(levels, x, y), pixel);
            memcpy(picture_at(out, x, y), pixel, (size_t)out.channels);
        }
    }
    return out.channels == RGBA ? picture_flatten(out, file->background) : out;
}

/* ---- The image ---- */

static stoker_status send_band(const band *b, const image_file *file, row_sink *sink,
                               stoker_error *err)
{
    const tiff_file *t = b->file;
    picture rows = b->levels;
    if (band_is_cut_off(t, b->part.top / t->chunk.height)) {
        rows.channels = RGB;
        picture_fill(rows, (uint8_t[RGB]){0});
        sink->take(sink, rows);
        return STOKER_OK;
    }
    int64_t last = (b->part.left + b->part.width - 1) / t->chunk.width;
    for (int plane = 0; plane < min_i64(t->planes, t->channels); plane++)
        for (int64_t column = b->part.left / t->chunk.width; column <= last; column++)
            TRY(read_chunk(b, column, plane, err));
    sink->take(sink, convert(t, rows, file));
    return STOKER_OK;
}

static stoker_status decode_bands(tiff_file *t, const image_file *file, region part,
                                  buffer *scratch, row_sink *sink, stoker_error *err)
{
    band b = {t, part};
    int64_t height = min_i64(part.height, t->chunk.height);
    int64_t chunk_rows = divide_up((int64_t)chunk_stride(t) * t->chunk.height, part.width * RGBA);
    TRY(picture_in(scratch, (extent){part.width, height + chunk_rows}, RGBA, &b.levels, err));
    b.chunk = picture_at(b.levels, 0, height);
    b.levels.channels = t->channels;
    for (int64_t end = part.top + part.height; b.part.top < end; b.part.top += b.part.height) {
        b.levels.height = b.part.height =
            min_i64(end - b.part.top, t->chunk.height - b.part.top % t->chunk.height);
        TRY(send_band(&b, file, sink, err));
    }
    return STOKER_OK;
}

/* Asking for the file's own orientation leaves the pixels as they are stored. */
static stoker_status decode_whole(tiff_file *t, region part, buffer *scratch, row_sink *sink,
                                  stoker_error *err)
{
    picture whole;
    TRY(picture_in(scratch, t->size, RGBA, &whole, err));
    memset(whole.data, 0, (size_t)(whole.stride * whole.height));
    if (!libtiff.ReadRGBAImageOriented(t->tiff, (uint32_t)t->size.width, (uint32_t)t->size.height,
                                       (uint32_t *)whole.data, t->orientation, 1))
        return tiff_fail(t, err);
    sink->take(sink, picture_flatten(picture_part(whole, part), (uint8_t[RGB]){0}));
    return STOKER_OK;
}

static stoker_status decode_tiff(const image_file *file, region part, buffer *scratch,
                                 row_sink *sink, stoker_error *err)
{
    tiff_file t;
    stoker_status status = tiff_open(&t, file->bytes, err);
    if (status == STOKER_OK && !file->allow_truncated && is_truncated(&t))
        status = FAIL_TRUNCATED(err, "TIFF");
    if (status == STOKER_OK)
        status = t.colours == TIFF_YCBCR ? decode_whole(&t, part, scratch, sink, err)
                                         : decode_bands(&t, file, part, scratch, sink, err);
    tiff_close(&t);
    return status;
}

const image_decoder tiff_decoder = {read_tiff_header, decode_tiff};

#endif
