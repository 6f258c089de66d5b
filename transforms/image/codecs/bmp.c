/* BMP: palettes of 1 to 8 bits, plain or run-length coded, and direct colour of 16 to 32 bits. */
#include <string.h>

#include "base/sizes.h"
#include "transforms/image/codecs/decoder.h"

enum { FILE_HEADER_SIZE = 14, CORE_HEADER_SIZE = 12, INFO_HEADER_SIZE = 40, MAX_HEADER_SIZE = 124 };
enum { PLAIN = 0, RLE8 = 1, RLE4 = 2, BIT_FIELDS = 3, ALPHA_BIT_FIELDS = 6 };
enum { END_OF_ROW = 0, END_OF_IMAGE = 1, MOVE = 2 };

typedef struct bitmap {
    extent size;
    bool top_down;
    int bits; /* a pixel */
    uint32_t compression;
    uint32_t masks[RGBA];
    bool declares_alpha;
    uint8_t palette[256][RGB]; /* black past the file's entries */
    span pixels;
} bitmap;

static uint32_t field(const uint8_t *header, int offset, int bytes)
{
    return unpack_integer(header + offset, bytes, false);
}

static stoker_status check_coding(const bitmap *b, stoker_error *err)
{
    bool indexed = b->bits == 1 || b->bits == 2 || b->bits == 4 || b->bits == 8;
    bool direct = b->bits == 16 || b->bits == 24 || b->bits == 32;
    if ((b->compression == PLAIN && (indexed || direct)) ||
        (b->compression == RLE8 && b->bits == 8) || (b->compression == RLE4 && b->bits == 4) ||
        (b->compression == BIT_FIELDS && direct))
        return STOKER_OK;
    return FAIL(err, STOKER_ERROR_DATA,
                "cannot decode a BMP file with %d bits a pixel and compression %u", b->bits,
                b->compression);
}

/* Returns how many colours the header declares, or 0. */
static uint32_t read_info(bitmap *b, const uint8_t *info, size_t size)
{
    if (size == CORE_HEADER_SIZE) {
        b->size = (extent){field(info, 4, 2), field(info, 6, 2)};
        b->bits = (int)field(info, 10, 2);
        return 0;
    }
    int64_t height = (int32_t)field(info, 8, 4);
    b->top_down = height < 0;
    b->size = (extent){(int32_t)field(info, 4, 4), b->top_down ? -height : height};
    b->bits = (int)field(info, 14, 2);
    b->declares_alpha =
        size >= INFO_HEADER_SIZE + 4 * RGBA || field(info, 16, 4) == ALPHA_BIT_FIELDS;
    b->compression = field(info, 16, 4) == ALPHA_BIT_FIELDS ? BIT_FIELDS : field(info, 16, 4);
    return field(info, 32, 4);
}

/* The masks follow the first 40 bytes of the header. Those that its size leaves out are taken from
 * `rest`, which begins after it. Masks that are all zero stand for the usual ones. */
static bool read_masks(bitmap *b, const uint8_t *info, size_t info_size, span *rest)
{
    static const uint32_t five_bits[RGBA] = {0x7c00, 0x3e0, 0x1f};
    static const uint32_t eight_bits[RGBA] = {0xff0000, 0xff00, 0xff};
    if (b->compression == BIT_FIELDS) {
        int count = b->declares_alpha ? RGBA : RGB;
        size_t end = INFO_HEADER_SIZE + 4 * (size_t)count;
        if (end > info_size && !span_skip(rest, end - info_size))
            return false;
        for (int c = 0; c < count; c++)
            b->masks[c] = field(info, INFO_HEADER_SIZE + 4 * c, 4);
    }
    if (!(b->masks[0] | b->masks[1] | b->masks[2] | b->masks[RGB]))
        memcpy(b->masks, b->bits == 16 ? five_bits : eight_bits, sizeof b->masks);
    return true;
}

/* False if the file ends first. */
static bool read_palette(bitmap *b, span *rest, uint32_t declared, size_t entry_size)
{
    uint32_t most = b->bits <= 8 ? 1U << b->bits : 0;
    uint32_t count = declared > 0 && declared < most ? declared : most;
    for (uint32_t i = 0; i < count; i++) {
        const uint8_t *entry = span_skip(rest, entry_size);
        if (!entry)
            return false;
        for (int c = 0; c < RGB; c++)
            b->palette[i][c] = entry[RGB - 1 - c];
    }
    return true;
}

