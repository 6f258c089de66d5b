/* Parquet, as a format of columns. This file takes rows out of decoded pages. */
#include <stdlib.h>

#include "base/error.h"
#include "datasets/parquet/footer.h"
#include "datasets/parquet/known_chunks.h"

#define FETCH_MARGIN (2 * MIB) /* for a page, and for rows of uneven sizes */

enum { PAGES_AHEAD = 3 };

typedef struct parquet_reader {
    page_reader pages;
    known_chunks chunks;
    buffer texts; /* a span for each */
    /* A row that runs over several pages is copied together here. */
    buffer repetitions, definitions, values, spans;
} parquet_reader;

static void free_reader(void *user)
{
    parquet_reader *r = user;
    page_reader_free(&r->pages);
    known_chunks_free(&r->chunks);
    buffer_free(&r->texts);
    buffer_free(&r->repetitions);
    buffer_free(&r->definitions);
    buffer_free(&r->values);
    buffer_free(&r->spans);
    free(r);
}

static void *new_reader(const reader_setup *setup)
{
    parquet_reader *r = calloc(1, sizeof *r);
    if (r && !(page_reader_init(&r->pages, setup) && known_chunks_init(&r->chunks, setup))) {
        free_reader(r);
        return NULL;
    }
    return r;
}

typedef struct row_reading {
    parquet_reader *reader;
    known_chunk *known;
    page_chunk chunk;
    stoker_error *err;
} row_reading;

/* Workers come to a new window together, and would all wait for each of its pages in turn. So while
 * another makes this page, make one of the next, which the order will soon want. Damage there is
 * left for its own rows to report. */
static stoker_status work_ahead(row_reading *r, const listed_page *listed)
{
    page_reader *pages = &r->reader->pages;
    const page_list *list = (const page_list *)r->known->list;
    const listed_page *end = list->pages + list->count;
    for (const listed_page *next = listed + 1; next < end && next <= listed + PAGES_AHEAD; next++) {
        if (page_state_of(pages, &r->chunk, listed->range) != PAGE_IN_THE_MAKING)
            break;
        if (next == r->known->damaged ||
            page_state_of(pages, &r->chunk, next->range) != PAGE_MISSING)
            continue;
        stoker_status status =
            page_of_data(pages, &r->chunk, next->range, &(const page *){0}, r->err);
        return status == STOKER_ERROR_DATA ? STOKER_OK : status;
    }
    return STOKER_OK;
}

static stoker_status get_checked(row_reading *r, const listed_page *listed, const page **out)
{
    TRY(work_ahead(r, listed));
    TRY(page_of_data(&r->reader->pages, &r->chunk, listed->range, out, r->err));
    if ((*out)->row_count == listed[1].first_row - listed->first_row &&
        (page_mark(*out, 0).entry > 0) == listed->continues)
        return STOKER_OK;
    return page_blame(FAIL(r->err, STOKER_ERROR_DATA,
                           "it does not hold the %lld whole rows that the file states for it",
                           (long long)(listed[1].first_row - listed->first_row)),
                      listed->range.offset, r->err);
}

static stoker_status get_page(row_reading *r, const listed_page *listed, const page **out)
{
    stoker_status status = listed == r->known->damaged ? STOKER_ERROR_DATA : STOKER_OK;
    if (status != STOKER_OK)
        error_copy(r->err, r->known->damage);
    else if ((status = get_checked(r, listed, out)) != STOKER_OK)
        known_chunk_note(r->known, listed, status, r->err);
    return status;
}

static stoker_status take_texts(row_reading *r, const page *p, size_t first, leaf_row *out)
{
    const uint32_t *indices = p->has_indices ? page_part(p, p->values) : NULL;
    if (indices)
        TRY(page_of_dictionary(&r->reader->pages, &r->chunk, &p, r->err));
    value_run values = page_values(p);
    TRY(scratch_resize(&r->reader->texts, (size_t)out->value_count, sizeof(span), r->err));
    span *texts = (span *)r->reader->texts.data;
    for (size_t i = 0; i < (size_t)out->value_count; i++)
        texts[i] = value_at(&values, indices ? indices[first + i] : first + i);
    out->texts = texts;
    return STOKER_OK;
}

static stoker_status take_entries(row_reading *r, const page *p, row_mark from, row_mark to,
                                  leaf_row *out)
{
    const schema_node *leaf = r->chunk.address->leaf;
    out->entry_count = to.entry - from.entry;
    out->value_count = to.value - from.value;
    out->repetitions = p->repetitions ? page_part(p, p->repetitions + from.entry) : NULL;
    out->definitions = p->definitions ? page_part(p, p->definitions + from.entry) : NULL;
    if (leaf->type != NODE_NUMBER)
        return take_texts(r, p, from.value, out);
    out->numbers = page_part(p, p->values + (size_t)from.value * p->width);
    out->dtype = given_dtype(r->chunk.place->type, leaf->dtype);
    return STOKER_OK;
}

/* ---- Rows that run over several pages ---- */

static bool append_levels(buffer *out, const uint8_t *levels, size_t count, int usual)
{
    if (levels)
        return buffer_append(out, levels, count);
    uint8_t *added = buffer_extend(out, count);
    return added && memset(added, usual, count);
}

