#include "datasets/parquet/footer.h"

#include <stdlib.h>

#include "base/error.h"
#include "datasets/parquet/conversions.h"
#include "datasets/parquet/encodings.h"
#include "datasets/parquet/statistics.h"
#include "storage/streams/codec.h"

/* The fields of FileMetaData, RowGroup, ColumnChunk and ColumnMetaData. */
enum { FILE_SCHEMA = 2, FILE_GROUPS = 4, FILE_KEYS, FILE_COLUMN_ORDERS = 7 };
enum { GROUP_CHUNKS = 1, GROUP_ROWS = 3 };
enum { CHUNK_FILE = 1, CHUNK_META = 3, CHUNK_INDEX_OFFSET, CHUNK_INDEX_SIZE, CHUNK_CRYPTO = 8 };
enum { META_TYPE = 1, META_ENCODINGS, META_CODEC = 4, META_ENTRIES, META_UNPACKED, META_STORED };
enum { META_DATA_OFFSET = 9, META_DICTIONARY_OFFSET = 11, META_STATISTICS };

enum { MAGIC_SIZE = 4, TRAILER_SIZE = 8, FIRST_READ = 64 * 1024 };

typedef struct footer {
    buffer bytes;
    byte_range data; /* the part of the file before the footer */
    thrift_list keys, groups;
    buffer leaves;
    buffer is_ordered; /* a bool for each leaf: whether the footer says that it is, by its type */
    /* Of the current group. */
    int64_t row_count;
    thrift_list later_chunks;
    buffer chunks; /* a span for each before those */
} footer;

#define DAMAGED(err, ...) FAIL(err, STOKER_ERROR_DATA, "the footer is damaged: " __VA_ARGS__)

static bool has_magic(const uint8_t *bytes, const char *magic)
{
    return memcmp(bytes, magic, MAGIC_SIZE) == 0;
}

bool parquet_recognises(span start)
{
    /* A table of text may start with these letters too, but a page header is no text. */
    return start.size > MAGIC_SIZE &&
           ((has_magic(start.data, "PAR1") && start.data[MAGIC_SIZE] == 0x15) ||
            (has_magic(start.data, "PARE") && text_has(start, 0)));
}

void parquet_expect_footer(const data_file *file)
{
    int64_t size = min_i64(file->size, FIRST_READ);
    object_expect(file, file->size - size, size);
}

static stoker_status read_end(footer *f, const data_file *file, const open_object *object,
                              int64_t size, stoker_error *err)
{
    size_t had = f->bytes.size, more = (size_t)size - had;
    if (!buffer_extend(&f->bytes, more))
        return FAIL_MEMORY(err);
    memmove(f->bytes.data + more, f->bytes.data, had);
    return object_read(object, file->size - size, f->bytes.data, more, err);
}

static stoker_status fetch_footer(footer *f, const data_file *file, const open_object *object,
                                  span *out, stoker_error *err)
{
    if (file->size < MAGIC_SIZE + TRAILER_SIZE)
        return FAIL(err, STOKER_ERROR_DATA, "it is too short to be a Parquet file");
    TRY(read_end(f, file, object, min_i64(file->size, FIRST_READ), err));
    const uint8_t *end = f->bytes.data + f->bytes.size;
    if (has_magic(end - MAGIC_SIZE, "PARE"))
        return FAIL(err, STOKER_ERROR_DATA, "it is encrypted, and encryption is not supported");
    if (text_starts_with((span){f->bytes.data, f->bytes.size}, "version https://git-lfs"))
        return FAIL(err, STOKER_ERROR_DATA,
                    "it is a Git LFS pointer; fetch the data with `git lfs pull`");
    if (!has_magic(end - MAGIC_SIZE, "PAR1"))
        return FAIL(err, STOKER_ERROR_DATA,
                    "it does not end as a Parquet file does; it may be cut short, or still being "
                    "written");
    int64_t size = load_u32(end - TRAILER_SIZE);
    f->data = (byte_range){MAGIC_SIZE, file->size - MAGIC_SIZE - TRAILER_SIZE - size};
    if (f->data.size < 0)
        return DAMAGED(err, "it claims to be larger than the file");
    if (size > MAX_FOOTER_BYTES)
        return FAIL(err, STOKER_ERROR_DATA, "its footer of %s is past the limit of %s",
                    format_bytes(size).text, format_bytes(MAX_FOOTER_BYTES).text);
    if (size + TRAILER_SIZE > (int64_t)f->bytes.size)
        TRY(read_end(f, file, object, size + TRAILER_SIZE, err));
    *out = (span){f->bytes.data + f->bytes.size - TRAILER_SIZE - size, (size_t)size};
    return STOKER_OK;
}

