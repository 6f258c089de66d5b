/* PNG through libspng. Every row is decoded, so damage is found wherever the region lies. */
#include "transforms/image/codecs/decoder.h"

#ifndef HAVE_SPNG
const image_decoder png_decoder = {0};
#else

#include <string.h>

#include "base/sizes.h"
#include "transforms/image/codecs/orientation.h"
#include "transforms/image/codecs/palette.h"
#include "transforms/image/codecs/png_reader.h"

enum { SIGNATURE_SIZE = 8, CRC_SIZE = 4, IHDR_SIZE = 13 };
/* libspng inflates texts and colour profiles, which a small file can make huge. */
enum { MAX_METADATA_MIB = 64 };

/* The content of the first chunk of this type; empty if there is none. */
static span find_chunk(span file, const char *type)
{
    uint8_t head[8];
    span_skip(&file, SIGNATURE_SIZE);
    while (span_read(&file, head, sizeof head)) {
        size_t size = unpack_integer(head, 4, true);
        const uint8_t *content = span_skip(&file, size + CRC_SIZE);
        if (!content)
            break;
        if (memcmp(head + 4, type, 4) == 0)
            return (span){content, size};
    }
    return (span){0};
}

static stoker_status read_png_header(image_file *file, stoker_error *err)
{
    span header = find_chunk(file->bytes, "IHDR");
    if (header.size != IHDR_SIZE)
        return FAIL(err, STOKER_ERROR_DATA, "the PNG file's header is damaged or truncated");
    file->size =
        (extent){unpack_integer(header.data, 4, true), unpack_integer(header.data + 4, 4, true)};
    if (file->apply_exif)
        file->orientation = exif_orientation(find_chunk(file->bytes, "eXIf"));
    return STOKER_OK;
}

stoker_status fail_png(int code, stoker_error *err)
{
    if (code == SPNG_EMEM || code == SPNG_EZLIB_INIT)
        return FAIL_MEMORY(err);
    if (code == SPNG_IO_EOF)
        return FAIL_TRUNCATED(err, "PNG");
    if (code == SPNG_ECHUNK_LIMITS)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the PNG file's metadata is past the limit of %d MiB or 1000 entries",
                    MAX_METADATA_MIB);
    return FAIL(err, STOKER_ERROR_DATA, "cannot decode the PNG file: %s", spng_strerror(code));
}

static bool is_acceptable(const image_file *file, int code)
{
    return code == SPNG_OK || code == SPNG_EOI || (code == SPNG_IO_EOF && file->allow_truncated);
}

/* A file whose pixels are being read. */
typedef struct png_rows {
    spng_ctx *png;
    const image_file *file;
    int format;      /* what libspng gives: RGB8, RGBA8, or indices into `palette` as stored */
    palette palette; /* libspng's own unpacking is several times slower */
    uint8_t *stored; /* a row in that format */
    size_t stored_size;
    uint8_t *expanded;
} png_rows;

static int choose_format(spng_ctx *png, const image_file *file, const struct spng_ihdr *header)
{
    if (header->color_type == SPNG_COLOR_TYPE_INDEXED ||
        (header->color_type == SPNG_COLOR_TYPE_GRAYSCALE && header->bit_depth <= 8))
        return SPNG_FMT_PNG;
    struct spng_trns clear;
    bool blends = file->has_background && (header->color_type == SPNG_COLOR_TYPE_GRAYSCALE_ALPHA ||
                                           header->color_type == SPNG_COLOR_TYPE_TRUECOLOR_ALPHA ||
                                           spng_get_trns(png, &clear) == SPNG_OK);
    return blends ? SPNG_FMT_RGBA8 : SPNG_FMT_RGB8;
}

/* Grey levels are a palette too. An index past the file's entries is black. */
static void read_palette(png_rows *rows, const struct spng_ihdr *header)
{
    const image_file *file = rows->file;
    bool is_grey = header->color_type == SPNG_COLOR_TYPE_GRAYSCALE;
    struct spng_plte listed = {0};
    struct spng_trns clear = {0};
    if (!is_grey)
        spng_get_plte(rows->png, &listed);
    bool blends = file->has_background && spng_get_trns(rows->png, &clear) == SPNG_OK;

    uint8_t colours[256][RGBA];
    unsigned count = 1U << header->bit_depth, step = 255 / (count - 1);
    for (unsigned i = 0; i < count; i++) {
        struct spng_plte_entry entry = listed.entries[i];
        if (is_grey)
            entry.red = entry.green = entry.blue = (uint8_t)(i * step);
        uint8_t alpha = is_grey                     ? (i == clear.gray ? 0 : 255)
                        : i < clear.n_type3_entries ? clear.type3_alpha[i]
                                                    : 255;
        memcpy(colours[i], (uint8_t[RGBA]){entry.red, entry.green, entry.blue, alpha}, RGBA);
    }
    picture row = {colours[0], count, 1, sizeof colours, RGBA};
    palette_init(&rows->palette, header->bit_depth,
                 blends ? picture_flatten(row, file->background) : row);
}

/* Makes room for the rows, and after them for a picture of `extra_rows`. */
static stoker_status make_room(png_rows *rows, int64_t extra_rows, buffer *scratch, picture *extra,
                               stoker_error *err)
{
    int64_t width = rows->file->size.width;
    size_t expanded_size = (size_t)width * RGB + 2 * (size_t)ROW_SLACK;
    rows->stored_size = (size_t)width * RGBA;
    size_t both = rows->stored_size + ROW_SLACK + expanded_size;
    extent size = {width, extra_rows + divide_up((int64_t)both, width * RGB)};
    TRY(picture_in(scratch, size, RGB, extra, err));
    extra->height = extra_rows;
    rows->stored = picture_at(*extra, 0, extra_rows);
    rows->expanded = rows->stored + rows->stored_size + ROW_SLACK;
    return STOKER_OK;
}

