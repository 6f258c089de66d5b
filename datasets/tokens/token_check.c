#include "datasets/tokens/token_check.h"

#include <stdio.h>

#include "base/error.h"
#include "base/text/text.h"
#include "datasets/arrays/idx.h"
#include "datasets/arrays/safetensors.h"
#include "datasets/tfrecord/frames.h"
#include "storage/streams/byte_stream.h"

#define SAVE_ADVICE "; write the token ids out with NumPy's `save` or `tofile`"

/* ---- Other formats ---- */

/* Each is long enough that no run of tokens begins with it by chance. */
#define MARK(offset, bytes, name)                                                                  \
    {                                                                                              \
        offset, bytes, sizeof(bytes) - 1, name                                                     \
    }
static const struct mark {
    size_t offset;
    const char *bytes;
    size_t size;
    const char *name;
} marks[] = {
    MARK(0, "PK\3\4", "a zip archive, as .npz and torch.save's files are" SAVE_ADVICE),
    MARK(0, "PAR1", "a Parquet file" SAVE_ADVICE),
    MARK(0, "ARROW1", "an Arrow file" SAVE_ADVICE),
    MARK(0, "\x89HDF\r\n", "an HDF5 file" SAVE_ADVICE),
    MARK(0, "SQLite format", "an SQLite database" SAVE_ADVICE),
    MARK(16, "\xde\xc0\xef\xbe", "an LMDB database" SAVE_ADVICE),
    MARK(0, "Obj\1", "an Avro file" SAVE_ADVICE),
    MARK(0, "\x80\2\x8a\nl\xfc", "a file from torch.save" SAVE_ADVICE),
    MARK(0, "\4\x22\x4d\x18", "compressed with LZ4; unpack it with `lz4 -dc`"),
    MARK(0, "\x28\xb5\x2f\xfd", "compressed with zstd; unpack it with `zstd -dc`"),
    MARK(0, "\x50\x2a\x4d\x18", "compressed with zstd; unpack it with `zstd -dc`"),
    MARK(0, "\xff\6\0\0sNaPpY", "compressed with Snappy; unpack it"),
    MARK(0, "7z\xbc\xaf\x27\x1c", "a 7-Zip archive; unpack it"),
    MARK(257, "ustar", "a tar archive; unpack it, or use `type: tar`"),
    MARK(0, "MMIDIDX\0", "a Megatron index; its name must end in .idx, beside the .bin"),
    MARK(0, "GGUF", "a GGUF model"),
    MARK(0, "%PDF-", "a PDF document"),
    MARK(0, "\x89PNG\r\n", "a PNG image"),
    MARK(6, "JFIF\0", "a JPEG image"),
    MARK(6, "Exif\0\0", "a JPEG image"),
    MARK(8, "WEBPVP8", "a WebP image"),
    MARK(8, "WAVEfmt ", "a WAV sound"),
    MARK(0, "fLaC", "a FLAC sound"),
    MARK(0, "OggS\0", "an Ogg sound"),
};

/* gzip's magic number alone is also a common token, so the data must start to decompress. */
static bool is_gzip(const char *path, span head)
{
    if (!gzip_has_magic(head))
        return false;
    uint8_t content[32];
    size_t got = 0;
    decompressor *reader;
    if (text_ends_with(text_of(path), ".gz") ||
        decompressor_new(&reader, GZIP_OR_ZSTD, NULL) != STOKER_OK)
        return true;
    decompressor_start(reader, head, NULL, NULL);
    stoker_status status = decompress(reader, content, sizeof content, &got, NULL);
    decompressor_free(reader);
    return status == STOKER_OK;
}

/* A continuation mark, a padded length, and the offset of a flatbuffer's root. */
static bool is_arrow_stream(span head)
{
    return head.size >= 12 && load_little_endian(head.data, 4) == UINT32_MAX &&
           head.data[4] % 8 == 0 && load_little_endian(head.data + 4, 4) > 32 &&
           load_little_endian(head.data + 8, 4) == 16;
}