static stoker_status read_bitmap(span file, bitmap *b, stoker_error *err)
{
    *b = (bitmap){.pixels = file};
    if (file.size < FILE_HEADER_SIZE + 4)
        return FAIL_SHORT_HEADER(err, "BMP");
    size_t info_size = field(file.data, FILE_HEADER_SIZE, 4);
    bool core = info_size == CORE_HEADER_SIZE;
    if (!core && (info_size < INFO_HEADER_SIZE || info_size > MAX_HEADER_SIZE))
        return FAIL(err, STOKER_ERROR_DATA, "the BMP file's header is of an unknown kind");
    span rest = file;
    if (!span_skip(&rest, FILE_HEADER_SIZE + info_size))
        return FAIL_SHORT_HEADER(err, "BMP");
    uint32_t colours = read_info(b, file.data + FILE_HEADER_SIZE, info_size);
    TRY(check_coding(b, err));
    if (!read_masks(b, file.data + FILE_HEADER_SIZE, info_size, &rest))
        return FAIL_SHORT_HEADER(err, "BMP");
    /* Only the pixels' offset tells that a palette of no declared length is a short one. */
    bool has_whole_palette = read_palette(b, &rest, colours, core ? 3 : 4);

    /* Some writers give 0 for that offset, or forget the masks or the palette in it. */
    size_t offset = field(file.data, 10, 4);
    if (offset <= FILE_HEADER_SIZE + info_size) {
        if (!has_whole_palette)
            return FAIL_SHORT_HEADER(err, "BMP");
        offset = file.size - rest.size;
    }
    return span_skip(&b->pixels, offset) ? STOKER_OK : FAIL_SHORT_HEADER(err, "BMP");
}

static uint8_t index_at(const uint8_t *packed, int64_t position, int bits)
{
    int64_t bit = position * bits;
    return (packed[bit / 8] >> (8 - bits - bit % 8)) & ((1 << bits) - 1);
}

/* Stretches the bits under `mask` to 0..255. */
static uint8_t channel_of(uint32_t pixel, uint32_t mask)
{
    if (mask == 0)
        return 0;
    int shift = __builtin_ctz(mask);
    uint64_t level = (pixel & mask) >> shift, top = mask >> shift;
    return (uint8_t)(top == 255 ? level : level * 255 / top);
}

static void look_up_row(const bitmap *b, const uint8_t *stored, int64_t left, picture out)
{
    for (int64_t x = 0; x < out.width; x++)
        memcpy(out.data + x * RGB, b->palette[index_at(stored, left + x, b->bits)], RGB);
}

/* From pixels of `bytes` that begin with blue, green and red. */
static void reverse_row(const uint8_t *from, int bytes, picture out)
{
    for (uint8_t *to = out.data; to < out.data + out.width * RGB; to += RGB, from += bytes)
        for (int c = 0; c < RGB; c++)
            to[c] = from[RGB - 1 - c];
}

static inline void unmask_row(const bitmap *b, const uint8_t *from, int channels, picture out)
{
    int bytes = b->bits / 8;
    for (int64_t x = 0; x < out.width; x++) {
        uint32_t pixel = unpack_integer(from + x * bytes, bytes, false);
        for (int c = 0; c < channels; c++)
            out.data[x * channels + c] = channel_of(pixel, b->masks[c]);
    }
}

static void convert_row(const bitmap *b, const uint8_t *stored, int64_t left, picture out)
{
    int bytes = b->bits / 8;
    if (b->bits <= 8)
        look_up_row(b, stored, left, out);
    else if (b->compression == PLAIN && bytes >= RGB)
        reverse_row(stored + left * bytes, bytes, out);
    else if (out.channels == RGB)
        unmask_row(b, stored + left * bytes, RGB, out);
    else
        unmask_row(b, stored + left * bytes, RGBA, out);
}