/* Some pixels of the row last read, as RGB. */
static picture pixels_of(const png_rows *rows, int64_t left, int64_t count)
{
    if (rows->format == SPNG_FMT_PNG)
        return palette_expand(&rows->palette, rows->stored, left, count, rows->expanded);
    int channels = rows->format == SPNG_FMT_RGBA8 ? RGBA : RGB;
    picture row = {rows->stored + left * channels, count, 1, count * channels, channels};
    return channels == RGBA ? picture_flatten(row, rows->file->background) : row;
}

/* Puts the row last read where its pass of Adam7 belongs. */
static void spread_row(const png_rows *rows, struct spng_row_info info, picture whole)
{
    static const int starts[] = {0, 4, 0, 2, 0, 1, 0}, steps[] = {8, 8, 4, 4, 2, 2, 1};
    int64_t start = starts[info.pass], step = steps[info.pass];
    picture row = pixels_of(rows, 0, divide_up(whole.width - start, step));
    uint8_t *to = picture_at(whole, start, info.row_num);
    for (int64_t x = 0; x < row.width; x++)
        memcpy(to + x * step * RGB, row.data + x * RGB, RGB);
}

/* Each pass touches rows all over the image, so the whole of it is held. */
static stoker_status decode_interlaced(png_rows *rows, region part, buffer *scratch, row_sink *sink,
                                       stoker_error *err)
{
    picture whole;
    TRY(make_room(rows, rows->file->size.height, scratch, &whole, err));
    if (rows->file->allow_truncated)
        picture_fill(whole, (uint8_t[RGB]){0});
    struct spng_row_info next;
    int code = SPNG_OK;
    while (code == SPNG_OK && (code = spng_get_row_info(rows->png, &next)) == SPNG_OK) {
        code = spng_decode_scanline(rows->png, rows->stored, rows->stored_size);
        if (code == SPNG_OK || code == SPNG_EOI)
            spread_row(rows, next, whole);
    }
    if (!is_acceptable(rows->file, code))
        return fail_png(code, err);
    sink->take(sink, picture_part(whole, part));
    return STOKER_OK;
}

static stoker_status decode_by_rows(png_rows *rows, region part, buffer *scratch, row_sink *sink,
                                    stoker_error *err)
{
    picture black;
    TRY(make_room(rows, 1, scratch, &black, err));
    memset(black.data, 0, (size_t)black.stride);
    black.width = part.width;
    int code = SPNG_OK;
    for (int64_t y = 0; y < rows->file->size.height; y++) {
        if (code == SPNG_OK)
            code = spng_decode_scanline(rows->png, rows->stored, rows->stored_size);
        if (!is_acceptable(rows->file, code))
            return fail_png(code, err);
        if (y >= part.top && y < part.top + part.height)
            sink->take(sink, code == SPNG_IO_EOF ? black : pixels_of(rows, part.left, part.width));
    }
    return STOKER_OK;
}

/* libspng asks for compressed data a chunk at a time, and takes none of a chunk that is cut short.
 * As a stream it asks for pieces of a few kilobytes. */
static int read_piece(spng_ctx *png, void *rest, void *data, size_t size)
{
    (void)png;
    return span_read(rest, data, size) ? SPNG_OK : SPNG_IO_EOF;
}

int png_begin(spng_ctx *png, span *rest, struct spng_ihdr *header)
{
    int code = spng_set_png_stream(png, read_piece, rest);
    if (code == SPNG_OK)
        code = spng_set_chunk_limits(png, MAX_METADATA_MIB * MIB, MAX_METADATA_MIB * MIB);
    return code == SPNG_OK ? spng_get_ihdr(png, header) : code;
}

static stoker_status read_pixels(spng_ctx *png, const image_file *file, region part,
                                 buffer *scratch, row_sink *sink, stoker_error *err)
{
    png_rows rows = {png, file};
    span rest = file->bytes;
    struct spng_ihdr header;
    int code = png_begin(png, &rest, &header);
    if (code == SPNG_OK)
        code = spng_decode_chunks(png);
    if (code == SPNG_OK) {
        rows.format = choose_format(png, file, &header);
        int flags = rows.format == SPNG_FMT_RGBA8 ? SPNG_DECODE_TRNS : 0;
        code = spng_decode_image(png, NULL, 0, rows.format, flags | SPNG_DECODE_PROGRESSIVE);
    }
    if (code != SPNG_OK)
        return code == SPNG_IO_EOF ? FAIL_SHORT_HEADER(err, "PNG") : fail_png(code, err);
    if (rows.format == SPNG_FMT_PNG)
        read_palette(&rows, &header);
    return (header.interlace_method ? decode_interlaced : decode_by_rows)(&rows, part, scratch,
                                                                          sink, err);
}

static stoker_status decode_png(const image_file *file, region part, buffer *scratch,
                                row_sink *sink, stoker_error *err)
{
    spng_ctx *png = spng_ctx_new(0);
    stoker_status status =
        png ? read_pixels(png, file, part, scratch, sink, err) : FAIL_MEMORY(err);
    spng_ctx_free(png);
    return status;
}

const image_decoder png_decoder = {read_png_header, decode_png};

#endif
