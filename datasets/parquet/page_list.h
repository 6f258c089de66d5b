/* Which rows lie in which of a chunk's pages. The page index tells that where there is one, and
 * otherwise the pages' own headers and levels do. */
#ifndef STOKER_DATASETS_PARQUET_PAGE_LIST_H
#define STOKER_DATASETS_PARQUET_PAGE_LIST_H

#include "datasets/parquet/page.h"

typedef struct listed_page {
    byte_range range;
    int64_t first_row; /* of those that start in it or later */
    bool continues;    /* it starts with the rest of an earlier row */
} listed_page;

typedef struct page_list {
    chunk_place place;
    byte_range dictionary;
    size_t count;
    listed_page pages[]; /* and one more, whose `first_row` is the count of rows */
} page_list;

/* `out` gets a page_list. */
stoker_status page_list_make(page_reader *r, const chunk_address *chunk, buffer *out,
                             stoker_error *err);

/* The page in which a row starts. */
static inline const listed_page *page_list_find(const page_list *list, int64_t row)
{
    const listed_page *low = list->pages;
    for (size_t left = list->count; left > 1; left -= left / 2)
        if (low[left / 2].first_row <= row)
            low += left / 2;
    return low;
}

#endif