static stoker_status decode_plain(const bitmap *b, const image_file *file, region part,
                                  buffer *scratch, row_sink *sink, stoker_error *err)
{
    size_t row_bytes = (size_t)divide_up(b->size.width * b->bits, 8);
    size_t stride = round_up(row_bytes, 4);
    int64_t rows_present =
        b->pixels.size < row_bytes ? 0 : (int64_t)((b->pixels.size - row_bytes) / stride) + 1;
    if (rows_present < b->size.height && !file->allow_truncated)
        return FAIL_TRUNCATED(err, "BMP");

    bool blends = file->has_background && b->masks[RGB];
    picture row;
    TRY(picture_in(scratch, (extent){part.width, 1}, blends ? RGBA : RGB, &row, err));
    for (int64_t y = part.top; y < part.top + part.height; y++) {
        int64_t stored = b->top_down ? y : b->size.height - 1 - y;
        if (stored >= rows_present)
            picture_fill(row, (uint8_t[RGBA]){0, 0, 0, 255});
        else
            convert_row(b, b->pixels.data + (size_t)stored * stride, part.left, row);
        sink->take(sink, blends ? picture_flatten(row, file->background) : row);
    }
    return STOKER_OK;
}

/* Where run-length codes have got to, in the file's own order of rows. */
typedef struct pen {
    const bitmap *bitmap;
    region part;
    picture out; /* the pixels of `part` */
    int64_t x, y;
} pen;

/* Draws `count` indices, which repeat with `period`. */
static void draw(pen *p, const uint8_t *packed, int count, int period)
{
    const bitmap *b = p->bitmap;
    int64_t y = (b->top_down ? p->y : b->size.height - 1 - p->y) - p->part.top;
    for (int i = 0; y >= 0 && y < p->out.height && i < count; i++) {
        int64_t x = p->x + i - p->part.left;
        if (x >= 0 && x < p->out.width)
            memcpy(picture_at(p->out, x, y), b->palette[index_at(packed, i % period, b->bits)],
                   RGB);
    }
    p->x += count;
}

/* False if the codes end before the image does. */
static bool follow_codes(pen *p, span codes)
{
    const bitmap *b = p->bitmap;
    uint8_t code[2];
    while (p->y < b->size.height && span_read(&codes, code, sizeof code)) {
        if (code[0] > 0) {
            draw(p, &code[1], code[0], 8 / b->bits);
        } else if (code[1] == END_OF_ROW) {
            p->x = 0;
            p->y++;
        } else if (code[1] == END_OF_IMAGE) {
            return true;
        } else if (code[1] == MOVE) {
            if (!span_read(&codes, code, sizeof code))
                return false;
            p->x += code[0];
            p->y += code[1];
        } else {
            const uint8_t *literal =
                span_skip(&codes, 2 * (size_t)divide_up(code[1] * b->bits, 16));
            if (!literal)
                return false;
            draw(p, literal, code[1], code[1]);
        }
    }
    return p->y + (p->x >= b->size.width) >= b->size.height;
}

static stoker_status decode_runs(const bitmap *b, bool allow_truncated, region part,
                                 buffer *scratch, row_sink *sink, stoker_error *err)
{
    pen p = {.bitmap = b, .part = part};
    TRY(picture_in(scratch, (extent){part.width, part.height}, RGB, &p.out, err));
    picture_fill(p.out, b->palette[0]);
    if (!follow_codes(&p, b->pixels) && !allow_truncated)
        return FAIL_TRUNCATED(err, "BMP");
    sink->take(sink, p.out);
    return STOKER_OK;
}

static stoker_status read_bmp_header(image_file *file, stoker_error *err)
{
    bitmap b;
    TRY(read_bitmap(file->bytes, &b, err));
    file->size = b.size;
    return STOKER_OK;
}

static stoker_status decode_bmp(const image_file *file, region part, buffer *scratch,
                                row_sink *sink, stoker_error *err)
{
    bitmap b;
    TRY(read_bitmap(file->bytes, &b, err));
    if (b.compression == RLE8 || b.compression == RLE4)
        return decode_runs(&b, file->allow_truncated, part, scratch, sink, err);
    return decode_plain(&b, file, part, scratch, sink, err);
}

const image_decoder bmp_decoder = {read_bmp_header, decode_bmp};
