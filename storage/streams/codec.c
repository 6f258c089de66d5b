#include "storage/streams/codec.h"

#include <limits.h>
#include <string.h>
#ifdef HAVE_BROTLIDEC
#include <brotli/decode.h>
#endif
#ifdef HAVE_LZ4
#include <lz4.h>
#include <lz4frame.h>
#endif
#ifdef HAVE_SNAPPY
#include <snappy-c.h>
#endif
#ifdef HAVE_ZSTD
#include <zstd.h>
#include <zstd_errors.h>
#endif

#include "base/error.h"
#include "storage/streams/decompressor.h"

typedef enum outcome { UNPACKED, DAMAGED, NO_MEMORY } outcome;

static outcome unpacked_if(bool is_right)
{
    return is_right ? UNPACKED : DAMAGED;
}

static outcome unpack_none(unpacker *u, span packed, uint8_t *out, size_t size)
{
    (void)u;
    return unpacked_if(packed.size == size && span_read(&packed, out, size));
}

static outcome unpack_gzip(unpacker *u, span packed, uint8_t *out, size_t size)
{
    if (!u->decompressor && decompressor_new(&u->decompressor, GZIP_OR_ZSTD, NULL) != STOKER_OK)
        return NO_MEMORY;
    decompressor_start(u->decompressor, packed, NULL, NULL);
    size_t got = 0, more = 0;
    stoker_status status = decompress(u->decompressor, out, size, &got, NULL);
    if (status == STOKER_OK) /* the checksum comes after the last byte */
        status = decompress(u->decompressor, &(uint8_t){0}, 1, &more, NULL);
    if (status == STOKER_ERROR_MEMORY)
        return NO_MEMORY;
    return unpacked_if(status == STOKER_OK && got == size && more == 0);
}

#ifdef HAVE_SNAPPY
static outcome unpack_snappy(unpacker *u, span packed, uint8_t *out, size_t size)
{
    (void)u;
    size_t got = size;
    snappy_status status =
        snappy_uncompress((const char *)packed.data, packed.size, (char *)out, &got);
    return unpacked_if(status == SNAPPY_OK && got == size);
}
#else
#define unpack_snappy NULL
#endif

#ifdef HAVE_BROTLIDEC
static outcome unpack_brotli(unpacker *u, span packed, uint8_t *out, size_t size)
{
    (void)u;
    size_t got = size;
    BrotliDecoderResult result = BrotliDecoderDecompress(packed.size, packed.data, &got, out);
    return unpacked_if(result == BROTLI_DECODER_RESULT_SUCCESS && got == size);
}
#else
#define unpack_brotli NULL
#endif

#ifdef HAVE_ZSTD
static outcome unpack_zstd(unpacker *u, span packed, uint8_t *out, size_t size)
{
    if (!u->zstd)
        u->zstd = ZSTD_createDCtx();
    if (!u->zstd)
        return NO_MEMORY;
    size_t got = ZSTD_decompressDCtx(u->zstd, out, size, packed.data, packed.size);
    return ZSTD_getErrorCode(got) == ZSTD_error_memory_allocation ? NO_MEMORY
                                                                  : unpacked_if(got == size);
}
#else
#define unpack_zstd NULL
#endif

#ifdef HAVE_LZ4
static outcome unpack_lz4_block(unpacker *u, span packed, uint8_t *out, size_t size)
{
    (void)u;
    return unpacked_if(packed.size <= INT_MAX && size <= INT_MAX &&
                       LZ4_decompress_safe((const char *)packed.data, (char *)out, (int)packed.size,
                                           (int)size) == (int)size);
}

static outcome unpack_lz4_frames(unpacker *u, span packed, uint8_t *out, size_t size)
{
    if (!u->lz4 && LZ4F_isError(LZ4F_createDecompressionContext(&u->lz4, LZ4F_VERSION)))
        return NO_MEMORY;
    LZ4F_resetDecompressionContext(u->lz4);
    size_t awaited = 0;
    while (packed.size > 0) {
        size_t taken = packed.size, given = size;
        awaited = LZ4F_decompress(u->lz4, out, &given, packed.data, &taken, NULL);
        if (LZ4F_isError(awaited) || taken + given == 0)
            return DAMAGED;
        span_skip(&packed, taken);
        out += given;
        size -= given;
    }
    return unpacked_if(awaited == 0 && size == 0);
}

