/* Unpacking a whole buffer whose unpacked size is known, such as a page of a Parquet file. */
#ifndef STOKER_STORAGE_STREAMS_CODEC_H
#define STOKER_STORAGE_STREAMS_CODEC_H

#include "base/buffer.h"

typedef enum codec {
    CODEC_NONE,
    CODEC_SNAPPY,
    CODEC_GZIP,
    CODEC_BROTLI,
    CODEC_ZSTD,
    CODEC_LZ4_BLOCK,
    CODEC_LZ4_FRAME,
    CODEC_LZ4_HADOOP, /* blocks behind their sizes; or one bare block, as old writers meant it */
    CODEC_COUNT
} codec;

/* What the libraries keep between calls. A zeroed one is ready. For one thread. */
typedef struct unpacker {
    struct decompressor *decompressor;
    struct ZSTD_DCtx_s *zstd;
    struct LZ4F_dctx_s *lz4;
} unpacker;

void unpacker_free(unpacker *u);

/* STOKER_ERROR_CONFIG, naming the library, if this build lacks it. */
stoker_status codec_require(codec which, stoker_error *err);

/* Appends a line that names those of this build; false when memory runs out. */
bool codecs_describe(buffer *out);

/* Fills exactly `size` bytes. Data that gives more or fewer is STOKER_ERROR_DATA, like any other
 * damage. Callers add the file's name. */
stoker_status codec_unpack(unpacker *u, codec which, span packed, void *out, size_t size,
                           stoker_error *err);

#endif
