/* A page as the cache holds it: decoded so far that any row is found at once. Numbers are looked up
 * in the dictionary beforehand, and texts only when they are read, since they may be long. */
#ifndef STOKER_DATASETS_PARQUET_PAGE_H
#define STOKER_DATASETS_PARQUET_PAGE_H

#include "datasets/columns/page_cache.h"
#include "datasets/parquet/encodings.h"
#include "datasets/parquet/levels.h"

typedef struct page {
    uint32_t row_count, value_count, width;
    bool has_indices; /* its values are uint32, and all lie within the dictionary */
    /* Where its parts start, counted from its own start; 0 for one that it lacks. */
    size_t values, extents, repetitions, definitions, marks;
} page;

static inline const void *page_part(const page *p, size_t part)
{
    return part ? (const uint8_t *)p + part : NULL;
}

static inline value_run page_values(const page *p)
{
    const uint8_t *start = (const uint8_t *)p; /* every page has both parts, if only empty ones */
    return (value_run){
        p->value_count, p->width, {start + p->values}, (const extent *)(start + p->extents)};
}

/* `row` may be the count of rows, for the page's end. What comes before row 0 ends an earlier row.
 */
static inline row_mark page_mark(const page *p, size_t row)
{
    const row_mark *marks = page_part(p, p->marks);
    return marks ? marks[row] : (row_mark){(uint32_t)row, (uint32_t)row};
}

/* What is needed to find the pages of one chunk. */
typedef struct page_chunk {
    const chunk_address *address;
    const chunk_place *place;
    byte_range dictionary; /* empty if there is none */
} page_chunk;

/* One reader's means of getting pages. */
typedef struct page_reader {
    page_source source;
    page_user *data_user, *dictionary_user;
    struct page_scratch {
        buffer body;
        page_levels levels;
        value_scratch values;
    } data, dictionary;
} page_reader;

/* False when memory runs out; it must be freed even so. */
bool page_reader_init(page_reader *r, const reader_setup *setup);
void page_reader_free(page_reader *r);

/* Each page lasts until the next call of its function; page_of_data may also call the other. */
stoker_status page_of_data(page_reader *r, const page_chunk *chunk, byte_range range,
                           const page **out, stoker_error *err);
stoker_status page_of_dictionary(page_reader *r, const page_chunk *chunk, const page **out,
                                 stoker_error *err);

/* Ends the last data page's life too. */
static inline page_state page_state_of(page_reader *r, const page_chunk *chunk, byte_range range)
{
    return page_look(r->data_user, (page_key){chunk->address->number, range.offset});
}

#endif
