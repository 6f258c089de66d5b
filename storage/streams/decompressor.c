#include "storage/streams/decompressor.h"

#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#ifdef HAVE_ZSTD
#include <zstd.h>
#include <zstd_errors.h>
#endif

#include "base/error.h"
#include "base/sizes.h"
#include "base/text/text.h"
#include "storage/streams/codec.h"

enum { CHUNK = 64 << 10, LARGEST_WINDOW_BITS = 31 /* what `zstd --long=31` writes */ };

struct decompressor {
    z_stream z;
    struct ZSTD_DCtx_s *zstd;
    span pending; /* read, and not yet decompressed */
    decompressor_input read;
    void *user;
    bool is_bare, has_begun, is_zstd;
    bool between_members;
    uint8_t chunk[CHUNK];
};

bool gzip_has_magic(span start)
{
    return start.size >= 2 && start.data[0] == 0x1f && start.data[1] == 0x8b;
}

/* pzstd begins with a frame to skip. */
static bool zstd_has_magic(span start)
{
    return text_starts_with(start, "\x28\xb5\x2f\xfd") ||
           text_starts_with(start, "\x50\x2a\x4d\x18");
}

bool is_compressed(span start)
{
    return gzip_has_magic(start) || zstd_has_magic(start);
}

span name_without_compression(span name)
{
    static const char *const endings[] = {".gz", ".zst", ".zstd"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(name, endings[i]))
            return (span){name.data, name.size - strlen(endings[i])};
    return name;
}

stoker_status decompressor_new(decompressor **out, compression wrapping, stoker_error *err)
{
    decompressor *r = calloc(1, sizeof *r);
    if (!r || inflateInit2(&r->z, wrapping == BARE_DEFLATE ? -MAX_WBITS : 16 + MAX_WBITS) != Z_OK) {
        free(r);
        return FAIL_MEMORY(err);
    }
    r->is_bare = wrapping == BARE_DEFLATE;
    *out = r;
    return STOKER_OK;
}

void decompressor_free(decompressor *r)
{
    if (!r)
        return;
    inflateEnd(&r->z);
#ifdef HAVE_ZSTD
    ZSTD_freeDCtx(r->zstd);
#endif
    free(r);
}

void decompressor_start(decompressor *r, span head, decompressor_input read, void *user)
{
    r->pending = head;
    r->read = read;
    r->user = user;
    r->has_begun = r->between_members = false;
}

/* ---- One step of each library, which adds to `*got` ---- */

static stoker_status fail_truncated(stoker_error *err)
{
    return FAIL(err, STOKER_ERROR_DATA, "the compressed data is truncated");
}

static stoker_status fail_damaged(const char *cause, stoker_error *err)
{
    return FAIL(err, STOKER_ERROR_DATA, "the compressed data is damaged (%s)", cause);
}

/* zlib counts in 32 bits. */
static stoker_status step_deflate(decompressor *r, uint8_t *data, size_t size, size_t *got,
                                  stoker_error *err)
{
    r->z.next_in = r->pending.data;
    r->z.avail_in = r->pending.size < (size_t)GIB ? (uInt)r->pending.size : (uInt)GIB;
    r->z.next_out = data + *got;
    r->z.avail_out = size - *got < (size_t)GIB ? (uInt)(size - *got) : (uInt)GIB;
    int result = inflate(&r->z, Z_NO_FLUSH);
    *got = (size_t)(r->z.next_out - data);
    if (r->pending.size > 0)
        span_skip(&r->pending, (size_t)(r->z.next_in - r->pending.data));
    r->between_members = result == Z_STREAM_END;
    if (result == Z_OK || result == Z_STREAM_END)
        return STOKER_OK;
    return result == Z_MEM_ERROR ? FAIL_MEMORY(err)
           : result == Z_BUF_ERROR
               ? fail_truncated(err)
               : fail_damaged(r->z.msg ? r->z.msg : "it needs a dictionary", err);
}

#ifdef HAVE_ZSTD
static stoker_status begin_zstd(decompressor *r, stoker_error *err)
{
    if (!r->zstd && !(r->zstd = ZSTD_createDCtx()))
        return FAIL_MEMORY(err);
    ZSTD_DCtx_reset(r->zstd, ZSTD_reset_session_only);
    ZSTD_DCtx_setParameter(r->zstd, ZSTD_d_windowLogMax, LARGEST_WINDOW_BITS);
    return STOKER_OK;
}

static stoker_status step_zstd(decompressor *r, uint8_t *data, size_t size, size_t *got,
                               stoker_error *err)
{
    ZSTD_inBuffer in = {r->pending.data, r->pending.size};
    ZSTD_outBuffer out = {data, size, *got};
    size_t result = ZSTD_decompressStream(r->zstd, &out, &in);
    if (ZSTD_isError(result))
        return ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation
                   ? FAIL_MEMORY(err)
                   : fail_damaged(ZSTD_getErrorName(result), err);
    if (result != 0 && in.size == 0 && out.pos == *got)
        return fail_truncated(err);
    *got = out.pos;
    r->pending = text_from(r->pending, in.pos);
    r->between_members = result == 0;
    return STOKER_OK;
}
#else
#define begin_zstd(r, err) codec_require(CODEC_ZSTD, err)
#define step_zstd step_deflate /* never reached */
#endif

/* ---- Reading ---- */

/* Leaves fewer than `least` bytes pending only at the input's end. */
static stoker_status refill(decompressor *r, size_t least, stoker_error *err)
{
    while (r->pending.size < least && r->read) {
        size_t kept = r->pending.size, got;
        if (kept > 0)
            memmove(r->chunk, r->pending.data, kept);
        r->pending = (span){r->chunk, kept};
        TRY(r->read(r->user, r->chunk + kept, sizeof r->chunk - kept, &got, err));
        r->pending.size += got;
        r->read = got > 0 ? r->read : NULL;
    }
    return STOKER_OK;
}

static stoker_status begin(decompressor *r, stoker_error *err)
{
    TRY(refill(r, COMPRESSION_MAGIC_SIZE, err));
    r->is_zstd = !r->is_bare && zstd_has_magic(r->pending);
    if (r->is_zstd)
        TRY(begin_zstd(r, err));
    inflateReset(&r->z);
    r->has_begun = true;
    return STOKER_OK;
}

/* Starts the next member, unless the input ends first. */
static stoker_status skip_padding(decompressor *r, stoker_error *err)
{
    for (;; span_skip(&r->pending, 1)) {
        TRY(refill(r, 1, err));
        if (r->pending.size == 0)
            return STOKER_OK;
        if (*r->pending.data != 0)
            break;
    }
    inflateReset(&r->z);
    r->between_members = false;
    return STOKER_OK;
}

stoker_status decompress(decompressor *r, void *data, size_t size, size_t *got, stoker_error *err)
{
    *got = 0;
    if (!r->has_begun)
        TRY(begin(r, err));
    while (*got < size) {
        TRY(r->between_members ? skip_padding(r, err) : refill(r, 1, err));
        if (r->between_members)
            break;
        TRY((r->is_zstd ? step_zstd : step_deflate)(r, data, size, got, err));
    }
    return STOKER_OK;
}

stoker_status decompress_to_end(decompressor *r, size_t limit, buffer *out, stoker_error *err)
{
    for (size_t total = 0;;) {
        if (!buffer_reserve(out, out->size + 4 * KIB))
            return FAIL_MEMORY(err);
        size_t got, room = out->capacity - out->size;
        size_t asked = room <= limit - total ? room : limit - total + 1;
        TRY(decompress(r, out->data + out->size, asked, &got, err));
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
