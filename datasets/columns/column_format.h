/* A self-describing format, such as Parquet: one whose files are opened from their footers and read
 * at random. A file has groups of rows, and a chunk is what one group holds of one leaf.
 *
 * Footers are read only while an index is built. The index keeps a *place* for each chunk that is
 * wanted, which is all that the format needs to read it, so workers never see a footer.
 *
 * Errors give only the cause. The layer above adds the file, the group and the column. */
#ifndef STOKER_DATASETS_COLUMNS_COLUMN_FORMAT_H
#define STOKER_DATASETS_COLUMNS_COLUMN_FORMAT_H

#include "datasets/columns/schema.h"
#include "datasets/records/fields/number_text.h"
#include "storage/open_files.h"

/* ---- What a footer tells ---- */

/* Bounds that hold for all of a chunk's values that are neither null nor NaN; they need not be
 * reached. Texts compare as unsigned bytes. Leave `has_bounds` false in any doubt. */
typedef struct chunk_statistics {
    int64_t null_count; /* -1 if unknown */
    bool has_bounds;
    parsed_number low, high;  /* of a number */
    span low_text, high_text; /* of a text or bytes; these last as long as the footer */
} chunk_statistics;

typedef struct chunk_facts {
    int64_t stored_bytes, unpacked_bytes;
    int64_t value_count;         /* over all lists; it only ever spares a look at the rows */
    int64_t grain_bytes;         /* the largest page, as far as the footer tells; or 0 */
    bool is_plain;               /* its values are read where they lie, with nothing to unpack */
    chunk_statistics statistics; /* arrives as unknown */
} chunk_facts;

/* ---- What a row holds of one leaf ---- */

/* Entries with Parquet's levels: one for each value, and one for each null and each empty list on
 * the way to the leaf. A leaf outside any list has one entry. No level passes the leaf's own. */
typedef struct leaf_row {
    int64_t entry_count;
    const uint8_t *definitions; /* NULL if every entry is a value */
    const uint8_t *repetitions; /* NULL if they are 0, 1, 1, 1... */

    int64_t value_count; /* the entries whose definition is the leaf's `defined_at` */
    const span *texts;   /* of texts and bytes */
    const void *numbers; /* side by side, and perhaps unaligned; a bool takes a byte */
    stoker_dtype dtype;  /* of `numbers`, which may be wider than the leaf's */
} leaf_row;

typedef struct chunk_address {
    const data_file *file; /* stays where it is as long as the reader */
    size_t file_number;
    /* Unaligned. It may come from somebody else's index, so it is no more trusted than the file. */
    span place;
    const schema_node *leaf;
    int64_t row_count; /* of the group */
    /* Differs for each chunk of the dataset, and counts from 0. */
    int64_t number;
    /* Which of the wanted leaves this is, from 0; for a reader that keeps a cursor for each. */
    int slot;
} chunk_address;

typedef struct reader_setup {
    struct page_cache *cache;         /* that the loader's workers share */
    open_files *open_files;           /* for objects; workers inherit no descriptor */
    const stoker_worker_info *worker; /* NULL while the dataset opens */
    size_t file_count;
    int slot_count;
} reader_setup;

typedef struct column_format {
    const char *name;       /* for `format` */
    const char *extensions; /* "parquet pq" */
    const char *group_word; /* for messages: "row group" */
    /* From a file's first 8 bytes; asked only of files whose names do not tell. */
    bool (*recognises)(span start);

    /* Starts fetching what `open_footer` will read first. */
    void (*expect_footer)(const data_file *file);
    /* Optional, for a footer that is a chain of links, so that those of many remote files can be
     * fetched side by side. Reads the link at `*offset`, which is 0 at first, and starts fetching
     * the next. Gives STOKER_END after the last. */
    stoker_status (*follow_footer)(const data_file *file, const open_object *object,
                                   int64_t *offset, stoker_error *err);
    /* `schema` arrives empty. `*footer` is closed after a failure too, unless it is left NULL.
     * `object` stays open until then. */
    stoker_status (*open_footer)(const data_file *file, const open_object *object,
                                 column_schema *schema, void **footer, int64_t *group_count,
                                 stoker_error *err);
    /* The value of one of the file's own keys, such as "huggingface"; empty if it has none. */
    span (*metadata)(void *footer, const char *key);
    /* Optional, for a format whose schema is Arrow's. Others may have a copy among their keys. */
    const struct flat_table *(*arrow_schema)(void *footer);
    /* Optional: why the file may not be whole, though it can be read; or NULL. */
    const char *(*doubt)(void *footer);
    /* Called for each group in order, and followed by `chunk` for each leaf that is wanted. */
    stoker_status (*next_group)(void *footer, int64_t *row_count, stoker_error *err);
    /* Appends the chunk's place, which should be short. */
    stoker_status (*chunk)(void *footer, const schema_node *leaf, chunk_facts *facts, buffer *place,
                           stoker_error *err);
    void (*close_footer)(void *footer);

    /* A reader serves one thread of one process. NULL when memory runs out. */
    void *(*new_reader)(const reader_setup *setup);
    /* `row` counts within the group. `out` arrives zeroed, and what it points to lasts until the
     * reader's next call. Reading rows in order, and going round the slots, must both be cheap.
     * It fails if it finds that the file has changed. Of a NODE_NULL only the levels count. Never
     * called for NODE_UNSUPPORTED, and neither is `chunk`. */
    stoker_status (*read_row)(void *reader, const chunk_address *chunk, int64_t row, leaf_row *out,
                              stoker_error *err);
    void (*free_reader)(void *reader);
    /* Starts fetching what these rows need. Called on any thread. */
    void (*expect_rows)(const chunk_address *chunk, int64_t first, int64_t count);
} column_format;

extern const column_format parquet_format, arrow_format;

#endif