static bool read_big_endian(span *s, size_t *out)
{
    const uint8_t *b = span_skip(s, 4);
    if (b)
        *out = (size_t)b[0] << 24 | (size_t)b[1] << 16 | (size_t)b[2] << 8 | b[3];
    return b != NULL;
}

/* Each run tells its unpacked size, and has blocks, each behind its packed size, to fill that. */
static bool unpack_hadoop_runs(span packed, uint8_t *out, size_t size)
{
    size_t run = 0, block = 0;
    while (read_big_endian(&packed, &run) && run <= size && run <= INT_MAX) {
        for (size -= run; run > 0;) {
            const char *data = read_big_endian(&packed, &block) ? span_skip(&packed, block) : NULL;
            int got = data && block <= INT_MAX
                          ? LZ4_decompress_safe(data, (char *)out, (int)block, (int)run)
                          : -1;
            if (got <= 0)
                return false;
            out += got;
            run -= (size_t)got;
        }
        if (size == 0)
            return true;
    }
    return false;
}

static outcome unpack_lz4_hadoop(unpacker *u, span packed, uint8_t *out, size_t size)
{
    return unpack_hadoop_runs(packed, out, size) ? UNPACKED
                                                 : unpack_lz4_block(u, packed, out, size);
}
#else
#define unpack_lz4_block NULL
#define unpack_lz4_frames NULL
#define unpack_lz4_hadoop NULL
#endif

static const struct {
    const char *name, *library;
    outcome (*unpack)(unpacker *u, span packed, uint8_t *out, size_t size);
} codecs[CODEC_COUNT] = {
    [CODEC_NONE] = {"uncompressed", "", unpack_none},
    [CODEC_SNAPPY] = {"Snappy", "libsnappy", unpack_snappy},
    [CODEC_GZIP] = {"gzip", "zlib", unpack_gzip},
    [CODEC_BROTLI] = {"Brotli", "libbrotli", unpack_brotli},
    [CODEC_ZSTD] = {"zstd", "libzstd", unpack_zstd},
    [CODEC_LZ4_BLOCK] = {"LZ4", "liblz4", unpack_lz4_block},
    [CODEC_LZ4_FRAME] = {"LZ4", "liblz4", unpack_lz4_frames},
    [CODEC_LZ4_HADOOP] = {"LZ4", "liblz4", unpack_lz4_hadoop},
};

stoker_status codec_require(codec which, stoker_error *err)
{
    if (codecs[which].unpack)
        return STOKER_OK;
    return FAIL(err, STOKER_ERROR_CONFIG,
                "the data is compressed with %s, and this build of stoker lacks %s",
                codecs[which].name, codecs[which].library);
}

bool codecs_describe(buffer *out)
{
    bool ok = buffer_printf(out, "compression: %s", codecs[CODEC_GZIP].name);
    for (codec c = CODEC_SNAPPY; c <= CODEC_LZ4_BLOCK; c++)
        if (c != CODEC_GZIP && codecs[c].unpack)
            ok = ok && buffer_printf(out, ", %s", codecs[c].name);
    return ok && buffer_printf(out, "\n");
}

stoker_status codec_unpack(unpacker *u, codec which, span packed, void *out, size_t size,
                           stoker_error *err)
{
    TRY(codec_require(which, err));
    if (packed.size == 0 && size == 0) /* some writers leave out an empty stream */
        return STOKER_OK;
    errno = 0; /* the one sign of a failed allocation in Brotli and LZ4 */
    outcome result = codecs[which].unpack(u, packed, out, size);
    if (result == NO_MEMORY || (result == DAMAGED && errno == ENOMEM))
        return FAIL_MEMORY(err);
    if (result == DAMAGED)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the %s data is damaged: it does not unpack to the %zu bytes that are stated",
                    codecs[which].name, size);
    return STOKER_OK;
}

void unpacker_free(unpacker *u)
{
    decompressor_free(u->decompressor);
#ifdef HAVE_ZSTD
    ZSTD_freeDCtx(u->zstd);
#endif
#ifdef HAVE_LZ4
    LZ4F_freeDecompressionContext(u->lz4);
#endif
    *u = (unpacker){0};
}
