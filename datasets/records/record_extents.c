#include "datasets/records/record_extents.h"

#include <xxhash.h>

#include "base/error.h"
#include "base/sizes.h"
#include "storage/open_files.h"

enum { SEALED_BYTES = 512, SEALS_AHEAD = 256 };

/* Files that lie further apart than this are asked for separately. */
#define LARGEST_GAP (64 * KIB)

bool record_has_extents(const record *r, int field_count)
{
    for (int i = 0; i < field_count; i++)
        if (r->values[i].holds == HOLDS_FILE_IN_SHARD)
            return true;
    return false;
}

/* ---- Fetching ---- */

typedef struct byte_range {
    const data_file *file;
    int64_t start, end;
} byte_range;

static void expect_range(const byte_range *range)
{
    if (range->file && range->end > range->start)
        object_expect(range->file, range->start, range->end - range->start);
}

static void join_range(byte_range *open, byte_range next)
{
    if (next.file == open->file && next.start <= open->end + LARGEST_GAP &&
        next.end >= open->start - LARGEST_GAP) {
        *open =
            (byte_range){next.file, min_i64(open->start, next.start), max_i64(open->end, next.end)};
    } else {
        expect_range(open);
        *open = next;
    }
}

static void join_extents(byte_range *open, const record *r, int field_count, const data_file *file)
{
    for (const column_value *v = r->values; v < r->values + field_count; v++)
        if (v->holds == HOLDS_FILE_IN_SHARD)
            join_range(open, (byte_range){file, max_i64(v->offset - SEALED_BYTES, 0),
                                          v->offset + v->size});
}

void record_extents_expect(const dataset_index *index, const record_files *files, int64_t first,
                           int64_t count)
{
    byte_range open = {0};
    for (int64_t number = first; number < first + count; number++) {
        record r;
        size_t shard;
        if (record_index_get(index, files, number, &r, &shard))
            join_extents(&open, &r, files->fields.count, &files->shards.files.files[shard]);
    }
    expect_range(&open);
}

/* ---- Streams ---- */

static const data_file *file_of(const record *r, const record_files *files, const uint32_t *shards)
{
    while (shard_name(&files->shards, *shards) != r->shard)
        shards++;
    return &files->shards.files.files[*shards];
}

void block_extents_expect(const record_block *b, const record_files *files, const uint32_t *shards)
{
    byte_range open = {0};
    record r;
    for (int64_t i = 0; b->left_bytes > 0 && i < b->count; i++) {
        block_get(b, i, &r);
        join_extents(&open, &r, b->field_count, file_of(&r, files, shards));
    }
    expect_range(&open);
}

stoker_status extent_source_turn_to(extent_source *s, const record *r, const record_files *files,
                                    const uint32_t *shards, stoker_error *err)
{
    if (s->file && s->file->path == r->shard)
        return STOKER_OK;
    const data_file *file = file_of(r, files, shards);
    object_close(&s->object);
    s->file = NULL;
    TRY(object_open_listed(file, &s->object, err));
    s->file = file;
    return STOKER_OK;
}

/* ---- Seals ---- */

static stoker_status seal_of(const record *r, int field_count, const open_object *shard,
                             uint32_t *seal, stoker_error *err)
{
    uint64_t digest = 0;
    for (const column_value *v = r->values; v < r->values + field_count; v++) {
        if (v->holds != HOLDS_FILE_IN_SHARD)
            continue;
        uint8_t before[SEALED_BYTES];
        int64_t size = min_i64(v->offset, SEALED_BYTES);
        TRY(error_name(object_read(shard, v->offset - size, before, (size_t)size, err), r->shard,
                       err));
        digest = XXH3_64bits_withSeed(before, (size_t)size, digest);
    }
    *seal = (uint32_t)digest;
    return STOKER_OK;
}

static stoker_status seal_record(const record_files *files, const dataset_index *index,
                                 int64_t number, open_files *shards, buffer *seals,
                                 stoker_error *err)
{
    record r;
    size_t shard;
    const open_object *object;
    if (!record_index_get(index, files, number, &r, &shard))
        return FAIL_RECORD(err);
    if (!record_has_extents(&r, files->fields.count))
        return STOKER_OK;
    size_t size = (size_t)record_index_count(index) * sizeof(uint32_t);
    if (seals->size == 0) {
        if (!buffer_extend(seals, size))
            return FAIL_MEMORY(err);
        memset(seals->data, 0, size);
    }
    TRY(open_files_find(shards, &files->shards.files.files[shard], &object, err));
    return seal_of(&r, files->fields.count, object, (uint32_t *)seals->data + number, err);
}

stoker_status record_extents_seal(void *user, const dataset_index *index, buffer *seals,
                                  progress *sealing, stoker_error *err)
{
    const record_files *files = user;
    bool is_remote = file_list_is_remote(&files->shards.files);
    int64_t count = record_index_count(index);
    open_files shards = {0};
    open_files_share(&shards);
    stoker_status status = STOKER_OK;
    for (int64_t i = 0; status == STOKER_OK && i < count; i++) {
        if (is_remote && i % SEALS_AHEAD == 0)
            record_extents_expect(index, files, i, min_i64(2 * SEALS_AHEAD, count - i));
        if ((status = seal_record(files, index, i, &shards, seals, err)) == STOKER_OK)
            status = progress_advance(sealing, 1, err);
    }
    open_files_close_all(&shards);
    return status;
}

stoker_status record_extents_check(const dataset_index *index, int64_t number, const record *r,
                                   int field_count, const open_object *shard, stoker_error *err)
{
    uint32_t seal;
    if ((size_t)number >= index->seals.size / sizeof seal)
        return STOKER_OK;
    TRY(seal_of(r, field_count, shard, &seal, err));
    if (seal == ((const uint32_t *)index->seals.data)[number])
        return STOKER_OK;
    return FAIL(err, STOKER_ERROR_DATA,
                "%s: `index` does not fit the data: '%.*s' is not where it was; write the index "
                "again with `stoker index`",
                r->shard, SHOWN(r->key));
}
