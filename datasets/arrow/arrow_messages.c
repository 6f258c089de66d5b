#include "datasets/arrow/arrow_messages.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/text/text.h"
#include "datasets/arrays/array_view.h"
#include "datasets/arrow/arrow_schema.h"

/* These follow Arrow's Message.fbs and File.fbs. */
enum { MESSAGE_VERSION, MESSAGE_TYPE, MESSAGE_CONTENT, MESSAGE_BODY_SIZE };
enum { FOOTER_SCHEMA = 1, FOOTER_DICTIONARIES, FOOTER_BATCHES };
enum { BLOCK_WORDS = 3, VERSION_4 = 3 };

#define MAGIC "ARROW1"
#define CONTINUATION 0xffffffffU
enum { MAGIC_SIZE = 6, PREFIX_SIZE = 8, TRAILER_SIZE = 4 + MAGIC_SIZE };

/* What is asked for before the sizes are known. */
#define LIKELY_ENOUGH (16 * KIB)

#define FAIL_CUT(err) FAIL(err, STOKER_ERROR_DATA, "the file is truncated or damaged")

typedef struct finder {
    const data_file *file;
    const open_object *object;
    arrow_messages *out;
    bool is_midway; /* so `out` lacks the schema */
} finder;

bool arrow_recognises(span start)
{
    return memcmp(start.data, MAGIC "\0", PREFIX_SIZE) == 0 ||
           memcmp(start.data, "FEA1\0\0\0", PREFIX_SIZE) == 0 ||
           load_little_endian(start.data, 4) == CONTINUATION;
}

void arrow_expect_messages(const data_file *file)
{
    object_expect(file, 0, min_i64(file->size, LIKELY_ENOUGH));
    if (file->size > LIKELY_ENOUGH)
        object_expect(file, file->size - LIKELY_ENOUGH, LIKELY_ENOUGH);
}

static stoker_status read_at(const finder *f, int64_t offset, void *data, int64_t size,
                             stoker_error *err)
{
    if (offset < 0 || offset > f->file->size || size > f->file->size - offset)
        return FAIL_CUT(err);
    return object_read(f->object, offset, data, (size_t)size, err);
}

static stoker_status read_header(const finder *f, int64_t offset, int64_t size, arrow_message *m,
                                 stoker_error *err)
{
    buffer *headers = &f->out->headers;
    /* A footer could name the same message again and again. */
    if (size > f->file->size - (int64_t)headers->size)
        return FAIL_CUT(err);
    if (size > MAX_MESSAGE_BYTES || (int64_t)headers->size + size > MAX_ALL_MESSAGE_BYTES)
        return FAIL(err, STOKER_ERROR_DATA, "its metadata is past the limit of %s, or %s in all",
                    format_bytes(MAX_MESSAGE_BYTES).text, format_bytes(MAX_ALL_MESSAGE_BYTES).text);
    *m = (arrow_message){.start = headers->size, .size = (size_t)size, .body = offset + size};
    void *room = buffer_extend(headers, m->size);
    return room ? read_at(f, offset, room, size, err) : FAIL_MEMORY(err);
}

static stoker_status keep(const finder *f, const arrow_message *m, flat_buffer *flat,
                          stoker_error *err)
{
    int64_t version = arrow_message_version(flat);
    if (flat->is_damaged ||
        (m->type == MESSAGE_SCHEMA) != (f->out->list.size == 0 && !f->is_midway) ||
        m->type < MESSAGE_SCHEMA || m->type > MESSAGE_BATCH)
        return FAIL(err, STOKER_ERROR_DATA, "the file is damaged, or is not Arrow");
    if (version < VERSION_4)
        return FAIL(err, STOKER_ERROR_UNSUPPORTED, "Arrow before 0.8 is not supported");
    if (m->body_size < 0 || m->body_size > f->file->size - m->body)
        return FAIL_CUT(err);
    f->out->batch_count += m->type == MESSAGE_BATCH;
    return buffer_append(&f->out->list, m, sizeof *m) ? STOKER_OK : FAIL_MEMORY(err);
}

/* Moves `*offset` past the message, or past the end marker, for which it gives STOKER_END. Writers
 * before 0.15 left out the continuation. */
static stoker_status read_message(const finder *f, int64_t *offset, stoker_error *err)
{
    uint8_t prefix[PREFIX_SIZE] = {0};
    int64_t got = clamp_i64(f->file->size - max_i64(*offset, 0), 4, PREFIX_SIZE);
    TRY(read_at(f, *offset, prefix, got, err));
    int skipped = load_little_endian(prefix, 4) == CONTINUATION ? 4 : 0;
    int64_t size = (int64_t)load_little_endian(prefix + skipped, 4);
    if (got < skipped + 4)
        return FAIL_CUT(err);
    *offset += skipped + 4;
    if (size == 0)
        return STOKER_END;
    arrow_message m = {0};
    TRY(read_header(f, *offset, size, &m, err));
    flat_buffer flat = {{f->out->headers.data + m.start, m.size}};
    m.type = (message_type)flat_integer(flat_root(&flat), MESSAGE_TYPE, 1, 0);
    m.body_size = flat_integer(flat_root(&flat), MESSAGE_BODY_SIZE, 8, 0);
    TRY(keep(f, &m, &flat, err));
    *offset = m.body + m.body_size;
    return STOKER_OK;
}

static stoker_status in_batch(const finder *f, stoker_status status, stoker_error *err)
{
    if (status < 0 && f->out->list.size > 0)
        error_prefix(err, "record batch %" PRId64, f->out->batch_count);
    return status;
}

