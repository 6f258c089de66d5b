/* Decompressing gzip or zstd as a stream; the first bytes tell which.
 *
 * Several members or frames read as one, and zeros after the last are ignored. Truncation, a wrong
 * checksum and any other trailing bytes are STOKER_ERROR_DATA. Callers add the file's name. */
#ifndef STOKER_STORAGE_STREAMS_DECOMPRESSOR_H
#define STOKER_STORAGE_STREAMS_DECOMPRESSOR_H

#include "base/buffer.h"

/* These need no more than COMPRESSION_MAGIC_SIZE bytes. */
enum { COMPRESSION_MAGIC_SIZE = 4 };
bool gzip_has_magic(span start);
bool is_compressed(span start);

/* Without a last ".gz", ".zst" or ".zstd". */
span name_without_compression(span name);

/* Can be started any number of times, and keeps its memory. */
typedef struct decompressor decompressor;

/* A zip file's members are bare. */
typedef enum compression { GZIP_OR_ZSTD, BARE_DEFLATE } compression;

stoker_status decompressor_new(decompressor **out, compression wrapping, stoker_error *err);
void decompressor_free(decompressor *r); /* NULL is fine */

/* Gives 1 to `size` bytes, or 0 at the end. Its errors pass through the reader unchanged. */
typedef stoker_status (*decompressor_input)(void *user, void *data, size_t size, size_t *got,
                                            stoker_error *err);

/* Starts on the bytes of `head`, and goes on with what `read` gives unless that is NULL. So `head`
 * is all the input, or what was read to tell the format, or empty; it must stay valid. */
void decompressor_start(decompressor *r, span head, decompressor_input read, void *user);

/* Gives `size` bytes, or fewer only at the end. After a failure `*got` counts what came before. */
stoker_status decompress(decompressor *r, void *data, size_t size, size_t *got, stoker_error *err);

/* Appends all that is left, and a terminator after `size`. More than `limit` bytes is an error. */
stoker_status decompress_to_end(decompressor *r, size_t limit, buffer *out, stoker_error *err);

#endif
