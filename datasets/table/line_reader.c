#include "datasets/table/line_reader.h"

#include "base/text/unicode.h"

enum { READ_SIZE = 64 << 10, WORST_GROWTH = 4 };

/* Real tables shrink by a tenth of this at best. */
enum { MAX_UNPACKED_RATIO = 500 };
#define SMALL_ENOUGH (128 * MIB)

static bool open_converter(const char *encoding, iconv_t *converter)
{
    return (*converter = iconv_open("UTF-8", encoding)) != (iconv_t)-1;
}

stoker_status encoding_check(const value *name, stoker_error *err)
{
    iconv_t converter;
    errno = EINVAL;
    /* The empty name is the locale's encoding, and a slash brings in lossy modes. */
    if (*name->text && !strchr(name->text, '/') && open_converter(name->text, &converter)) {
        iconv_close(converter);
        return STOKER_OK;
    }
    if (errno != EINVAL)
        return FAIL_ERRNO(err, STOKER_ERROR_SYSTEM, "cannot convert from %s", name->text);
    return FAIL_AT(name, err, "unknown encoding '%s'; `iconv -l` lists them", name->text);
}

/* Configs that name no `encoding` are promised UTF-16 too: by its byte order mark, or by the zeros
 * that ASCII has in it. Nothing else is guessed, and nothing is tried twice. */
static const char *encoding_of(span start, const char *otherwise)
{
    uint8_t b[4] = {1, 1, 1, 1};
    memcpy(b, start.data, start.size < sizeof b ? start.size : sizeof b);
    if (text_starts_with(start, UTF8_MARK))
        return NULL;
    if (b[0] == 0xff && b[1] == 0xfe)
        return b[2] || b[3] ? "UTF-16LE" : "UTF-32LE";
    if (b[0] == 0xfe && b[1] == 0xff)
        return "UTF-16BE";
    if (b[0] && !b[1] && b[2] && !b[3])
        return "UTF-16LE";
    return !b[0] && b[1] && !b[2] && b[3] ? "UTF-16BE" : otherwise;
}

static stoker_status read_more(line_reader *r, buffer *into, stoker_error *err)
{
    if (!buffer_reserve(into, into->size + READ_SIZE))
        return FAIL_MEMORY(err);
    size_t got;
    stoker_status status =
        byte_stream_read(&r->bytes, into->data + into->size, READ_SIZE, &got, err);
    into->size += got;
    if (r->bytes.offset > SMALL_ENOUGH && r->bytes.offset / MAX_UNPACKED_RATIO > r->bytes.consumed)
        status =
            FAIL(err, STOKER_ERROR_DATA, "decompresses to more than the limit of %d times its size",
                 MAX_UNPACKED_RATIO);
    if (status != STOKER_OK)
        error_prefix(err, "%s", r->file->path);
    return status;
}

static void close_converter(line_reader *r)
{
    if (r->encoding)
        iconv_close(r->converter);
    r->encoding = NULL;
}

stoker_status line_reader_open(line_reader *r, const data_file *file, const char *encoding,
                               stoker_error *err)
{
    close_converter(r);
    r->file = file;
    r->number = r->end = 0;
    r->raw.size = r->text.size = r->next = 0;
    r->at_end = false;
    TRY(byte_stream_open_file(&r->bytes, file, err));
    TRY(read_more(r, &r->text, err));
    span start = {r->text.data, r->text.size};
    const char *advice = foreign_format_advice(start);
    if (advice && !text_is_utf8((span){start.data, (size_t)min_i64(start.size, 256)}))
        return FAIL(err, STOKER_ERROR_DATA, "%s is not a text file, but %s", file->path, advice);
    if (!(encoding = encoding_of(start, encoding)))
        return STOKER_OK;
    if (!open_converter(encoding, &r->converter)) {
        stoker_status status = errno == EINVAL ? STOKER_ERROR_UNSUPPORTED : STOKER_ERROR_SYSTEM;
        return FAIL_ERRNO(err, status, "%s: cannot convert from %s", file->path, encoding);
    }
    r->encoding = encoding;
    r->text.size = 0;
    return buffer_append(&r->raw, start.data, start.size) ? STOKER_OK : FAIL_MEMORY(err);
}

