#include "base/error.h"

#ifdef HAVE_SPNG
#include "transforms/image/codecs/png/whole_stream.h"

#ifndef HAVE_DEFLATE

size_t png_whole_stream_room(const image_file *file, const png_layout *layout)
{
    (void)file, (void)layout;
    return 0;
}

bool png_whole_stream_read(const image_file *file, png_canvas *canvas, uint8_t *room)
{
    (void)file, (void)canvas, (void)room;
    return false;
}

#else

#include <libdeflate.h>
#include <string.h>

#include "transforms/image/codecs/png/chunks.h"
#include "transforms/image/codecs/png/filters.h"
#include "transforms/image/resize/kernels.h"

#define MOST_HELD (64 * MIB)

enum { ZLIB_HEADER_SIZE = 2, ADLER_SIZE = 4, FIRST_ADLER = 1, LONGEST_MATCH = 258 };

size_t png_whole_stream_room(const image_file *file, const png_layout *layout)
{
    size_t held = (size_t)layout->stream_size + png_band_room(layout->row_size);
    return held <= MOST_HELD ? held + file->bytes.size : 0;
}

/* ---- Inflating ---- */

/* The joined content of the chunks of pixels, in the file or in `room`. Empty if a CRC is wrong. */
static span join_chunks(span file, uint8_t *room)
{
    png_chunk chunk;
    span joined = {0};
    for (bool more = png_chunk_find(file, "IDAT", &chunk); more;
         more = png_chunk_next_alike(&chunk)) {
        if (libdeflate_crc32(0, chunk.checked.data, chunk.checked.size) != chunk.crc)
            return (span){0};
        if (!joined.data) {
            joined = chunk.content;
            continue;
        }
        if (joined.data != room)
            joined.data = memcpy(room, joined.data, joined.size);
        memcpy(room + joined.size, chunk.content.data, chunk.content.size);
        joined.size += chunk.content.size;
    }
    return joined;
}

/* Deflate, with a window of at most 32 KiB and no dictionary. */
static bool skip_zlib_header(span *packed)
{
    const uint8_t *header = span_skip(packed, ZLIB_HEADER_SIZE);
    return header && (header[0] & 0x8f) == 8 && !(header[1] & 0x20) &&
           unpack_integer(header, ZLIB_HEADER_SIZE, true) % 31 == 0;
}

typedef struct stream {
    struct libdeflate_decompressor *inflater;
    const png_layout *layout;
    seek_point *checkpoints; /* or NULL */
    span packed;
    uint8_t *data;
} stream;

static size_t checkpoint_end(const stream *s, int number)
{
    return (size_t)divide_up(s->layout->stream_size * (number + 1), PNG_CHECKPOINTS);
}

/* The top bit makes it differ from a point that is not set. */
static uint64_t checkpoint_of(uint32_t sum, uint8_t last_byte)
{
    return (uint64_t)1 << 63 | (uint64_t)sum << 8 | last_byte;
}

/* libdeflate promises nothing of its output when it runs out of room, so the checkpoint is what
 * shows that the start is there. Its sum alone would not: a stored block that does not fit leaves
 * the previous image in place, and two drawings can easily have the same sum. So the last byte is
 * made wrong beforehand. */
static bool inflate_start(const stream *s, size_t wanted)
{
    int number = 0;
    while (checkpoint_end(s, number) < wanted)
        number++;
    uint64_t known = atomic_load_explicit(&s->checkpoints[number], memory_order_relaxed);
    if (!known)
        return false;
    size_t end = checkpoint_end(s, number);
    size_t room = (size_t)min_i64((int64_t)end + LONGEST_MATCH, s->layout->stream_size);
    s->data[end - 1] = (uint8_t)~known;
    return libdeflate_deflate_decompress(s->inflater, s->packed.data, s->packed.size, s->data, room,
                                         NULL) != LIBDEFLATE_BAD_DATA &&
           checkpoint_of(libdeflate_adler32(FIRST_ADLER, s->data, end), s->data[end - 1]) == known;
}