static size_t leaf_count(const footer *f)
{
    return f->leaves.size / sizeof(parquet_leaf);
}

static stoker_status read_orders(footer *f, thrift_list orders, stoker_error *err)
{
    enum { TYPE_ORDER = 1 };
    if (!buffer_reserve(&f->is_ordered, leaf_count(f)))
        return FAIL_MEMORY(err);
    thrift_struct order;
    for (size_t i = 0; i < leaf_count(f); i++)
        f->is_ordered.data[i] = thrift_next(&orders, &order) && thrift_choice(&order) == TYPE_ORDER;
    return STOKER_OK;
}

stoker_status parquet_open_footer(const data_file *file, const open_object *object,
                                  column_schema *schema, void **out, int64_t *group_count,
                                  stoker_error *err)
{
    footer *f = *out = calloc(1, sizeof *f);
    if (!f)
        return FAIL_MEMORY(err);
    span bytes;
    thrift_struct whole;
    TRY(fetch_footer(f, file, object, &bytes, err));
    if (!thrift_read(&bytes, &whole))
        return DAMAGED(err, "it cannot be parsed");
    TRY(schema_from_elements(thrift_items(&whole, FILE_SCHEMA), schema, &f->leaves, err));
    f->keys = thrift_items(&whole, FILE_KEYS);
    f->groups = thrift_items(&whole, FILE_GROUPS);
    if (!f->groups.items.data)
        return DAMAGED(err, "it has no list of row groups");
    *group_count = f->groups.count;
    return read_orders(f, thrift_items(&whole, FILE_COLUMN_ORDERS), err);
}

span parquet_metadata(void *user, const char *key)
{
    enum { KEY = 1, VALUE };
    thrift_list keys = ((footer *)user)->keys;
    for (thrift_struct pair; thrift_next(&keys, &pair);)
        if (text_equals(thrift_bytes(&pair, KEY), text_of(key)))
            return thrift_bytes(&pair, VALUE);
    return (span){0};
}

stoker_status parquet_next_group(void *user, int64_t *row_count, stoker_error *err)
{
    footer *f = user;
    thrift_struct group;
    if (!thrift_next(&f->groups, &group) || thrift_number(&group, GROUP_ROWS, -1) < 0)
        return DAMAGED(err, "it does not say how many rows there are");
    *row_count = f->row_count = thrift_number(&group, GROUP_ROWS, 0);
    f->later_chunks = thrift_items(&group, GROUP_CHUNKS);
    f->chunks.size = 0;
    if (f->later_chunks.count != (int64_t)leaf_count(f))
        return DAMAGED(err, "it lists %lld columns here, and %zu in the schema",
                       (long long)f->later_chunks.count, leaf_count(f));
    return STOKER_OK;
}

static stoker_status find_chunk(footer *f, int leaf, thrift_struct *chunk, thrift_struct *meta,
                                stoker_error *err)
{
    span bytes;
    while (f->chunks.size / sizeof bytes <= (size_t)leaf) {
        if (!thrift_skip(&f->later_chunks, &bytes))
            return DAMAGED(err, "it does not describe the column");
        if (!buffer_append(&f->chunks, &bytes, sizeof bytes))
            return FAIL_MEMORY(err);
    }
    bytes = ((const span *)f->chunks.data)[leaf];
    if (!thrift_read(&bytes, chunk))
        return DAMAGED(err, "it does not describe the column");
    if (thrift_child(chunk, CHUNK_CRYPTO, meta))
        return FAIL(err, STOKER_ERROR_DATA, "it is encrypted, and encryption is not supported");
    if (thrift_bytes(chunk, CHUNK_FILE).size > 0)
        return FAIL(err, STOKER_ERROR_DATA,
                    "its values lie in another file, '%.*s'; name the data files themselves",
                    SHOWN(thrift_bytes(chunk, CHUNK_FILE)));
    if (!thrift_child(chunk, CHUNK_META, meta))
        return DAMAGED(err, "it does not describe the column");
    return STOKER_OK;
}

