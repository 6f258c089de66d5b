/* PNG, for images and for masks. libspng reads the chunks before the pixels, and the rows of any
 * file that whole_stream.h declines. Either way, damage is found wherever the region lies. */
#include "transforms/image/mask_pixels.h"

#ifndef HAVE_SPNG
const image_decoder png_decoder = {0}, mask_png_decoder = {0};
#else

#include <zlib.h>

#include "transforms/image/codecs/orientation.h"
#include "transforms/image/codecs/png/chunks.h"
#include "transforms/image/codecs/png/whole_stream.h"

enum { IHDR_SIZE = 13 };
/* libspng inflates texts and colour profiles, which a small file can make huge. */
enum { MAX_METADATA_MIB = 64 };
/* Below this, a seek table costs more than stopping early saves. */
enum { LEAST_PIXELS_TO_STOP = 128 * 128 };

static stoker_status read_png_header(image_file *file, stoker_error *err)
{
    png_chunk chunk;
    if (!png_chunk_find(file->bytes, "IHDR", &chunk) || chunk.content.size != IHDR_SIZE)
        return FAIL(err, STOKER_ERROR_DATA, "the PNG file's header is damaged or truncated");
    uint32_t width = unpack_integer(chunk.content.data, 4, true);
    uint32_t height = unpack_integer(chunk.content.data + 4, 4, true);
    file->size = (extent){width, height};
    file->seek_points = (uint64_t)width * height >= LEAST_PIXELS_TO_STOP ? PNG_CHECKPOINTS : 0;
    if (file->apply_exif && png_chunk_find(file->bytes, "eXIf", &chunk))
        file->orientation = exif_orientation(chunk.content);
    return STOKER_OK;
}

typedef struct png_reader {
    const image_file *file;
    bool is_mask;
    spng_ctx *png;
    span rest;
    bool has_begun; /* on the rows */
    png_canvas canvas;
} png_reader;

/* Takes a code of libspng's. */
static stoker_status check(const png_reader *r, int code, stoker_error *err)
{
    if (code == SPNG_OK || code == SPNG_EOI)
        return STOKER_OK;
    if (code == SPNG_EMEM || code == SPNG_EZLIB_INIT)
        return FAIL_MEMORY(err);
    if (code == SPNG_ECHUNK_LIMITS)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the PNG file's metadata is past the limit of %d MiB or 1000 entries",
                    MAX_METADATA_MIB);
    if (code != SPNG_IO_EOF)
        return FAIL(err, STOKER_ERROR_DATA, "cannot decode the PNG file: %s", spng_strerror(code));
    /* A mask is never used in part, since what is missing would pass for a class. */
    if (r->is_mask)
        return FAIL(err, STOKER_ERROR_DATA, "the mask's PNG file is truncated");
    if (!r->has_begun)
        return FAIL_SHORT_HEADER(err, "PNG");
    return r->file->allow_truncated ? STOKER_OK : FAIL_TRUNCATED(err, "PNG");
}

/* ---- Row by row ---- */

/* libspng stops at the last pixel, before the last chunk's CRC. The stream's own checksum is no
 * substitute: it is weak, and damage that makes the stream longer keeps libspng from it too. */
static int check_crcs(span file)
{
    png_chunk chunk;
    for (bool more = png_chunk_find(file, "IDAT", &chunk); more;
         more = png_chunk_next_alike(&chunk))
        if (crc32_z(0, chunk.checked.data, chunk.checked.size) != chunk.crc)
            return SPNG_ECHUNK_CRC;
    return SPNG_OK;
}

static stoker_status read_rows(png_reader *r, uint8_t *row, stoker_error *err)
{
    const png_layout *layout = &r->canvas.layout;
    int code = spng_decode_image(r->png, NULL, 0, SPNG_FMT_RAW, SPNG_DECODE_PROGRESSIVE);
    r->has_begun = code == SPNG_OK;
    struct spng_row_info next;
    while (code == SPNG_OK && (code = spng_get_row_info(r->png, &next)) == SPNG_OK) {
        code = spng_decode_scanline(r->png, row, (size_t)layout->row_size);
        if (code == SPNG_OK || code == SPNG_EOI)
            png_canvas_put(&r->canvas,
                           (png_rows){&layout->passes[next.pass], next.scanline_idx, 1, row});
    }
    return check(r, code == SPNG_EOI ? check_crcs(r->file->bytes) : code, err);
}

/* ---- Either way ---- */

/* libspng asks for compressed data a chunk at a time, and takes none of a chunk that is cut short.
 * As a stream it asks for pieces of a few kilobytes. */
static int read_piece(spng_ctx *png, void *rest, void *data, size_t size)
{
    (void)png;
    return span_read(rest, data, size) ? SPNG_OK : SPNG_IO_EOF;
}

static stoker_status read_metadata(png_reader *r, stoker_error *err)
{
    struct spng_ihdr header;
    TRY(check(r, spng_set_png_stream(r->png, read_piece, &r->rest), err));
    TRY(check(r, spng_set_chunk_limits(r->png, MAX_METADATA_MIB * MIB, MAX_METADATA_MIB * MIB),
              err));
    TRY(check(r, spng_get_ihdr(r->png, &header), err));
    int channels = png_channel_count(&header);
    if (r->is_mask && channels > 1)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the mask is a PNG with %s, so its pixels are no class ids; save it as a "
                    "palette or grey PNG",
                    channels == 2 ? "an alpha channel" : "RGB colours");
    TRY(check(r, spng_decode_chunks(r->png), err));
    r->canvas.layout =
        png_layout_of(r->file->size, channels * header.bit_depth, header.interlace_method);
    if (r->is_mask)
        png_colours_of_mask(&header, &r->canvas.colours);
    else
        png_colours_of_image(r->png, &header, r->file, &r->canvas.colours);
    return STOKER_OK;
}

static stoker_status read_pixels(png_reader *r, buffer *scratch, stoker_error *err)
{
    TRY(read_metadata(r, err));
    size_t whole = png_whole_stream_room(r->file, &r->canvas.layout);
    uint8_t *room;
    TRY(png_canvas_open(&r->canvas, scratch, whole ? whole : (size_t)r->canvas.layout.row_size,
                        &room, err));
    if (!whole || !png_whole_stream_read(r->file, &r->canvas, room))
        TRY(read_rows(r, room, err));
    png_canvas_finish(&r->canvas);
    return STOKER_OK;
}

static stoker_status decode(const image_file *file, bool is_mask, region part, buffer *scratch,
                            row_sink *sink, stoker_error *err)
{
    png_reader r = {file, is_mask, spng_ctx_new(0), file->bytes,
                    .canvas = {.part = part, .sink = sink}};
    stoker_status status = r.png ? read_pixels(&r, scratch, err) : FAIL_MEMORY(err);
    spng_ctx_free(r.png);
    return status;
}

static stoker_status decode_image(const image_file *file, region part, buffer *scratch,
                                  row_sink *sink, stoker_error *err)
{
    return decode(file, false, part, scratch, sink, err);
}

static stoker_status decode_mask(const image_file *file, region part, buffer *scratch,
                                 row_sink *sink, stoker_error *err)
{
    return decode(file, true, part, scratch, sink, err);
}

const image_decoder png_decoder = {read_png_header, decode_image};
const image_decoder mask_png_decoder = {.decode = decode_mask};

#endif
