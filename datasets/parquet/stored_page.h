/* A page as it lies in the file: a header, and a body that is mostly compressed. */
#ifndef STOKER_DATASETS_PARQUET_STORED_PAGE_H
#define STOKER_DATASETS_PARQUET_STORED_PAGE_H

#include "datasets/parquet/place.h"
#include "storage/streams/codec.h"

typedef enum page_type { PAGE_V1, PAGE_OTHER, PAGE_DICTIONARY, PAGE_V2 } page_type;

/* All its sizes are within the limits, and agree with each other. */
typedef struct page_header {
    page_type type;
    byte_range body; /* in the file */
    size_t unpacked_size, entry_count;
    int64_t encoding;
    int64_t checksum; /* or -1 */
    /* In version 1 the levels start the unpacked body, in these encodings. */
    int64_t repetition_encoding, definition_encoding;
    /* In version 2 they start the stored body, with these sizes, and are never compressed. */
    size_t repetition_size, definition_size;
    bool is_compressed;
} page_header;

/* Where one reader's pages come from. Zero it, and set `open_files`. */
typedef struct page_source {
    open_files *open_files;
    unpacker unpacker;
    buffer fetched;
} page_source;

void page_source_free(page_source *s);

/* The bytes last until the next call of any of these. */
stoker_status page_source_fetch(page_source *s, const data_file *file, byte_range range, span *out,
                                stoker_error *err);

/* Of the page that starts `within`, where all of it must lie. */
stoker_status page_header_read(page_source *s, const data_file *file, byte_range within,
                               page_header *out, stoker_error *err);

/* Checks the checksum, and fills `unpacked_size` bytes. */
stoker_status page_body_read(page_source *s, const data_file *file, const page_header *header,
                             codec which, uint8_t *out, stoker_error *err);

/* Passes `status` on, and says in an error of the data which page that is. */
stoker_status page_blame(stoker_status status, int64_t offset, stoker_error *err);

#endif
