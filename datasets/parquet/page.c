#include "datasets/parquet/page.h"

#include "base/error.h"
#include "base/system/cold_copy.h"

enum { PART_ALIGNMENT = 8, WARM_SCRATCH = 8 << 20, KEPT_SCRATCH = 16 << 20 };
/* The most that an entry adds to a page besides its value: a mark, an extent and two levels. */
enum { ENTRY_OVERHEAD = sizeof(row_mark) + sizeof(extent) + 2 };

bool page_reader_init(page_reader *r, const reader_setup *setup)
{
    *r = (page_reader){.source.open_files = setup->open_files,
                       .data_user = page_user_new(setup->cache, setup->worker),
                       .dictionary_user = page_user_new(setup->cache, setup->worker)};
    return r->data_user && r->dictionary_user;
}

static void scratch_free(struct page_scratch *s)
{
    buffer_free(&s->body);
    page_levels_free(&s->levels);
    value_scratch_free(&s->values);
}

void page_reader_free(page_reader *r)
{
    page_source_free(&r->source);
    page_user_free(r->data_user);
    page_user_free(r->dictionary_user);
    scratch_free(&r->data);
    scratch_free(&r->dictionary);
}

typedef struct making {
    page_reader *reader;
    const page_chunk *chunk;
    byte_range range;
    bool is_dictionary;
    struct page_scratch *scratch;
    page_header header;
    page *page; /* once it has room */
    size_t used;
} making;

static stoker_status take_room(making *m, page_user *user, size_t bytes, stoker_error *err)
{
    enum { PADDING = 5 * PART_ALIGNMENT };
    m->page = page_room(user, sizeof(page) + bytes + PADDING);
    m->used = sizeof(page);
    return m->page ? STOKER_OK : FAIL_MEMORY(err);
}

/* Gives where it starts. With no `data` it is left to be filled. */
static size_t add_part(making *m, const void *data, size_t size)
{
    size_t start = round_up(m->used, PART_ALIGNMENT);
    if (data)
        cold_copy((uint8_t *)m->page + start, data, size);
    m->used = start + size;
    return start;
}

static size_t add_unless_empty(making *m, const buffer *b)
{
    return b->size > 0 ? add_part(m, b->data, b->size) : 0;
}

/* Long texts can stay where they are unpacked, so they may go straight into the cache, before it is
 * known how much else the page needs. But a codec reads what it has just written, and is slow in
 * memory that the processor has not seen lately, so small pages gain by a copy. */
static bool stays_in_place(const making *m)
{
    const page_header *h = &m->header;
    if (m->chunk->place->codec != CODEC_NONE && h->is_compressed &&
        h->unpacked_size <= WARM_SCRATCH)
        return false;
    return m->chunk->address->leaf->type != NODE_NUMBER &&
           m->chunk->place->type.physical >= PHYSICAL_BYTES &&
           (h->encoding == ENCODING_PLAIN || h->encoding == ENCODING_DELTA_LENGTHS) &&
           h->entry_count * ENTRY_OVERHEAD <= h->unpacked_size / 4;
}

static stoker_status unpack(making *m, page_user *user, span *body, stoker_error *err)
{
    page_source *source = &m->reader->source;
    const data_file *file = m->chunk->address->file;
    page_header *h = &m->header;
    TRY(page_header_read(source, file, m->range, h, err));
    if (h->type == PAGE_OTHER || (h->type == PAGE_DICTIONARY) != m->is_dictionary ||
        (m->is_dictionary && h->encoding != ENCODING_PLAIN))
        return FAIL(err, STOKER_ERROR_DATA, "it is not the kind of page that belongs there");
    if (!m->is_dictionary && (int64_t)h->entry_count > m->chunk->place->entry_count)
        return FAIL(err, STOKER_ERROR_DATA, "it has more values than its column");
    uint8_t *out;
    if (stays_in_place(m)) {
        TRY(take_room(m, user, h->unpacked_size + (h->entry_count + 1) * ENTRY_OVERHEAD, err));
        out = (uint8_t *)m->page + add_part(m, NULL, h->unpacked_size);
    } else {
        TRY(scratch_resize(&m->scratch->body, h->unpacked_size, 1, err));
        out = m->scratch->body.data;
    }
    *body = (span){out, h->unpacked_size};
    return page_body_read(source, file, h, (codec)m->chunk->place->codec, out, err);
}

