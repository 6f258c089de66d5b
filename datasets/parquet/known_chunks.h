/* What one reader remembers of the chunks that it has met. Listing a chunk's pages can cost as much
 * as reading them all, so a list is made by one worker, and each keeps a copy that outlasts the
 * cache's. Damage is remembered too, since under `on_error` every row comes to ask. */
#ifndef STOKER_DATASETS_PARQUET_KNOWN_CHUNKS_H
#define STOKER_DATASETS_PARQUET_KNOWN_CHUNKS_H

#include "datasets/parquet/page_list.h"

typedef struct known_chunk {
    int64_t number;
    stoker_error *damage;       /* the last that was found, or NULL */
    const listed_page *damaged; /* where that was; NULL if there is no list */
    size_t size;
    _Alignas(page_list) uint8_t list[];
} known_chunk;

typedef struct known_chunks {
    page_user *user;
    known_chunk **slots;
    size_t bytes;
    buffer scratch;
} known_chunks;

/* False when memory runs out; it must be freed even so. */
bool known_chunks_init(known_chunks *k, const reader_setup *setup);
void known_chunks_free(known_chunks *k);

/* It lasts until the next call. */
stoker_status known_chunks_find(known_chunks *k, page_reader *r, const chunk_address *chunk,
                                known_chunk **out, stoker_error *err);

/* Passes `status` on, and remembers it if it is damage. `err` is not NULL, here and above. */
stoker_status known_chunk_note(known_chunk *chunk, const listed_page *where, stoker_status status,
                               const stoker_error *err);

#endif