static stoker_status append_piece(row_reading *r, const leaf_row *piece)
{
    parquet_reader *to = r->reader;
    size_t entries = (size_t)piece->entry_count, values = (size_t)piece->value_count;
    bool has_room = append_levels(&to->repetitions, piece->repetitions, entries, 1) &&
                    append_levels(&to->definitions, piece->definitions, entries,
                                  r->chunk.address->leaf->defined_at);
    if (piece->numbers)
        has_room = has_room && buffer_append(&to->values, piece->numbers,
                                             values * stoker_dtype_size(piece->dtype));
    for (size_t i = 0; piece->texts && i < values && to->values.size <= MAX_PAGE_BYTES; i++)
        has_room = has_room && buffer_append(&to->spans, &piece->texts[i], sizeof(span)) &&
                   buffer_append(&to->values, piece->texts[i].data, piece->texts[i].size);
    if (to->values.size + to->spans.size + 2 * to->repetitions.size > MAX_PAGE_BYTES)
        return FAIL(r->err, STOKER_ERROR_DATA, "the row is past the limit of %s",
                    format_bytes(MAX_PAGE_BYTES).text);
    return has_room ? STOKER_OK : FAIL_MEMORY(r->err);
}

/* `out` has the row's start, which ends the page before `next`. */
static stoker_status join_pieces(row_reading *r, const listed_page *next, leaf_row *out)
{
    parquet_reader *to = r->reader;
    to->repetitions.size = to->definitions.size = to->values.size = to->spans.size = 0;
    if (!buffer_reserve(&to->values, 1))
        return FAIL_MEMORY(r->err);
    TRY(append_piece(r, out));
    for (bool is_open = true; is_open && next->continues; next++) {
        const page *p;
        leaf_row piece = {0};
        TRY(get_page(r, next, &p));
        TRY(take_entries(r, p, (row_mark){0}, page_mark(p, 0), &piece));
        TRY(append_piece(r, &piece));
        out->entry_count += piece.entry_count;
        out->value_count += piece.value_count;
        is_open = p->row_count == 0;
    }
    to->repetitions.data[0] = 0;
    out->repetitions = to->repetitions.data;
    out->definitions = to->definitions.data;
    out->numbers = out->numbers ? to->values.data : NULL;
    span *texts = (span *)to->spans.data;
    for (size_t i = 0, at = 0; i < to->spans.size / sizeof(span); at += texts[i++].size)
        texts[i].data = to->values.data + at;
    out->texts = texts;
    return STOKER_OK;
}

static stoker_status read_row(void *user, const chunk_address *chunk, int64_t row, leaf_row *out,
                              stoker_error *err)
{
    stoker_error unseen;
    row_reading r = {user, .err = err ? err : &unseen};
    TRY(known_chunks_find(&r.reader->chunks, &r.reader->pages, chunk, &r.known, r.err));
    const page_list *list = (const page_list *)r.known->list;
    r.chunk = (page_chunk){chunk, &list->place, list->dictionary};
    const listed_page *listed = page_list_find(list, row);
    const page *p;
    TRY(get_page(&r, listed, &p));
    size_t within = (size_t)(row - listed->first_row);
    TRY(take_entries(&r, p, page_mark(p, within), page_mark(p, within + 1), out));
    bool runs_on = listed[1].continues && row + 1 == listed[1].first_row;
    return runs_on ? join_pieces(&r, listed + 1, out) : STOKER_OK;
}

/* The pages are not listed yet, so this takes the rows to be of one size. */
static void expect_rows(const chunk_address *chunk, int64_t first, int64_t count)
{
    chunk_place place;
    if (count <= 0 || place_read(chunk, &place, NULL) != STOKER_OK || place.pages.size == 0)
        return;
    uint64_t rows = (uint64_t)chunk->row_count, size = (uint64_t)place.pages.size;
    int64_t from = mul_div((uint64_t)first, size, rows) - FETCH_MARGIN;
    int64_t to = mul_div((uint64_t)(first + count), size, rows) + FETCH_MARGIN;
    to = clamp_i64(to, place.dictionary_bytes, place.pages.size);
    if (place.page_index.size > 0)
        object_expect(chunk->file, place.page_index.offset, place.page_index.size);
    if (from <= place.dictionary_bytes)
        from = 0;
    else if (place.dictionary_bytes > 0)
        object_expect(chunk->file, place.pages.offset, place.dictionary_bytes);
    object_expect(chunk->file, place.pages.offset + from, to - from);
}

const column_format parquet_format = {
    .name = "parquet",
    .extensions = "parquet parq pq",
    .group_word = "row group",
    .recognises = parquet_recognises,
    .expect_footer = parquet_expect_footer,
    .open_footer = parquet_open_footer,
    .metadata = parquet_metadata,
    .next_group = parquet_next_group,
    .chunk = parquet_chunk,
    .close_footer = parquet_close_footer,
    .new_reader = new_reader,
    .read_row = read_row,
    .free_reader = free_reader,
    .expect_rows = expect_rows,
};