static stoker_status read_stream(const finder *f, stoker_error *err)
{
    stoker_status status = STOKER_OK;
    int64_t offset = 0;
    while (status == STOKER_OK && offset < f->file->size)
        status = read_message(f, &offset, err);
    f->out->lacks_end = status == STOKER_OK;
    if (status != STOKER_END)
        return in_batch(f, status, err);
    if (f->out->list.size == 0)
        return FAIL(err, STOKER_ERROR_DATA, "the file is damaged, or is not Arrow");
    return offset == f->file->size
               ? STOKER_OK
               : in_batch(f,
                          FAIL(err, STOKER_ERROR_DATA, "more bytes follow the stream's end marker"),
                          err);
}

stoker_status arrow_follow_messages(const data_file *file, const open_object *object,
                                    int64_t *offset, stoker_error *err)
{
    arrow_messages seen = {0};
    finder f = {file, object, &seen, .is_midway = *offset > 0};
    stoker_status status = read_message(&f, offset, err);
    arrow_messages_free(&seen);
    /* Any fault will show when the file is read. The first bytes of a file with a footer are one.
     */
    if (status == STOKER_ERROR_DATA || (status == STOKER_OK && *offset == file->size))
        return STOKER_END;
    if (status == STOKER_OK)
        object_expect(file, *offset, min_i64(file->size - *offset, LIKELY_ENOUGH));
    return status;
}

/* ---- Files ---- */

static stoker_status list_blocks(const finder *f, flat_vector blocks, buffer *offsets,
                                 stoker_error *err)
{
    for (size_t i = 0; i < blocks.count; i++) {
        int64_t offset = flat_word_at(blocks, BLOCK_WORDS * i);
        int64_t size = (int32_t)flat_word_at(blocks, BLOCK_WORDS * i + 1);
        if (offset < 0 || size <= 0 || offset > f->file->size - size || size > MAX_MESSAGE_BYTES)
            return FAIL(err, STOKER_ERROR_DATA, "the footer is damaged");
        if (f->object->store->is_remote)
            object_expect(f->file, offset, size);
        if (!buffer_append(offsets, &offset, sizeof offset))
            return FAIL_MEMORY(err);
    }
    return STOKER_OK;
}

static stoker_status read_file(const finder *f, buffer *offsets, stoker_error *err)
{
    uint8_t trailer[TRAILER_SIZE];
    int64_t end = f->file->size - TRAILER_SIZE;
    TRY(read_at(f, end, trailer, TRAILER_SIZE, err));
    if (memcmp(trailer + 4, MAGIC, MAGIC_SIZE) != 0)
        return FAIL(err, STOKER_ERROR_DATA, "the file is truncated: it has no footer");
    int64_t size = (int64_t)load_little_endian(trailer, 4);
    arrow_message footer = {0};
    TRY(read_header(f, end - size, size, &footer, err));
    footer.type = MESSAGE_SCHEMA;
    flat_buffer flat = {{f->out->headers.data, footer.size}};
    flat_vector dictionaries = flat_list(flat_root(&flat), FOOTER_DICTIONARIES, 8 * BLOCK_WORDS);
    flat_vector batches = flat_list(flat_root(&flat), FOOTER_BATCHES, 8 * BLOCK_WORDS);
    TRY(keep(f, &footer, &flat, err));
    TRY(list_blocks(f, dictionaries, offsets, err));
    TRY(list_blocks(f, batches, offsets, err));
    for (size_t i = 0; i < dictionaries.count + batches.count; i++) {
        stoker_status status = read_message(f, (int64_t *)offsets->data + i, err);
        TRY(in_batch(f, status == STOKER_END ? FAIL_CUT(err) : status, err));
    }
    return (size_t)f->out->batch_count == batches.count
               ? STOKER_OK
               : FAIL(err, STOKER_ERROR_DATA, "the footer is damaged");
}

stoker_status arrow_messages_read(const data_file *file, const open_object *object,
                                  arrow_messages *out, stoker_error *err)
{
    finder f = {file, object, out};
    uint8_t start[PREFIX_SIZE];
    TRY(read_at(&f, 0, start, PREFIX_SIZE, err));
    if (memcmp(start, "FEA1", 4) == 0)
        return FAIL(err, STOKER_ERROR_UNSUPPORTED,
                    "Feather version 1 is not supported; write the file again as version 2");
    if (!(out->has_footer = memcmp(start, MAGIC, MAGIC_SIZE) == 0)) {
        stoker_status status = read_stream(&f, err);
        return status == STOKER_ERROR_DATA && out->list.size == 0 &&
                       !arrow_recognises((span){start})
                   ? FAIL(err, STOKER_ERROR_DATA, "the file is not Arrow")
                   : status;
    }
    buffer offsets = {0};
    stoker_status status = read_file(&f, &offsets, err);
    buffer_free(&offsets);
    return status;
}

void arrow_messages_free(arrow_messages *m)
{
    buffer_free(&m->headers);
    buffer_free(&m->list);
}

flat_table arrow_message_content(const arrow_messages *m, size_t number, flat_buffer *flat)
{
    const arrow_message *message = arrow_message_at(m, number);
    *flat = (flat_buffer){{m->headers.data + message->start, message->size}};
    return flat_child(flat_root(flat),
                      number == 0 && m->has_footer ? FOOTER_SCHEMA : MESSAGE_CONTENT);
}

int64_t arrow_message_version(flat_buffer *flat)
{
    return flat_integer(flat_root(flat), MESSAGE_VERSION, 2, 0);
}

flat_table arrow_message_schema(span message, flat_buffer *flat)
{
    *flat = (flat_buffer){message};
    if (message.size < PREFIX_SIZE)
        return (flat_table){flat};
    bool continues = load_little_endian(message.data, 4) == CONTINUATION;
    flat->bytes = text_from(message, continues ? PREFIX_SIZE : 4);
    return flat_child(flat_root(flat), MESSAGE_CONTENT);
}
