#include "storage/streams/byte_stream.h"

#include "base/error.h"
#include "base/sizes.h"
#include "base/text/text.h"

static void close_input(byte_stream *s)
{
    object_close(&s->object);
    s->file = NULL;
    command_close(&s->command);
}

static void reset(byte_stream *s)
{
    close_input(s);
    s->offset = s->consumed = 0;
    s->compressed = s->sniffed = false;
    s->ahead = (span){s->block, 0};
}

stoker_status byte_stream_open_file(byte_stream *s, const data_file *file, stoker_error *err)
{
    reset(s);
    TRY(object_open_listed(file, &s->object, err));
    object_will_stream(&s->object, file->size);
    s->file = file;
    return STOKER_OK;
}

stoker_status byte_stream_open_command(byte_stream *s, char *const *words, const char *directory,
                                       stoker_error *err)
{
    reset(s);
    return command_start(&s->command, words, directory, err);
}

static stoker_status read_file(byte_stream *s, void *data, size_t size, size_t *got,
                               stoker_error *err)
{
    TRY(object_read_some(&s->object, s->consumed, data, size, got, err));
    /* Bytes of a file that is being rewritten must not pass. */
    return object_check_listed(s->file, *got == 0 ? NULL : &s->object, err);
}

static stoker_status read_raw(void *stream, void *data, size_t size, size_t *got, stoker_error *err)
{
    byte_stream *s = stream;
    TRY(s->file ? read_file(s, data, size, got, err)
                : command_read(&s->command, data, size, s->cancel_fd, got, err));
    s->consumed += (int64_t)*got;
    return STOKER_OK;
}

static stoker_status sniff(byte_stream *s, stoker_error *err)
{
    for (size_t got = 1; got > 0 && s->ahead.size < COMPRESSION_MAGIC_SIZE; s->ahead.size += got)
        TRY(read_raw(s, s->block + s->ahead.size, sizeof s->block - s->ahead.size, &got, err));
    s->sniffed = true;
    if (!is_compressed(s->ahead))
        return STOKER_OK;
    if (!s->decompressor)
        TRY(decompressor_new(&s->decompressor, GZIP_OR_ZSTD, err));
    s->compressed = true;
    decompressor_start(s->decompressor, s->ahead, read_raw, s);
    return STOKER_OK;
}

static stoker_status read_plain(byte_stream *s, uint8_t *data, size_t size, size_t *got,
                                stoker_error *err)
{
    for (size_t count = 1; count > 0 && *got < size; *got += count) {
        size_t wanted = size - *got;
        if (s->ahead.size == 0 && wanted >= sizeof s->block) {
            TRY(read_raw(s, data + *got, wanted, &count, err));
            continue;
        }
        if (s->ahead.size == 0) {
            TRY(read_raw(s, s->block, sizeof s->block, &count, err));
            s->ahead = (span){s->block, count};
        }
        count = wanted < s->ahead.size ? wanted : s->ahead.size;
        span_read(&s->ahead, data + *got, count);
    }
    return STOKER_OK;
}

stoker_status byte_stream_read(byte_stream *s, void *data, size_t size, size_t *got,
                               stoker_error *err)
{
    *got = 0;
    if (!s->sniffed)
        TRY(sniff(s, err));
    stoker_status status = s->compressed ? decompress(s->decompressor, data, size, got, err)
                                         : read_plain(s, data, size, got, err);
    s->offset += (int64_t)*got;
    return status;
}

stoker_status byte_stream_skip(byte_stream *s, int64_t size, stoker_error *err)
{
    if (!s->sniffed)
        TRY(sniff(s, err));
    if (s->file && !s->compressed && size > (int64_t)s->ahead.size) {
        s->offset = s->consumed = s->offset + min_i64(size, s->file->size - s->offset);
        s->ahead.size = 0;
        return STOKER_OK;
    }
    uint8_t unused[32 << 10];
    for (size_t got = 1; got > 0 && size > 0; size -= (int64_t)got)
        TRY(byte_stream_read(s, unused, (size_t)min_i64(size, sizeof unused), &got, err));
    return STOKER_OK;
}

void byte_stream_free(byte_stream *s)
{
    close_input(s);
    decompressor_free(s->decompressor);
    s->decompressor = NULL;
}

const char *foreign_format_advice(span start)
{
    static const struct {
        const char *magic, *advice;
    } formats[] = {
        {"\xfd\x37zXZ", "compressed with xz; unpack it with `xz -dc`"},
        {"BZh", "compressed with bzip2; unpack it with `bzip2 -dc`"},
        {"PK\3\4", "a zip file or a spreadsheet; unpack or export it"},
        {"PAR1", "a Parquet file; export it"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        span magic = text_of(formats[i].magic);
        if (start.size >= magic.size && text_equals((span){start.data, magic.size}, magic))
            return formats[i].advice;
    }
    return NULL;
}