/* Converts up to a bad byte, and fails only when nothing stands before it. */
static stoker_status convert_more(line_reader *r, stoker_error *err)
{
    TRY(read_more(r, &r->raw, err));
    size_t left = r->raw.size, room = WORST_GROWTH * left;
    if (!buffer_reserve(&r->text, r->text.size + room))
        return FAIL_MEMORY(err);
    char *in = (char *)r->raw.data, *out = (char *)r->text.data + r->text.size;
    iconv(r->converter, &in, &left, &out, &room);
    if (left > 0 && left == r->raw.size)
        return FAIL_AT_LINE(r, r->number + 1, err, "the text is not valid %s", r->encoding);
    memmove(r->raw.data, in, left);
    r->raw.size = left;
    r->text.size = (size_t)(out - (char *)r->text.data);
    return STOKER_OK;
}

static stoker_status refill(line_reader *r, stoker_error *err)
{
    if (r->next > 0)
        memmove(r->text.data, r->text.data + r->next, r->text.size - r->next);
    size_t kept = r->text.size -= r->next;
    r->next = 0;
    TRY(r->encoding ? convert_more(r, err) : read_more(r, &r->text, err));
    r->at_end = r->text.size == kept && r->raw.size == 0;
    return STOKER_OK;
}

stoker_status line_reader_next(line_reader *r, stoker_error *err)
{
    size_t length = 0;
    span rest;
    if (r->end > 0 && r->bytes.offset - (int64_t)(r->text.size - r->next) >= r->end)
        return STOKER_END;
    for (;;) {
        rest = (span){r->text.data + r->next, r->text.size - r->next};
        while (length < rest.size && rest.data[length] != '\n' && rest.data[length] != '\r')
            length++;
        if (length > MAX_LINE_BYTES)
            return FAIL_AT_LINE(r, r->number + 1, err, "the line is longer than the limit of %s",
                                format_bytes(MAX_LINE_BYTES).text);
        if (r->at_end || length + 1 < rest.size) /* the byte after a CR must be known */
            break;
        TRY(refill(r, err));
    }
    if (rest.size == 0)
        return STOKER_END;
    r->line = (span){rest.data, length};
    r->ending = text_from(rest, length);
    r->ending.size = text_starts_with(r->ending, "\r\n") ? 2 : r->ending.size > 0;
    r->next += length + r->ending.size;
    r->number++;
    r->line = text_without_mark(r->line); /* on any line, since files get joined with `cat` */
    return STOKER_OK;
}

stoker_status line_reader_take_all(line_reader *r, span *text, stoker_error *err)
{
    while (r->next == r->text.size) {
        if (r->at_end)
            return STOKER_END;
        TRY(refill(r, err));
    }
    *text = (span){r->text.data + r->next, r->text.size - r->next};
    r->next = r->text.size;
    return STOKER_OK;
}

stoker_status line_reader_keep_part(line_reader *r, int64_t first, int64_t end, stoker_error *err)
{
    if (r->bytes.compressed || r->encoding)
        return first > 0 ? STOKER_END : STOKER_OK;
    r->end = end;
    object_will_stream(&r->bytes.object, end);
    if (first == 0)
        return STOKER_OK;
    r->next = (size_t)min_i64(first - 1, (int64_t)r->text.size);
    TRY(error_name(byte_stream_skip(&r->bytes, first - 1 - (int64_t)r->next, err), r->file->path,
                   err));
    TRY(line_reader_next(r, err)); /* the rest of the line before */
    r->number = 0;
    return STOKER_OK;
}

void line_reader_free(line_reader *r)
{
    close_converter(r);
    byte_stream_free(&r->bytes);
    buffer_free(&r->raw);
    buffer_free(&r->text);
}