/* From protocol 4 on, the length of a frame comes first. */
static bool is_pickle(const char *path, span head, size_t file_size)
{
    if (head.size < 11 || head.data[0] != 0x80 || head.data[1] < 2 || head.data[1] > 5)
        return false;
    return text_ends_with(text_of(path), ".pkl") || text_ends_with(text_of(path), ".pickle") ||
           (head.data[2] == 0x95 && load_little_endian(head.data + 3, 8) < file_size);
}

static bool is_idx(span head, size_t file_size)
{
    array_view view;
    size_t header_size;
    return idx_parse_header(head, &view, &header_size, NULL) == STOKER_OK &&
           array_view_measure(&view, NULL) == STOKER_OK && view.bytes > 0 &&
           view.bytes == file_size - header_size;
}

static const char *find_format(const char *path, span head, size_t file_size)
{
    for (const struct mark *m = marks; m < marks + COUNT_OF(marks); m++)
        if (head.size >= m->offset + m->size && !memcmp(head.data + m->offset, m->bytes, m->size))
            return m->name;
    if (safetensors_has_magic(head) && text_starts_with(text_from(head, 8), "{\""))
        return "a safetensors file; `type: arrays` reads its rows";
    if (is_idx(head, file_size))
        return "an IDX file; `type: arrays` reads its rows";
    if (is_gzip(path, head))
        return "gzipped; decompress it, so that it can be mapped";
    if (is_arrow_stream(head))
        return "an Arrow file" SAVE_ADVICE;
    if (is_frame_header(head))
        return "a TFRecord file" SAVE_ADVICE;
    if (is_pickle(path, head, file_size))
        return "a Python pickle" SAVE_ADVICE;
    return foreign_format_advice(head);
}

/* One in eight of the low bytes of wide tokens is a control character, and text has none. */
static bool is_text(span head)
{
    enum { LEAST_VARIETY = 8, LONG_ENOUGH = 256 };
    bool seen[256] = {0};
    int variety = 0;
    for (const uint8_t *c = head.data; c < head.data + head.size; c++) {
        if (*c < ' ' && (*c < '\t' || *c > '\r'))
            return false;
        variety += !seen[*c];
        seen[*c] = true;
    }
    if (head.size >= LONG_ENOUGH)
        return variety >= LEAST_VARIETY || (seen['\n'] && variety > 2);
    return variety >= LEAST_VARIETY && head.size >= 16 && seen['\n'] + seen[' '] + seen['"'] >= 2;
}

static bool is_json(span text)
{
    text = text_without_mark(text);
    return text_starts_with(text, "{\"") || text_starts_with(text, "[{\"");
}

stoker_status token_check_format(const char *path, span head, size_t file_size, stoker_dtype dtype,
                                 stoker_error *err)
{
    const char *format = find_format(path, head, file_size);
    if (format)
        return FAIL(err, STOKER_ERROR_DATA, "is %s", format);
    if (text_starts_with(head, "version https://git-lfs"))
        return FAIL(err, STOKER_ERROR_DATA, "is a Git LFS pointer; fetch it with `git lfs pull`");
    /* A model of bytes takes any text as its tokens. */
    if ((dtype && stoker_dtype_size(dtype) == 1) || !is_text(head))
        return STOKER_OK;
    return FAIL(err, STOKER_ERROR_DATA, "is %s",
                is_json(head)
                    ? "JSON Lines or JSON text, not tokens; `type: table` reads rows"
                    : "text, not tokens; tokenize it, or take its bytes as `dtype: uint8`");
}

/* ---- Other types ---- */

/* Entries of one width, read as signed so that the likes of -100 count as small. */
typedef struct value_counts {
    int64_t count;
    int64_t even_bits, odd_bits; /* in all the entries at even positions, and at odd ones */
    int64_t nonzero_even;
    int64_t far_negative; /* below any mark for "no target" */
    int64_t huge;         /* past any vocabulary */
} value_counts;

