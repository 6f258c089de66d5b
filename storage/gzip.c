#include "storage/gzip.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/error.h"
#include "base/sizes.h"

enum { CHUNK = 64 << 10 };

struct gzip_reader {
    z_stream z;
    span head;
    gzip_input read;
    void *user;
    bool between_members;
    uint8_t chunk[CHUNK];
};

/* zlib counts in 32 bits. */
static uInt one_step(size_t size)
{
    return size < (size_t)GIB ? (uInt)size : (uInt)GIB;
}

bool gzip_has_magic(span start)
{
    return start.size >= 2 && start.data[0] == 0x1f && start.data[1] == 0x8b;
}

stoker_status gzip_reader_new(gzip_reader **out, deflate_wrapping wrapping, stoker_error *err)
{
    gzip_reader *r = calloc(1, sizeof *r);
    if (!r || inflateInit2(&r->z, wrapping == DEFLATE_BARE ? -MAX_WBITS : 16 + MAX_WBITS) != Z_OK) {
        free(r);
        return FAIL_MEMORY(err);
    }
    *out = r;
    return STOKER_OK;
}

void gzip_reader_free(gzip_reader *r)
{
    if (r)
        inflateEnd(&r->z);
    free(r);
}

void gzip_reader_start(gzip_reader *r, span head, gzip_input read, void *user)
{
    inflateReset(&r->z);
    r->z.avail_in = 0;
    r->head = head;
    r->read = read;
    r->user = user;
    r->between_members = false;
}

/* Leaves no input only at its end. */
static stoker_status refill(gzip_reader *r, stoker_error *err)
{
    if (r->z.avail_in == 0 && r->head.size > 0) {
        r->z.avail_in = one_step(r->head.size);
        r->z.next_in = span_skip(&r->head, r->z.avail_in);
    }
    if (r->z.avail_in == 0 && r->read) {
        size_t got;
        TRY(r->read(r->user, r->chunk, sizeof r->chunk, &got, err));
        if (got == 0)
            r->read = NULL;
        r->z.next_in = r->chunk;
        r->z.avail_in = (uInt)got;
    }
    return STOKER_OK;
}

/* Starts the next member, unless the input ends first. */
static stoker_status skip_padding(gzip_reader *r, stoker_error *err)
{
    for (;; r->z.next_in++, r->z.avail_in--) {
        TRY(refill(r, err));
        if (r->z.avail_in == 0)
            return STOKER_OK;
        if (*r->z.next_in != 0)
            break;
    }
    inflateReset(&r->z);
    r->between_members = false;
    return STOKER_OK;
}

stoker_status gzip_read(gzip_reader *r, void *data, size_t size, size_t *got, stoker_error *err)
{
    for (*got = 0; *got < size;) {
        TRY(r->between_members ? skip_padding(r, err) : refill(r, err));
        if (r->between_members)
            break;
        r->z.next_out = (uint8_t *)data + *got;
        r->z.avail_out = one_step(size - *got);
        int result = inflate(&r->z, Z_NO_FLUSH);
        *got = (size_t)(r->z.next_out - (uint8_t *)data);
        r->between_members = result == Z_STREAM_END;
        if (result == Z_MEM_ERROR)
            return FAIL_MEMORY(err);
        if (result == Z_BUF_ERROR)
            return FAIL(err, STOKER_ERROR_DATA, "the compressed data is truncated");
        if (result != Z_OK && result != Z_STREAM_END)
            return FAIL(err, STOKER_ERROR_DATA, "the compressed data is damaged (%s)",
                        r->z.msg ? r->z.msg : "it needs a dictionary");
    }
    return STOKER_OK;
}

stoker_status gzip_read_to_end(gzip_reader *r, size_t limit, buffer *out, stoker_error *err)
{
    for (size_t total = 0;;) {
        if (!buffer_reserve(out, out->size + 4 * KIB))
            return FAIL_MEMORY(err);
        size_t got, room = out->capacity - out->size;
        size_t asked = room <= limit - total ? room : limit - total + 1;
        TRY(gzip_read(r, out->data + out->size, asked, &got, err));
        if ((total += got) > limit)
            return FAIL(err, STOKER_ERROR_DATA, "decompresses to more than the limit of %s",
                        format_bytes((int64_t)limit).text);
        out->size += got;
        if (got < asked)
            break;
    }
    out->data[out->size] = '\0';
    return STOKER_OK;
}
