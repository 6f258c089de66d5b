#include "datasets/arrow/arrow_bytes.h"

#include <stdlib.h>

#include "base/error.h"
#include "datasets/arrays/array_view.h"

/* Well below the usual vm.max_map_count. Further files are read instead. */
enum { MOST_MAPPINGS = 16384 };

#define PIECE_BYTES (16 * KIB)

enum { SIZE_PREFIX = 8, STORED_AS_IT_IS = -1 };

bool arrow_bytes_init(arrow_bytes *b, const reader_setup *setup)
{
    b->setup = *setup;
    b->trust =
        setup->worker ? mapped_file_trust(setup->worker, setup->file_count, false) : NO_TRUST;
    b->maps = calloc(setup->file_count, sizeof *b->maps);
    b->pages = page_user_new(setup->cache, setup->worker);
    return b->maps && b->pages;
}

void arrow_bytes_free(arrow_bytes *b)
{
    for (size_t i = 0; b->mapped_count > 0 && i < b->setup.file_count; i++)
        mapped_file_close(&b->maps[i]);
    free(b->maps);
    page_user_free(b->pages);
    unpacker_free(&b->unpacker);
    buffer_free(&b->packed);
}

stoker_status arrow_bytes_turn_to(arrow_bytes *b, const chunk_address *chunk, stoker_error *err)
{
    mapped_file *m = &b->maps[chunk->file_number];
    bool starts_row = chunk->slot <= b->last_slot || m->trusted_until == 0;
    b->chunk = chunk;
    b->last_slot = chunk->slot;
    if (!m->file && b->trust != NO_TRUST && b->mapped_count < MOST_MAPPINGS &&
        store_of(chunk->file->path)->map) {
        TRY(mapped_file_open(m, chunk->file, err));
        b->mapped_count++;
    }
    b->mapping = m->bytes.data;
    return b->mapping && starts_row ? mapped_file_check(m, (file_visit){clock_now(), b->trust}, err)
                                    : STOKER_OK;
}

/* ---- Pages ---- */

typedef struct page_request {
    arrow_bytes *bytes;
    arrow_buffer where;
    codec codec;
} page_request;

static stoker_status read_file(arrow_bytes *b, arrow_buffer where, void *room, stoker_error *err)
{
    const open_object *object;
    if (!room)
        return FAIL_MEMORY(err);
    TRY(open_files_find(b->setup.open_files, b->chunk->file, &object, err));
    stoker_status status = object_read(object, where.offset, room, (size_t)where.size, err);
    TRY(object_check_listed(b->chunk->file, NULL, err));
    return status;
}

static stoker_status make_piece(void *context, page_user *user, stoker_error *err)
{
    const page_request *r = context;
    return read_file(r->bytes, r->where, page_room(user, (size_t)r->where.size), err);
}

static stoker_status make_unpacked(void *context, page_user *user, stoker_error *err)
{
    const page_request *r = context;
    buffer *packed = &r->bytes->packed;
    if (r->where.size < SIZE_PREFIX || r->codec >= CODEC_COUNT)
        return FAIL_ARRAY(err);
    packed->size = 0;
    TRY(read_file(r->bytes, r->where, buffer_extend(packed, (size_t)r->where.size), err));
    span data = {packed->data + SIZE_PREFIX, packed->size - SIZE_PREFIX};
    int64_t claimed = (int64_t)load_little_endian(packed->data, SIZE_PREFIX);
    uint64_t size = claimed == STORED_AS_IT_IS ? data.size : (uint64_t)claimed;
    /* zstd's best is a run of 128 KiB in four bytes. */
    if (size > MAX_UNPACKED_BUFFER || size > data.size * 32 * KIB)
        return FAIL(err, STOKER_ERROR_DATA,
                    "a buffer claims more bytes than it can hold, or than the limit of %s",
                    format_bytes(MAX_UNPACKED_BUFFER).text);
    void *room = page_room(user, size);
    if (!room)
        return FAIL_MEMORY(err);
    return codec_unpack(&r->bytes->unpacker, claimed == STORED_AS_IT_IS ? CODEC_NONE : r->codec,
                        data, room, size, err);
}