static int64_t entry_at(const uint8_t *data, size_t width)
{
    uint64_t bits = width == 1   ? load_little_endian(data, 1)
                    : width == 2 ? load_little_endian(data, 2)
                    : width == 4 ? load_little_endian(data, 4)
                                 : load_little_endian(data, 8);
    return (int64_t)(bits << (64 - 8 * width)) >> (64 - 8 * width);
}

static value_counts count_values(span sample, size_t width)
{
    enum { MOST_PAIRS = 384, VOCABULARY_BITS = 21, MARK_BITS = 8 };
    value_counts c = {2 * min_i64((int64_t)(sample.size / width / 2), MOST_PAIRS)};
    for (int64_t i = 0; i < c.count; i += 2) {
        int64_t even = entry_at(sample.data + i * width, width);
        int64_t odd = entry_at(sample.data + (i + 1) * width, width);
        int even_bits = 63 - __builtin_clrsbll(even), odd_bits = 63 - __builtin_clrsbll(odd);
        c.even_bits += even_bits;
        c.odd_bits += odd_bits;
        c.nonzero_even += even_bits > 0;
        c.far_negative += (even < 0 && even_bits > MARK_BITS) + (odd < 0 && odd_bits > MARK_BITS);
        c.huge += (even_bits > VOCABULARY_BITS) + (odd_bits > VOCABULARY_BITS);
    }
    return c;
}

/* The upper halves of wider tokens are far smaller than the lower ones. With many entries, a
 * smaller difference is beyond chance. */
static bool are_halves(const value_counts *c)
{
    return (c->nonzero_even >= 8 && 4 * c->odd_bits < c->even_bits) ||
           (c->nonzero_even >= 256 && 4 * c->odd_bits < 3 * c->even_bits);
}

/* The byte order mark is also a token, so nearly all that follows must be Latin letters. */
static bool is_wide_text(span sample, size_t width)
{
    if (width == 1 || sample.size <= 8 || !text_starts_with(sample, "\xff\xfe"))
        return false;
    size_t count = sample.size / width, letters = 0;
    for (size_t i = 1; i < count; i++) {
        uint64_t entry = load_little_endian(sample.data + i * width, width);
        letters += entry >= '\t' && entry <= UINT8_MAX;
    }
    return 4 * letters > 3 * (count - 1);
}

short_text token_check_values(span sample, stoker_dtype dtype)
{
    short_text doubt = {""};
    const char *name = stoker_dtype_name(dtype);
    size_t width = stoker_dtype_size(dtype), likely = width;
    value_counts c = count_values(sample, width);
    for (value_counts halves = c; likely < sizeof(int64_t) && are_halves(&halves);)
        halves = count_values(sample, likely *= 2);
    if (width == 1 && is_json(sample))
        snprintf(doubt.text, sizeof doubt.text, "is JSON text, and its bytes are taken as tokens");
    else if (is_wide_text(sample, width))
        snprintf(doubt.text, sizeof doubt.text, "begins as text in UTF-16 does, not as tokens");
    else if (8 * c.huge > c.count)
        snprintf(doubt.text, sizeof doubt.text,
                 "read as %s, many of its tokens are past any vocabulary; it may hold a narrower "
                 "type such as %s, so check `dtype`",
                 name, width == 8 ? "uint32 or uint16" : "uint16");
    else if (likely > width)
        snprintf(doubt.text, sizeof doubt.text,
                 "read as %s, every other token is zero or small; it looks like %s%zu, so check "
                 "`dtype`",
                 name, likely == 8 ? "int" : "uint", 8 * likely);
    else if (dtype == STOKER_INT16 && c.far_negative > 0)
        snprintf(doubt.text, sizeof doubt.text,
                 "read as int16, some of its tokens are negative; it looks like uint16, so check "
                 "`dtype`");
    return doubt;
}
