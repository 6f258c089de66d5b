#include "datasets/tfrecord/frames.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/sizes.h"
#include "datasets/arrays/array_view.h"
#include "datasets/records/file_names.h"
#include "datasets/tfrecord/crc32c.h"

enum { LENGTH_SIZE = 8, CHECKSUM_SIZE = 4, FIRST_READ = 1 << 20 };
#define MAX_FRAME_BYTES GIB

bool is_frame_header(span start)
{
    return start.size >= FRAME_HEADER_SIZE &&
           masked_crc32c((span){start.data, LENGTH_SIZE}) ==
               load_little_endian(start.data + LENGTH_SIZE, CHECKSUM_SIZE);
}

static stoker_status fail_truncated(const frame_reader *r, stoker_error *err)
{
    return FAIL(err, STOKER_ERROR_DATA, "truncated within the record at byte %" PRId64, r->start);
}

static stoker_status fail_header(const frame_reader *r, span header, stoker_error *err)
{
    if (r->start > 0)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the length of the record at byte %" PRId64 " does not match its checksum",
                    r->start);
    bool is_zlib = header.data[0] == 0x78 && (0x7800 + header.data[1]) % 31 == 0;
    return FAIL(err, STOKER_ERROR_DATA, "not a TFRecord file%s",
                is_zlib ? ", or one compressed with ZLIB; write it with GZIP or uncompressed" : "");
}

/* Memory grows with what arrives, and not with what the header claims. */
static stoker_status read_content(frame_reader *r, size_t size, stoker_error *err)
{
    for (r->memory.size = 0; r->memory.size < size;) {
        size_t got, asked = (size_t)min_i64((int64_t)(size - r->memory.size),
                                            max_i64((int64_t)r->memory.size, FIRST_READ));
        void *room = buffer_extend(&r->memory, asked);
        if (!room)
            return FAIL_MEMORY(err);
        TRY(byte_stream_read(&r->bytes, room, asked, &got, err));
        if (got < asked)
            return fail_truncated(r, err);
    }
    return STOKER_OK;
}

stoker_status frame_next(frame_reader *r, stoker_error *err)
{
    uint8_t room[FRAME_HEADER_SIZE];
    span header = {room};
    r->start = r->bytes.offset;
    TRY(byte_stream_read(&r->bytes, room, sizeof room, &header.size, err));
    if (header.size < sizeof room)
        return header.size == 0 ? STOKER_END : fail_truncated(r, err);
    if (!is_frame_header(header))
        return fail_header(r, header, err);
    uint64_t size = load_little_endian(room, LENGTH_SIZE);
    if (size > (uint64_t)MAX_FRAME_BYTES)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the record at byte %" PRId64 " is past the limit of %s", r->start,
                    format_bytes(MAX_FRAME_BYTES).text);
    TRY(read_content(r, size + CHECKSUM_SIZE, err));
    r->content = (span){r->memory.data, size};
    r->is_intact =
        masked_crc32c(r->content) == load_little_endian(r->memory.data + size, CHECKSUM_SIZE);
    return STOKER_OK;
}

void frame_reader_free(frame_reader *r)
{
    byte_stream_free(&r->bytes);
    buffer_free(&r->memory);
}

stoker_status is_tfrecord_file(const data_file *file, bool *yes, stoker_error *err)
{
    span extension = file_extension(name_without_compression(text_of(file->path)));
    if ((*yes = text_starts_with(extension, "tfrec")) ||
        text_is_among(extension, "csv tsv txt json jsonl ndjson"))
        return STOKER_OK;
    uint8_t room[FRAME_HEADER_SIZE];
    span start = {room};
    byte_stream bytes = {.cancel_fd = -1};
    stoker_status status = byte_stream_open_file(&bytes, file, err);
    if (status == STOKER_OK)
        status = error_name(byte_stream_read(&bytes, room, sizeof room, &start.size, err),
                            file->path, err);
    byte_stream_free(&bytes);
    *yes = is_frame_header(start);
    return status;
}
