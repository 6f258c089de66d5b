/* The content of an array file or of a zip member, compressed or not, read header first. Nothing
 * is decompressed before it is asked for, and decompressing can be interrupted. */
#ifndef STOKER_DATASETS_ARRAYS_ARRAY_INPUT_H
#define STOKER_DATASETS_ARRAYS_ARRAY_INPUT_H

#include "base/log.h"
#include "storage/mapped_file.h"
#include "storage/streams/decompressor.h"

/* Owns what had to be decompressed. Zero it, and set `limit`. */
typedef struct array_memory {
    int64_t limit;
    int64_t used;
    buffer blocks; /* of pointers */
} array_memory;

void array_memory_free(array_memory *memory);

/* Set the first two, and free it in any case. Callers add the file's name to its errors. */
typedef struct array_input {
    const mapped_file *file; /* NULL if `stored` is in memory */
    span stored;
    buffer head;

    decompressor *inflater; /* NULL if `stored` is the content itself */
    array_memory *memory;
    progress *progress;
    uint64_t inflated;
    uint32_t crc; /* of a zip member's bytes so far */
    bool is_member;
} array_input;

/* Starts again, to read what the stored bytes decompress to. `in` must not move afterwards. */
stoker_status array_input_inflate(array_input *in, compression wrapping, array_memory *memory,
                                  progress *p, stoker_error *err);
void array_input_free(array_input *in);

/* The first `size` bytes, or fewer if that is all. They last until the next call. */
stoker_status array_input_head(array_input *in, size_t size, span *out, stoker_error *err);

/* Once, after the head: `size` bytes from `offset` on, or fewer if that is all. They lie in the
 * file's mapping or in `memory`. `*surplus` counts the bytes after them; but decompressing stops
 * once that is past MAX_SURPLUS, and then has not reached the checksum. */
enum { MAX_SURPLUS = 1 << 20 };
stoker_status array_input_body(array_input *in, size_t offset, size_t size, span *out,
                               size_t *surplus, stoker_error *err);

/* In its place, for a format whose head tells no size. */
stoker_status array_input_whole(array_input *in, span *out, stoker_error *err);

#endif
