#include "datasets/parquet/page_list.h"

#include "base/error.h"
#include "datasets/parquet/thrift.h"

#define WALK_AHEAD (32 * MIB)

typedef struct listing {
    page_reader *reader;
    chunk_place place;
    page_chunk chunk;
    buffer *out;
    size_t count;
    stoker_error *err;
} listing;

static stoker_status add_page(listing *l, listed_page p)
{
    if (l->count++ > MAX_CHUNK_PAGES)
        return FAIL(l->err, STOKER_ERROR_DATA, "it is past the limit of %d pages in a row group",
                    MAX_CHUNK_PAGES);
    return buffer_append(l->out, &p, sizeof p) ? STOKER_OK : FAIL_MEMORY(l->err);
}

/* What is left of `whole` after `part`. */
static byte_range range_after(byte_range whole, byte_range part)
{
    int64_t end = part.offset + part.size;
    return (byte_range){end, whole.offset + whole.size - end};
}

/* ---- From the page index ---- */

static stoker_status list_from_index(listing *l)
{
    enum { LOCATIONS = 1 };
    enum { OFFSET = 1, SIZE, FIRST_ROW };
    span bytes;
    thrift_struct index, location;
    TRY(page_source_fetch(&l->reader->source, l->chunk.address->file, l->place.page_index, &bytes,
                          l->err));
    bool is_sound = thrift_read(&bytes, &index);
    thrift_list locations = thrift_items(&index, LOCATIONS);
    byte_range rest = l->place.pages;
    for (int64_t last_row = 0; is_sound && thrift_next(&locations, &location);) {
        listed_page p = {{thrift_number(&location, OFFSET, -1), thrift_number(&location, SIZE, -1)},
                         thrift_number(&location, FIRST_ROW, -1)};
        is_sound = range_lies_in(p.range, rest) && p.first_row >= last_row &&
                   p.first_row <= (l->count == 0 ? 0 : l->chunk.address->row_count);
        if (!is_sound)
            break;
        if (l->count == 0)
            l->chunk.dictionary = (byte_range){rest.offset, p.range.offset - rest.offset};
        TRY(add_page(l, p));
        rest = range_after(rest, p.range);
        last_row = p.first_row;
    }
    if (!is_sound || l->count == 0)
        return FAIL(l->err, STOKER_ERROR_DATA, "its page index is damaged");
    return STOKER_OK;
}

/* ---- From the pages ---- */

/* The header of version 2 has a count of rows, but writers have filled it wrongly. Its levels can
 * be read without the values. */
static stoker_status count_by_levels(listing *l, const page_header *h, listed_page *p,
                                     int64_t *rows)
{
    page_levels *levels = &l->reader->data.levels;
    byte_range range = {h->body.offset, (int64_t)(h->repetition_size + h->definition_size)};
    span bytes;
    TRY(page_source_fetch(&l->reader->source, l->chunk.address->file, range, &bytes, l->err));
    TRY(page_levels_read(&bytes, h, l->chunk.address->leaf, levels, l->err));
    *rows = (int64_t)levels->row_count;
    p->continues = ((const row_mark *)levels->marks.data)->entry > 0;
    return STOKER_OK;
}

static stoker_status count_rows(listing *l, const page_header *h, listed_page *p, int64_t *rows)
{
    *rows = (int64_t)h->entry_count;
    if (l->chunk.address->leaf->list_depth == 0)
        return STOKER_OK;
    if (*rows == l->place.entry_count) { /* the only page, which is checked when it is read */
        *rows = l->chunk.address->row_count;
        return STOKER_OK;
    }
    if (h->type == PAGE_V2)
        return page_blame(count_by_levels(l, h, p, rows), p->range.offset, l->err);
    const page *decoded;
    TRY(page_of_data(l->reader, &l->chunk, p->range, &decoded, l->err));
    *rows = decoded->row_count;
    p->continues = page_mark(decoded, 0).entry > 0;
    return STOKER_OK;
}

static stoker_status list_from_pages(listing *l)
{
    const chunk_address *chunk = l->chunk.address;
    byte_range rest = l->place.pages;
    int64_t entries = 0, rows = 0, asked_until = 0;
    while (entries < l->place.entry_count && rest.size > 0) {
        /* Each header tells where the next is, so each would cost a round trip. */
        if (store_of(chunk->file->path)->is_remote && rest.offset + WALK_AHEAD / 2 > asked_until) {
            object_expect(chunk->file, rest.offset, min_i64(rest.size, WALK_AHEAD));
            asked_until = rest.offset + WALK_AHEAD;
        }
        page_header h;
        TRY(page_blame(page_header_read(&l->reader->source, chunk->file, rest, &h, l->err),
                       rest.offset, l->err));
        listed_page p = {{rest.offset, h.body.offset + h.body.size - rest.offset}, rows};
        rest = range_after(rest, p.range);
        if (h.type == PAGE_DICTIONARY && l->chunk.dictionary.size > 0)
            return FAIL(l->err, STOKER_ERROR_DATA, "it has two dictionaries");
        if (h.type == PAGE_DICTIONARY)
            l->chunk.dictionary = p.range;
        if (h.type == PAGE_DICTIONARY || h.entry_count == 0)
            continue;
        entries += (int64_t)h.entry_count;
        if (entries > l->place.entry_count)
            break;
        int64_t more;
        TRY(count_rows(l, &h, &p, &more));
        TRY(add_page(l, p));
        rows += more;
    }
    if (entries != l->place.entry_count || rows != chunk->row_count)
        return FAIL(l->err, STOKER_ERROR_DATA,
                    "its pages do not hold the %lld values in %lld rows that the footer states",
                    (long long)l->place.entry_count, (long long)chunk->row_count);
    return STOKER_OK;
}

stoker_status page_list_make(page_reader *r, const chunk_address *chunk, buffer *out,
                             stoker_error *err)
{
    listing l = {.reader = r, .chunk = {chunk, &l.place}, .out = out, .err = err};
    TRY(place_read(chunk, &l.place, err));
    out->size = 0;
    if (!buffer_extend(out, sizeof(page_list)))
        return FAIL_MEMORY(err);
    TRY(l.place.page_index.size > 0 ? list_from_index(&l) : list_from_pages(&l));
    *(page_list *)out->data = (page_list){l.place, l.chunk.dictionary, l.count};
    return add_page(&l, (listed_page){.first_row = chunk->row_count});
}
