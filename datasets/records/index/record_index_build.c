#include <inttypes.h>

#include "base/error.h"
#include "base/sizes.h"
#include "datasets/records/index/record_check.h"
#include "datasets/records/index/record_index.h"

enum { BLOCK_RECORDS = 256 };

typedef struct indexer {
    const record_files *files;
    index_builder *builder;
    shard_reader reader;
    record_block block;
    record_checker checker;
    int64_t count, bad_count;
    stoker_error first_bad;
} indexer;

static stoker_status write_block(indexer *x, stoker_error *err)
{
    buffer *sections = x->builder->sections;
    for (int64_t i = 0; i < x->block.count; i++, x->count++) {
        record r;
        block_get(&x->block, i, &r);
        TRY(record_check(&x->checker, &r, err));
        if (r.problem.size > 0 && x->bad_count++ == 0)
            (void)record_fail_if_bad(&r, &x->first_bad);
        uint64_t start = sections[RECORD_BYTES].size;
        if (!buffer_append(&sections[RECORD_STARTS], &start, sizeof start) ||
            !record_pack(&r, x->block.field_count, &sections[RECORD_BYTES]))
            return FAIL_MEMORY(err);
    }
    block_clear(&x->block);
    return STOKER_OK;
}

static stoker_status write_shard(indexer *x, size_t shard, stoker_error *err)
{
    file_list_expect_ends(&x->files->shards.files, shard, MIB, 0);
    shard_entry entry = {file_stamp(x->builder, &x->files->shards.files.files[shard]), x->count};
    if (!buffer_append(&x->builder->sections[SHARD_ENTRIES], &entry, sizeof entry))
        return FAIL_MEMORY(err);
    stoker_status status;
    while ((status = shard_reader_read(&x->reader, shard, 0, &x->block, err)) == STOKER_OK)
        if (x->block.ended)
            TRY(write_block(x, err));
    return status == STOKER_END ? write_block(x, err) : status;
}

static bool write_column(indexer *x, int field)
{
    buffer *sections = x->builder->sections;
    class_column *labels = &x->checker.columns[field].labels;
    column_entry column = {record_checker_arrays(&x->checker, field),
                           sections[CLASS_ENTRIES].size / sizeof(found_class)};
    const field_spec *spec = &x->files->fields.specs[field];
    if (field_has_classes(spec) && !spec->classes) {
        column.class_count = (uint64_t)text_set_count(&labels->classes);
        if (!class_column_write(labels, &sections[CLASS_ENTRIES], &sections[CLASS_NAMES]) ||
            !class_column_warn(labels, x->builder))
            return false;
    }
    return buffer_append(&sections[COLUMN_ENTRIES], &column, sizeof column);
}

static stoker_status conclude(const indexer *x, stoker_error *err)
{
    const field_set *fields = &x->files->fields;
    if (x->count == 0 && fields->first_condition < field_input_count(fields))
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "no row passes `where`, which begins with column '%s'",
                    field_input_at(fields, fields->first_condition)->name);
    if (x->count == 0)
        return fail_no_records(&x->files->shards, err);
    if (x->bad_count == x->count && x->files->fails_early)
        return FAIL(err, STOKER_ERROR_DATA, "no row can be read; %s", x->first_bad.message);
    if (x->bad_count > 0 &&
        !index_warn(x->builder,
                    "%" PRId64 " of %" PRId64 " samples cannot be read; the first is %s",
                    x->bad_count, x->count, x->first_bad.message))
        return FAIL_MEMORY(err);
    return STOKER_OK;
}

static stoker_status build(indexer *x, stoker_error *err)
{
    TRY(record_checker_init(&x->checker, &x->files->fields, err));
    for (size_t i = 0; i < x->files->shards.count; i++)
        TRY(write_shard(x, i, err));
    for (int i = 0; i < x->files->fields.count; i++)
        if (!write_column(x, i))
            return FAIL_MEMORY(err);
    return conclude(x, err);
}

stoker_status record_index_build(void *files, index_builder *builder, stoker_error *err)
{
    indexer x = {files, builder, .reader.in = {files, builder, .cancel_fd = -1}};
    x.block = (record_block){x.files->fields.count, BLOCK_RECORDS, MIB};
    stoker_status status = build(&x, err);
    shard_reader_close(&x.reader);
    block_free(&x.block);
    record_checker_free(&x.checker);
    return status;
}
