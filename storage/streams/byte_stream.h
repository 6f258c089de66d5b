/* Reading a file or a command's output from start to end, unpacked if it is gzip or zstd. */
#ifndef STOKER_STORAGE_STREAMS_BYTE_STREAM_H
#define STOKER_STORAGE_STREAMS_BYTE_STREAM_H

#include "storage/paths/paths.h"
#include "storage/streams/command.h"
#include "storage/streams/decompressor.h"

/* A zeroed one is closed. It may be opened again, and must not be moved while it is open. Callers
 * add the name to its errors. */
typedef struct byte_stream {
    int cancel_fd;    /* for the caller to set; see command_read */
    int64_t offset;   /* of the next byte that it gives */
    int64_t consumed; /* of the file or the output */
    bool compressed;

    const data_file *file;
    open_object object; /* of that */
    command command;
    decompressor *decompressor;
    bool sniffed;
    span ahead; /* read into `block`, and not yet given */
    uint8_t block[4096];
} byte_stream;

stoker_status byte_stream_open_file(byte_stream *s, const data_file *file, stoker_error *err);
stoker_status byte_stream_open_command(byte_stream *s, char *const *words, const char *directory,
                                       stoker_error *err);

/* Each moves by `size` bytes, or by fewer only at the end. Reaching the end is an error if the
 * command failed or the file has changed. */
stoker_status byte_stream_read(byte_stream *s, void *data, size_t size, size_t *got,
                               stoker_error *err);
stoker_status byte_stream_skip(byte_stream *s, int64_t size, stoker_error *err);

void byte_stream_free(byte_stream *s);

/* For bytes that are not what was expected: the compression or archive format that they start with,
 * and what to do about it; or NULL. */
const char *foreign_format_advice(span start);

#endif
