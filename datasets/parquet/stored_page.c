#include "datasets/parquet/stored_page.h"

#include <zlib.h>

#include "base/error.h"
#include "datasets/parquet/encodings.h"
#include "datasets/parquet/thrift.h"

/* The fields of PageHeader, and of the header that each type of page has within it. */
enum { TYPE = 1, UNPACKED_SIZE, STORED_SIZE, CHECKSUM, V1, DICTIONARY = 7, V2 };
enum { ENTRIES = 1, ENCODING, V1_DEFINITION_ENCODING, V1_REPETITION_ENCODING };
enum { V2_ENCODING = 4, V2_DEFINITION_SIZE, V2_REPETITION_SIZE, V2_IS_COMPRESSED };

enum { USUAL_HEADER = 1024, HEADER_GROWTH = 16 };

void page_source_free(page_source *s)
{
    unpacker_free(&s->unpacker);
    buffer_free(&s->fetched);
}

/* A change to the file comes first, since it explains any other failure. */
static stoker_status fetch_into(page_source *s, const data_file *file, byte_range range, void *out,
                                stoker_error *err)
{
    const open_object *object;
    TRY(open_files_find(s->open_files, file, &object, err));
    stoker_status status = object_read(object, range.offset, out, (size_t)range.size, err);
    if (status == STOKER_OK || status == STOKER_ERROR_IO || status == STOKER_ERROR_DATA)
        TRY(object_check_listed(file, NULL, err));
    return status;
}

stoker_status page_source_fetch(page_source *s, const data_file *file, byte_range range, span *out,
                                stoker_error *err)
{
    if (!buffer_reserve(&s->fetched, (size_t)range.size))
        return FAIL_MEMORY(err);
    *out = (span){s->fetched.data, (size_t)range.size};
    return fetch_into(s, file, range, s->fetched.data, err);
}

static page_header header_from(const thrift_struct *page, int64_t body_offset)
{
    int64_t type = thrift_number(page, TYPE, -1);
    int64_t checksum = thrift_number(page, CHECKSUM, INT64_MAX);
    thrift_struct own;
    thrift_child(page, type == PAGE_V1 ? V1 : type == PAGE_V2 ? V2 : DICTIONARY, &own);
    page_header h = {
        .type = type >= PAGE_V1 && type <= PAGE_V2 ? (page_type)type : PAGE_OTHER,
        .body = {body_offset, thrift_number(page, STORED_SIZE, -1)},
        .unpacked_size = (size_t)thrift_number(page, UNPACKED_SIZE, -1),
        .encoding = thrift_number(&own, type == PAGE_V2 ? V2_ENCODING : ENCODING, -1),
        .checksum = checksum == INT64_MAX ? -1 : (int64_t)(uint32_t)checksum,
        .repetition_encoding = thrift_number(&own, V1_REPETITION_ENCODING, -1),
        .definition_encoding = thrift_number(&own, V1_DEFINITION_ENCODING, -1),
        .is_compressed = true,
    };
    if (h.type != PAGE_OTHER)
        h.entry_count = (size_t)thrift_number(&own, ENTRIES, -1);
    if (h.type == PAGE_DICTIONARY && h.encoding == ENCODING_OLD_DICTIONARY)
        h.encoding = ENCODING_PLAIN;
    if (h.type == PAGE_V2) {
        h.repetition_size = (size_t)thrift_number(&own, V2_REPETITION_SIZE, -1);
        h.definition_size = (size_t)thrift_number(&own, V2_DEFINITION_SIZE, -1);
        h.is_compressed = thrift_number(&own, V2_IS_COMPRESSED, 1);
    }
    return h;
}

static stoker_status check_header(const page_header *h, byte_range within, stoker_error *err)
{
    size_t smaller = (size_t)min_i64(h->body.size, (int64_t)h->unpacked_size);
    if (!range_lies_in(h->body, within))
        return FAIL(err, STOKER_ERROR_DATA, "its header is damaged: it runs past the column's end");
    if (h->unpacked_size > INT32_MAX || h->entry_count > INT32_MAX ||
        h->repetition_size > smaller || h->definition_size > smaller - h->repetition_size)
        return FAIL(err, STOKER_ERROR_DATA, "its header is damaged: its sizes are impossible");
    if (h->unpacked_size > MAX_PAGE_BYTES || h->body.size > MAX_PAGE_BYTES ||
        h->entry_count > MAX_PAGE_ENTRIES)
        return FAIL(err, STOKER_ERROR_DATA, "it is past the limit of %s or %d values for a page",
                    format_bytes(MAX_PAGE_BYTES).text, MAX_PAGE_ENTRIES);
    return STOKER_OK;
}

stoker_status page_header_read(page_source *s, const data_file *file, byte_range within,
                               page_header *out, stoker_error *err)
{
    /* Nothing tells how long a header is, and its statistics may hold whole values. */
    int64_t most = min_i64(within.size, MAX_PAGE_HEADER_BYTES);
    for (int64_t tried = 0; tried < most;) {
        tried = min_i64(max_i64(USUAL_HEADER, tried * HEADER_GROWTH), most);
        span rest;
        thrift_struct page;
        TRY(page_source_fetch(s, file, (byte_range){within.offset, tried}, &rest, err));
        if (thrift_read(&rest, &page)) {
            *out = header_from(&page, within.offset + tried - (int64_t)rest.size);
            return check_header(out, within, err);
        }
    }
    return FAIL(err, STOKER_ERROR_DATA, "its header is damaged: it cannot be parsed");
}

static stoker_status check_sum(const page_header *h, const uint8_t *body, stoker_error *err)
{
    if (h->checksum < 0 || h->checksum == (int64_t)crc32_z(0, body, (size_t)h->body.size))
        return STOKER_OK;
    return FAIL(err, STOKER_ERROR_DATA, "it is damaged: its checksum does not match");
}

stoker_status page_body_read(page_source *s, const data_file *file, const page_header *h,
                             codec which, uint8_t *out, stoker_error *err)
{
    if (which == CODEC_NONE || !h->is_compressed) {
        if ((size_t)h->body.size != h->unpacked_size)
            return FAIL(err, STOKER_ERROR_DATA, "its header is damaged: its two sizes differ");
        TRY(fetch_into(s, file, h->body, out, err));
        return check_sum(h, out, err);
    }
    span body;
    size_t levels = h->repetition_size + h->definition_size;
    TRY(page_source_fetch(s, file, h->body, &body, err));
    TRY(check_sum(h, body.data, err));
    span_read(&body, out, levels);
    return codec_unpack(&s->unpacker, which, body, out + levels, h->unpacked_size - levels, err);
}

stoker_status page_blame(stoker_status status, int64_t offset, stoker_error *err)
{
    if (status == STOKER_ERROR_DATA)
        error_prefix(err, "the page at byte %lld", (long long)offset);
    return status;
}
