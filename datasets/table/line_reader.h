/* The lines of a text file, as UTF-8: gzipped or not, in any encoding, with LF, CRLF or CR. */
#ifndef STOKER_DATASETS_TABLE_LINE_READER_H
#define STOKER_DATASETS_TABLE_LINE_READER_H

#include <iconv.h>
#include <inttypes.h>

#include "base/error.h"
#include "base/sizes.h"
#include "storage/streams/byte_stream.h"

#define MAX_LINE_BYTES (32 * MIB)

/* A zeroed one is closed. */
typedef struct line_reader {
    const data_file *file;
    int64_t number; /* of the line last given, from 1 */
    span line;      /* valid until the next call, like `ending` */
    span ending;

    byte_stream bytes;
    const char *encoding; /* NULL for UTF-8, which passes unchecked */
    iconv_t converter;
    buffer raw; /* not yet converted */
    buffer text;
    size_t next; /* in `text` */
    bool at_end;
    int64_t end; /* no line starts from this byte on; or 0 */
} line_reader;

/* `name` is a config's text. */
stoker_status encoding_check(const value *name, stoker_error *err);

/* Starts, or starts again. `encoding` may be NULL, and counts only if the file's first bytes do not
 * tell. The errors of both functions name the file. */
stoker_status line_reader_open(line_reader *r, const data_file *file, const char *encoding,
                               stoker_error *err);
/* Right after opening: gives only the lines that start from byte `first` to before `end`, and
 * counts them from 1. A file that is compressed or not UTF-8 lies wholly in its first part. */
stoker_status line_reader_keep_part(line_reader *r, int64_t first, int64_t end, stoker_error *err);
/* STOKER_END after the last. */
stoker_status line_reader_next(line_reader *r, stoker_error *err);
/* In place of lines: gives all the text that it has at hand, until the next call; or STOKER_END. */
stoker_status line_reader_take_all(line_reader *r, span *text, stoker_error *err);
void line_reader_free(line_reader *r);

#define FAIL_AT_LINE(r, line_number, err, ...)                                                     \
    (stoker_fail(err, STOKER_ERROR_DATA, __VA_ARGS__),                                             \
     error_prefix(err, "%s:%" PRId64, (r)->file->path, line_number), STOKER_ERROR_DATA)

#endif