/* Chunks share dictionaries and pieces, so these pages are the file's. No chunk has such a number.
 */
static page_key key_of(const arrow_bytes *b, int64_t offset, bool is_piece)
{
    return (page_key){INT64_MAX - 2 * (int64_t)b->chunk->file_number - is_piece, offset};
}

static stoker_status copy_pieces(arrow_bytes *b, arrow_buffer wanted, uint8_t *room,
                                 stoker_error *err)
{
    if (wanted.size >= PIECE_BYTES || !room)
        return read_file(b, wanted, room, err);
    while (wanted.size > 0) {
        int64_t into = wanted.offset % PIECE_BYTES, start = wanted.offset - into;
        int64_t size = min_i64(wanted.size, PIECE_BYTES - into);
        page_request request = {b, {start, min_i64(PIECE_BYTES, b->chunk->file->size - start)}};
        span page;
        TRY(page_get(b->pages, key_of(b, start, true), make_piece, &request, &page, err));
        room = mempcpy(room, page.data + into, (size_t)size);
        wanted = (arrow_buffer){wanted.offset + size, wanted.size - size};
    }
    return STOKER_OK;
}

static bool holds(int64_t all, int64_t start, int64_t size)
{
    return all >= 0 && start >= 0 && size >= 0 && start <= all - size;
}

stoker_status arrow_bytes_get(arrow_bytes *b, const arrow_array *a, arrow_buffer which,
                              int64_t start, int64_t size, buffer *copies, const uint8_t **out,
                              stoker_error *err)
{
    *out = (const uint8_t *)"";
    if (size == 0)
        return STOKER_OK;
    if (!holds(b->chunk->file->size, which.offset, which.size) ||
        (a->codec == CODEC_NONE && !holds(which.size, start, size)))
        return FAIL_ARRAY(err);
    if (arrow_bytes_are_mapped(b, a)) {
        *out = b->mapping + which.offset + start;
        return STOKER_OK;
    }
    if (a->codec == CODEC_NONE) {
        uint8_t *room = buffer_extend(copies, (size_t)size);
        *out = room;
        return copy_pieces(b, (arrow_buffer){which.offset + start, size}, room, err);
    }
    span page;
    TRY(page_get(b->pages, key_of(b, which.offset, false), make_unpacked,
                 &(page_request){b, which, a->codec}, &page, err));
    if (!holds((int64_t)page.size, start, size))
        return FAIL_ARRAY(err);
    if (!buffer_append(copies, page.data + start, (size_t)size))
        return FAIL_MEMORY(err);
    *out = copies->data + copies->size - size;
    return STOKER_OK;
}

/* ---- Reading ahead ---- */

/* Where rows differ in size, only the offsets tell where they lie; so this goes by their share. */
static void expect_share(const chunk_address *chunk, const arrow_array *a, arrow_buffer which,
                         int64_t first, int64_t count)
{
    if (which.size == 0 || !holds(chunk->file->size, which.offset, which.size))
        return;
    int64_t start = mul_div((uint64_t)which.size, (uint64_t)first, (uint64_t)chunk->row_count);
    int64_t size = mul_div_up((uint64_t)which.size, (uint64_t)count, (uint64_t)chunk->row_count);
    int64_t slack = a->codec == CODEC_NONE ? size / 4 + PIECE_BYTES : which.size;
    start = max_i64(start - slack, 0);
    object_expect(chunk->file, which.offset + start, min_i64(size + 2 * slack, which.size - start));
}

void arrow_expect_rows(const chunk_address *chunk, int64_t first, int64_t count)
{
    span place = chunk->place;
    for (const arrow_array *a; (a = place_take(&place));) {
        expect_share(chunk, a, a->validity, first, count);
        expect_share(chunk, a, a->first, first, count);
        expect_share(chunk, a, a->second, first, count);
        bool is_run = count > 1;
        if (a->kind != ARRAY_INDICES && a->kind != ARRAY_VIEWS)
            continue;
        /* Any row may point anywhere in what follows. */
        if (!is_run)
            return;
        first = 0;
        count = chunk->row_count;
        for (size_t i = 0; i < a->data_count; i++)
            expect_share(chunk, a, a->data[i], first, count);
    }
}