static inline void gather(uint8_t *out, const uint8_t *from, const uint32_t *indices, size_t count,
                          size_t width)
{
    for (size_t i = 0; i < count; i++)
        memcpy(out + i * width, from + indices[i] * width, width);
}

/* Checks the indices, and puts numbers in their place. */
static stoker_status look_up(making *m, value_run *values, stoker_error *err)
{
    const page *dictionary;
    TRY(page_of_dictionary(m->reader, m->chunk, &dictionary, err));
    const uint32_t *indices = (const uint32_t *)values->bytes.data;
    uint32_t highest = 0;
    for (size_t i = 0; i < values->count; i++)
        highest = indices[i] > highest ? indices[i] : highest;
    if (highest >= dictionary->value_count)
        return FAIL(err, STOKER_ERROR_DATA, "it refers to entry %u of a dictionary of %u", highest,
                    dictionary->value_count);
    if (m->chunk->address->leaf->type != NODE_NUMBER)
        return STOKER_OK;
    buffer *out = &m->scratch->values.converted;
    const uint8_t *from = page_part(dictionary, dictionary->values);
    values->width = dictionary->width;
    TRY(scratch_resize(out, values->count, values->width, err));
    if (values->width == 4) /* a constant width makes each copy one move */
        gather(out->data, from, indices, values->count, 4);
    else if (values->width == 8)
        gather(out->data, from, indices, values->count, 8);
    else
        gather(out->data, from, indices, values->count, values->width);
    values->bytes = (span){out->data, out->size};
    return STOKER_OK;
}

static stoker_status decode(making *m, page_user *user, stoker_error *err)
{
    const schema_node *leaf = m->chunk->address->leaf;
    page_levels *levels = &m->scratch->levels;
    span body;
    value_run values;
    TRY(unpack(m, user, &body, err));
    TRY(page_levels_read(&body, &m->header, leaf, levels, err));
    TRY(values_decode(body, m->header.encoding, m->chunk->place->type, levels->value_count,
                      &m->scratch->values, &values, err));
    bool has_indices = values.count > 0 && encoding_uses_dictionary(m->header.encoding);
    if (has_indices)
        TRY(look_up(m, &values, err));

    page p = {(uint32_t)levels->row_count, (uint32_t)values.count, (uint32_t)values.width,
              has_indices && leaf->type != NODE_NUMBER};
    size_t extent_bytes = values.width == 0 ? values.count * sizeof(extent) : 0;
    if (m->page) {
        p.values = (size_t)(values.bytes.data - (uint8_t *)m->page);
    } else {
        size_t level_bytes = levels->repetitions.size + levels->definitions.size;
        TRY(take_room(m, user, values.bytes.size + extent_bytes + level_bytes + levels->marks.size,
                      err));
        p.values = add_part(m, values.bytes.data, values.bytes.size);
    }
    p.extents = add_part(m, values.extents, extent_bytes);
    p.repetitions = add_unless_empty(m, &levels->repetitions);
    p.definitions = add_unless_empty(m, &levels->definitions);
    p.marks = add_unless_empty(m, &levels->marks);
    *m->page = p;
    return STOKER_OK;
}

static stoker_status make_page(void *context, page_user *user, stoker_error *err)
{
    making *m = context;
    stoker_status status = page_blame(decode(m, user, err), m->range.offset, err);
    /* Otherwise every worker would keep room for the largest page that it has met. */
    if (m->used > KEPT_SCRATCH || m->header.unpacked_size > KEPT_SCRATCH) {
        scratch_free(m->scratch);
        buffer_free(&m->reader->source.fetched);
    }
    return status;
}

static stoker_status get(making *m, page_user *user, const page **out, stoker_error *err)
{
    span bytes;
    page_key key = {m->chunk->address->number, m->is_dictionary ? -1 : m->range.offset};
    TRY(page_get(user, key, make_page, m, &bytes, err));
    *out = (const page *)bytes.data;
    return STOKER_OK;
}

stoker_status page_of_data(page_reader *r, const page_chunk *chunk, byte_range range,
                           const page **out, stoker_error *err)
{
    return get(&(making){r, chunk, range, false, &r->data}, r->data_user, out, err);
}

stoker_status page_of_dictionary(page_reader *r, const page_chunk *chunk, const page **out,
                                 stoker_error *err)
{
    if (chunk->dictionary.size == 0)
        return FAIL(err, STOKER_ERROR_DATA, "it needs a dictionary, and the column has none");
    return get(&(making){r, chunk, chunk->dictionary, true, &r->dictionary}, r->dictionary_user,
               out, err);
}
