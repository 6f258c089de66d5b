#include "datasets/records/block.h"

#include <inttypes.h>

#include "base/error.h"

typedef struct entry {
    const char *shard;
    int64_t line;
    size_t key, problem;
    uint32_t key_size, problem_size;
} entry;

/* Saved positions rest on where blocks end, so these may never change. */
enum { ENTRY_BYTES = 40, VALUE_BYTES = 24 };

_Static_assert(sizeof(entry) <= ENTRY_BYTES && sizeof(column_value) <= VALUE_BYTES,
               "a block takes no more memory than it counts");

static entry *entry_at(const record_block *b, int64_t index)
{
    return (entry *)b->entries.data + index;
}

bool block_is_over(const record_block *b, int64_t extra_records, int64_t extra_bytes)
{
    int64_t bytes = (int64_t)b->data.size + b->left_bytes +
                    b->count * (ENTRY_BYTES + b->field_count * VALUE_BYTES);
    return b->count > 0 &&
           (b->count - extra_records >= b->max_records || bytes - extra_bytes >= b->max_bytes);
}

bool block_add(record_block *b, const char *shard, int64_t line, span key)
{
    size_t count = (size_t)b->count + 1, row = (size_t)b->field_count * sizeof(column_value);
    entry added = {shard, line, b->data.size, .key_size = (uint32_t)key.size};
    if (!buffer_reserve(&b->entries, count * sizeof added) ||
        !buffer_reserve(&b->values, count * row) || !buffer_append(&b->data, key.data, key.size))
        return false;
    *entry_at(b, b->count) = added;
    memset(block_values(b, b->count++), 0, row);
    return true;
}

bool block_put(record_block *b, int64_t index, int field, column_value v)
{
    if (holds_bytes(&v)) {
        if (!buffer_append(&b->data, v.data, (size_t)v.size))
            return false;
        v.offset = (int64_t)b->data.size - v.size;
    }
    block_values(b, index)[field] = v;
    return true;
}

bool block_set_problem(record_block *b, int64_t index, const char *problem)
{
    size_t start = b->problems.size, size = strlen(problem);
    if (!buffer_append(&b->problems, problem, size))
        return false;
    entry_at(b, index)->problem = start;
    entry_at(b, index)->problem_size = (uint32_t)size;
    return true;
}

void block_get(const record_block *b, int64_t index, record *out)
{
    const entry *e = entry_at(b, index);
    out->shard = e->shard;
    out->line = e->line;
    out->key = (span){b->data.data + e->key, e->key_size};
    out->problem = (span){e->problem_size ? b->problems.data + e->problem : NULL, e->problem_size};
    for (int i = 0; i < b->field_count; i++) {
        column_value *v = &out->values[i];
        *v = block_values(b, index)[i];
        if (holds_bytes(v))
            v->data = b->data.data + v->offset;
    }
}

void block_clear(record_block *b)
{
    b->count = b->left_bytes = 0;
    b->ended = false;
    b->data.size = b->problems.size = 0;
}

void block_free(record_block *b)
{
    buffer_free(&b->data);
    buffer_free(&b->entries);
    buffer_free(&b->values);
    buffer_free(&b->problems);
}

void record_locate(const record *r, stoker_error *err)
{
    if (r->line > 0)
        error_prefix(err, "%s:%" PRId64, r->shard, r->line);
    else
        error_prefix(err, "%s", r->shard);
}

stoker_status record_fail_if_bad(const record *r, stoker_error *err)
{
    if (r->problem.size == 0)
        return STOKER_OK;
    stoker_fail(err, STOKER_ERROR_DATA, "%.*s", (int)r->problem.size,
                (const char *)r->problem.data);
    record_locate(r, err);
    return STOKER_ERROR_DATA;
}