static stoker_status read_coding(const thrift_struct *meta, chunk_place *place, stoker_error *err)
{
    enum { LZO = 3 };
    static const codec codecs[] = {CODEC_NONE,   CODEC_SNAPPY,     CODEC_GZIP, [LZO] = CODEC_COUNT,
                                   CODEC_BROTLI, CODEC_LZ4_HADOOP, CODEC_ZSTD, CODEC_LZ4_BLOCK};
    int64_t number = thrift_number(meta, META_CODEC, -1);
    if (number == LZO)
        return FAIL(err, STOKER_ERROR_DATA, "it is compressed with LZO, which is not supported");
    if ((uint64_t)number >= COUNT_OF(codecs))
        return FAIL(err, STOKER_ERROR_DATA, "it is compressed with the unknown codec %lld",
                    (long long)number);
    place->codec = codecs[number];
    thrift_list encodings = thrift_items(meta, META_ENCODINGS);
    while (thrift_next_number(&encodings, &number))
        TRY(encoding_require(number, err));
    return codec_require((codec)place->codec, err);
}

static stoker_status read_ranges(const footer *f, const thrift_struct *chunk,
                                 const thrift_struct *meta, chunk_place *place, stoker_error *err)
{
    /* Some writers give 0 for a dictionary that is absent, or for one that the data starts with. */
    int64_t data = thrift_number(meta, META_DATA_OFFSET, -1);
    int64_t dictionary = thrift_number(meta, META_DICTIONARY_OFFSET, 0);
    place->pages = (byte_range){dictionary > 0 && dictionary < data ? dictionary : data,
                                thrift_number(meta, META_STORED, -1)};
    if (!range_lies_in(place->pages, f->data))
        return DAMAGED(err, "it puts the column's pages outside the file");
    place->dictionary_bytes = min_i64(data - place->pages.offset, place->pages.size);
    byte_range index = {thrift_number(chunk, CHUNK_INDEX_OFFSET, 0),
                        thrift_number(chunk, CHUNK_INDEX_SIZE, 0)};
    if (range_lies_in(index, f->data) && index.size <= MAX_FOOTER_BYTES)
        place->page_index = index;
    return STOKER_OK;
}

/* Estimates what the pages take once they are decoded. */
static void weigh(const chunk_place *place, const schema_node *node, int64_t stated,
                  chunk_facts *facts)
{
    const int64_t plausible = (int64_t)1 << 40;
    int64_t width = node->type == NODE_NUMBER
                        ? (int64_t)stoker_dtype_size(given_dtype(place->type, node->dtype))
                        : (int64_t)sizeof(uint32_t);
    int64_t decoded = min_i64(place->entry_count, plausible) * width;
    stated = clamp_i64(stated, place->pages.size, max_i64(plausible, place->pages.size));
    facts->stored_bytes = place->pages.size;
    facts->unpacked_bytes = node->type == NODE_NUMBER ? max_i64(decoded, stated) : decoded + stated;
    if (place->dictionary_bytes > 0)
        facts->grain_bytes =
            min_i64(MAX_PAGE_BYTES, mul_div((uint64_t)place->dictionary_bytes, (uint64_t)stated,
                                            (uint64_t)place->pages.size));
}

stoker_status parquet_chunk(void *user, const schema_node *node, chunk_facts *facts, buffer *out,
                            stoker_error *err)
{
    footer *f = user;
    parquet_leaf leaf = ((const parquet_leaf *)f->leaves.data)[node->leaf];
    chunk_place place = {.type = leaf.type};
    thrift_struct chunk, meta, statistics;
    if (f->row_count > 0) {
        TRY(find_chunk(f, node->leaf, &chunk, &meta, err));
        TRY(read_coding(&meta, &place, err));
        TRY(read_ranges(f, &chunk, &meta, &place, err));
        if (thrift_number(&meta, META_TYPE, -1) != leaf.type.physical)
            return DAMAGED(err, "it gives the column two types");
        place.entry_count = thrift_number(&meta, META_ENTRIES, -1);
        if (place.entry_count < f->row_count ||
            (node->list_depth == 0 && place.entry_count > f->row_count))
            return DAMAGED(err, "it gives the column %lld values for %lld rows",
                           (long long)place.entry_count, (long long)f->row_count);
        if (place.entry_count / MAX_PAGE_ENTRIES > place.pages.size)
            return DAMAGED(err, "it gives the column more values than its pages could hold");
        weigh(&place, node, thrift_number(&meta, META_UNPACKED, 0), facts);
        if (thrift_child(&meta, META_STATISTICS, &statistics))
            statistics_read(&statistics, node, leaf, f->is_ordered.data[node->leaf],
                            &facts->statistics);
        facts->value_count = place.entry_count - max_i64(facts->statistics.null_count, 0);
    }
    return place_append(out, &place) ? STOKER_OK : FAIL_MEMORY(err);
}

void parquet_close_footer(void *user)
{
    footer *f = user;
    buffer_free(&f->bytes);
    buffer_free(&f->leaves);
    buffer_free(&f->is_ordered);
    buffer_free(&f->chunks);
    free(f);
}