static bool filters_are_known(const stream *s)
{
    for (int i = 0; i < s->layout->pass_count; i++) {
        const png_pass *pass = &s->layout->passes[i];
        for (int64_t y = 0; y < pass->size.height; y++)
            if (s->data[pass->start + y * pass->stride] >= FILTER_COUNT)
                return false;
    }
    return true;
}

static bool inflate_all(const stream *s)
{
    size_t used, at = 0;
    if (libdeflate_deflate_decompress_ex(s->inflater, s->packed.data, s->packed.size, s->data,
                                         (size_t)s->layout->stream_size, &used,
                                         NULL) != LIBDEFLATE_SUCCESS ||
        s->packed.size - used < ADLER_SIZE)
        return false;
    uint32_t sums[PNG_CHECKPOINTS], sum = FIRST_ADLER;
    for (int i = 0; i < PNG_CHECKPOINTS; at = checkpoint_end(s, i++))
        sums[i] = sum = libdeflate_adler32(sum, s->data + at, checkpoint_end(s, i) - at);
    if (sum != unpack_integer(s->packed.data + used, ADLER_SIZE, true) || !filters_are_known(s))
        return false;
    for (int i = 0; s->checkpoints && i < PNG_CHECKPOINTS; i++)
        seek_point_set(&s->checkpoints[i],
                       checkpoint_of(sums[i], s->data[checkpoint_end(s, i) - 1]));
    return true;
}

static size_t size_wanted(const png_layout *layout, region part)
{
    int64_t size = 0;
    for (const png_pass *pass = layout->passes; pass < layout->passes + layout->pass_count;
         pass++) {
        region share = png_pass_share(pass, part);
        if (share.height > 0)
            size = pass->start + (share.top + share.height) * pass->stride;
    }
    return (size_t)size;
}

/* ---- Unfiltering ---- */

static bool is_unfiltered(const png_band *b)
{
    static const uint8_t none[BAND_ROWS] = {FILTER_NONE};
    return memcmp(b->filters, none, (size_t)b->count) == 0;
}

static void read_pass(const stream *s, const png_pass *pass, png_canvas *canvas, uint8_t *room)
{
    region share = png_pass_share(pass, canvas->part);
    if (share.height == 0)
        return;
    const uint8_t *rows = s->data + pass->start;
    int64_t y = share.top, end = share.top + share.height;
    while (y > 0 && rows[y * pass->stride] > FILTER_SUB) /* it needs the row above */
        y--;
    band_unfilterer *fast = best_kernels() == &plain_kernels ? NULL : avx2_band_unfilterer();
    int bits = s->layout->pixel_bits;
    png_band b = png_band_new(room, divide_up((share.left + share.width) * bits, 8),
                              (int)divide_up(bits, 8));
    for (; y < end; y += BAND_ROWS) {
        png_band_load(&b, rows + y * pass->stride, pass->stride, (int)min_i64(BAND_ROWS, end - y));
        if (!is_unfiltered(&b))
            (fast ? fast : unfilter_band_plain)(&b);
        png_canvas_put(canvas, (png_rows){pass, y, b.count, b.rows, b.stride});
    }
}

bool png_whole_stream_read(const image_file *file, png_canvas *canvas, uint8_t *room)
{
    const png_layout *layout = &canvas->layout;
    uint8_t *band_room = room + layout->stream_size;
    stream s = {libdeflate_alloc_decompressor(), layout, file->seek_table,
                join_chunks(file->bytes, band_room + png_band_room(layout->row_size)), room};
    bool is_sound = s.inflater && skip_zlib_header(&s.packed) &&
                    ((s.checkpoints && inflate_start(&s, size_wanted(layout, canvas->part))) ||
                     inflate_all(&s));
    libdeflate_free_decompressor(s.inflater);
    for (int i = 0; is_sound && i < layout->pass_count; i++)
        read_pass(&s, &layout->passes[i], canvas, band_room);
    return is_sound;
}

#endif
#endif
