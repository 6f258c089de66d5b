#include "datasets/arrays/zip.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "datasets/arrays/array_view.h"

enum { ZIP64_EXTRA = 1, MAX_COMMENT = 0xffff, MAX_RECORD = 56 };

/* Each kind of record has a signature and a fixed part. */
typedef struct record {
    const char *signature;
    size_t size;
} record;

static const record local_header = {"PK\3\4", 30}, directory_entry = {"PK\1\2", 46},
                    directory_end = {"PK\5\6", 22}, zip64_end = {"PK\6\6", 56},
                    zip64_locator = {"PK\6\7", 20};

static const uint8_t *record_at(span file, uint64_t offset, record kind)
{
    const uint8_t *data = span_skip(&file, offset) ? span_skip(&file, kind.size) : NULL;
    return data && memcmp(data, kind.signature, 4) == 0 ? data : NULL;
}

static bool take_span(span *from, uint64_t size, span *out)
{
    *out = (span){span_skip(from, size), size};
    return out->data != NULL;
}

static stoker_status fail_damaged(stoker_error *err)
{
    return FAIL(err, STOKER_ERROR_DATA, "the zip directory is damaged");
}

bool zip_has_magic(span file)
{
    return record_at(file, 0, local_header) || record_at(file, 0, directory_end);
}

/* Copies a record's fixed part out of `within`, a part of the archive. */
static stoker_status copy_record(const zip_reader *zip, span within, uint64_t offset, record kind,
                                 uint8_t out[MAX_RECORD], stoker_error *err)
{
    span part;
    if (!span_skip(&within, offset) || !take_span(&within, kind.size, &part))
        return fail_damaged(err);
    TRY(mapped_file_copy(zip->file, part, out, err));
    return memcmp(out, kind.signature, 4) == 0 ? STOKER_OK : fail_damaged(err);
}

static stoker_status copy_part(zip_reader *zip, span part, span *copy, stoker_error *err)
{
    if (!buffer_reserve(&zip->copy, part.size))
        return FAIL_MEMORY(err);
    *copy = (span){zip->copy.data, part.size};
    return mapped_file_copy(zip->file, part, zip->copy.data, err);
}

/* Only a comment may follow it. */
static const uint8_t *find_directory_end(span tail)
{
    for (size_t comment = 0; comment <= MAX_COMMENT; comment++) {
        const uint8_t *end =
            record_at(tail, tail.size - directory_end.size - comment, directory_end);
        if (end && load_little_endian(end + 20, 2) == comment)
            return end;
    }
    return NULL;
}

/* With room for the records at the end, and a comment of that size. */
static stoker_status copy_tail(zip_reader *zip, size_t comment, span *tail, stoker_error *err)
{
    span rest = zip->archive;
    size_t size = zip64_locator.size + directory_end.size + comment;
    span_skip(&rest, rest.size > size ? rest.size - size : 0);
    return copy_part(zip, rest, tail, err);
}

stoker_status zip_open(const mapped_file *file, span archive, zip_reader *out, stoker_error *err)
{
    *out = (zip_reader){file, archive};
    span tail;
    TRY(copy_tail(out, 0, &tail, err));
    if (!record_at(tail, zip64_locator.size, directory_end))
        TRY(copy_tail(out, MAX_COMMENT, &tail, err));
    const uint8_t *end = find_directory_end(tail);
    if (!end)
        return FAIL(err, STOKER_ERROR_DATA, "truncated: the zip directory at its end is missing");
    uint64_t size = load_little_endian(end + 12, 4), offset = load_little_endian(end + 16, 4);
    const uint8_t *locator =
        record_at(tail, (size_t)(end - tail.data) - zip64_locator.size, zip64_locator);
    if (locator) {
        uint8_t wide[MAX_RECORD];
        TRY(copy_record(out, archive, load_little_endian(locator + 8, 8), zip64_end, wide, err));
        size = load_little_endian(wide + 40, 8);
        offset = load_little_endian(wide + 48, 8);
    }
    if (!span_skip(&archive, offset) || !take_span(&archive, size, &out->directory))
        return fail_damaged(err);
    return STOKER_OK;
}

void zip_close(zip_reader *zip)
{
    buffer_free(&zip->copy);
}

static span find_zip64_extra(span extras)
{
    span body;
    for (const uint8_t *head; (head = span_skip(&extras, 4));) {
        if (!take_span(&extras, load_little_endian(head + 2, 2), &body))
            break;
        if (load_little_endian(head, 2) == ZIP64_EXTRA)
            return body;
    }
    return (span){0};
}

/* A number that does not fit its 32 bits is the next one in the zip64 extra field. */
static uint64_t wide_number(const uint8_t *narrow, span *zip64)
{
    uint64_t number = load_little_endian(narrow, 4);
    const uint8_t *wide = number == UINT32_MAX ? span_skip(zip64, 8) : NULL;
    return wide ? load_little_endian(wide, 8) : number;
}

static stoker_status find_content(const zip_reader *zip, uint64_t offset, uint64_t size, span *out,
                                  stoker_error *err)
{
    uint8_t header[MAX_RECORD];
    span rest = zip->archive;
    TRY(copy_record(zip, rest, offset, local_header, header, err));
    offset +=
        local_header.size + load_little_endian(header + 26, 2) + load_little_endian(header + 28, 2);
    return span_skip(&rest, offset) && take_span(&rest, size, out) ? STOKER_OK : fail_damaged(err);
}

stoker_status zip_next(zip_reader *zip, zip_member *out, stoker_error *err)
{
    span *rest = &zip->directory, texts, extras;
    if (rest->size == 0)
        return STOKER_END;
    uint8_t entry[MAX_RECORD];
    TRY(copy_record(zip, *rest, 0, directory_entry, entry, err));
    size_t name_size = load_little_endian(entry + 28, 2);
    if (!span_skip(rest, directory_entry.size) ||
        !take_span(rest, name_size + load_little_endian(entry + 30, 2), &texts) ||
        !span_skip(rest, load_little_endian(entry + 32, 2)))
        return fail_damaged(err);
    TRY(copy_part(zip, texts, &extras, err));
    take_span(&extras, name_size, &out->name);
    span zip64 = find_zip64_extra(extras);
    out->encrypted = entry[8] & 1;
    out->method = (unsigned)load_little_endian(entry + 10, 2);
    out->crc = (uint32_t)load_little_endian(entry + 16, 4);
    out->size = wide_number(entry + 24, &zip64);
    uint64_t stored_size = wide_number(entry + 20, &zip64);
    return find_content(zip, wide_number(entry + 42, &zip64), stored_size, &out->stored, err);
}

stoker_status zip_check_method(const zip_member *member, stoker_error *err)
{
    if (member->encrypted)
        return FAIL(err, STOKER_ERROR_DATA, "is encrypted");
    if (member->method != ZIP_DEFLATED && member->method != ZIP_STORED)
        return FAIL(err, STOKER_ERROR_DATA,
                    "is compressed by zip method %u; only stored and deflated members are read",
                    member->method);
    return STOKER_OK;
}

stoker_status zip_check_content(const zip_member *member, uint64_t size, uint32_t crc,
                                stoker_error *err)
{
    if (size != member->size)
        return FAIL(err, STOKER_ERROR_DATA, "does not decompress to the %" PRIu64 " bytes declared",
                    member->size);
    if (crc != member->crc)
        return FAIL(err, STOKER_ERROR_DATA, "the compressed data is damaged (wrong CRC)");
    return STOKER_OK;
}
