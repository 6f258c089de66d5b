#include "datasets/parquet/levels.h"

#include "base/error.h"
#include "datasets/parquet/bits.h"
#include "datasets/parquet/encodings.h"

void page_levels_free(page_levels *l)
{
    buffer_free(&l->repetitions);
    buffer_free(&l->definitions);
    buffer_free(&l->marks);
}

/* `size` counts in version 2, and `encoding` in version 1. */
typedef struct level_run {
    int highest;
    size_t size;
    int64_t encoding;
} level_run;

static bool decode_levels(span *body, const page_header *h, level_run run, uint8_t *out)
{
    int bits = 32 - __builtin_clz((unsigned)run.highest);
    uint32_t size = (uint32_t)run.size;
    if (h->type == PAGE_V1 && run.encoding == ENCODING_BIT_PACKED)
        return old_bits_read(body, bits, h->entry_count, out);
    if (h->type == PAGE_V1 &&
        (run.encoding != ENCODING_RLE || !span_read(body, &size, sizeof size)))
        return false;
    span runs = {span_skip(body, size), size};
    return runs.data && runs_read_bytes(&runs, bits, h->entry_count, out);
}

static bool none_is_above(const buffer *levels, int highest)
{
    if ((highest & (highest + 1)) == 0) /* their bits can hold no more */
        return true;
    uint8_t most = 0;
    for (size_t i = 0; i < levels->size; i++)
        most = levels->data[i] > most ? levels->data[i] : most;
    return most <= highest;
}

static bool all_are(const buffer *levels, int level)
{
    return levels->size == 0 || (levels->data[0] == level &&
                                 memcmp(levels->data, levels->data + 1, levels->size - 1) == 0);
}

static stoker_status read_levels(span *body, const page_header *h, level_run run, buffer *out,
                                 stoker_error *err)
{
    out->size = 0;
    if (run.highest == 0) {
        span_skip(body, run.size);
        return STOKER_OK;
    }
    TRY(scratch_resize(out, h->entry_count, 1, err));
    if (!decode_levels(body, h, run, out->data) ||
        (!all_are(out, run.highest) && !none_is_above(out, run.highest)))
        return FAIL(err, STOKER_ERROR_DATA, "its levels are cut short or malformed");
    return STOKER_OK;
}

/* The first entry at or after `from` that starts a row; or the count of all. */
static size_t row_start(const page_levels *l, size_t from, size_t count)
{
    if (l->repetitions.size == 0 || from >= count)
        return from < count ? from : count;
    const uint8_t *start = memchr(l->repetitions.data + from, 0, count - from);
    return start ? (size_t)(start - l->repetitions.data) : count;
}

static size_t values_between(const page_levels *l, size_t from, size_t to, int defined_at)
{
    if (l->definitions.size == 0)
        return to - from;
    size_t values = 0;
    for (size_t i = from; i < to; i++)
        values += l->definitions.data[i] == defined_at;
    return values;
}

static stoker_status mark_rows(page_levels *l, size_t count, int defined_at, stoker_error *err)
{
    l->row_count = l->value_count = 0;
    for (size_t at = row_start(l, 0, count); at < count; at = row_start(l, at + 1, count))
        l->row_count++;
    TRY(scratch_resize(&l->marks, l->row_count + 1, sizeof(row_mark), err));
    for (size_t row = 0, last = 0; row <= l->row_count; row++) {
        size_t at = row_start(l, last + (row > 0), count);
        l->value_count += values_between(l, last, at, defined_at);
        ((row_mark *)l->marks.data)[row] = (row_mark){(uint32_t)at, (uint32_t)l->value_count};
        last = at;
    }
    return STOKER_OK;
}

stoker_status page_levels_read(span *body, const page_header *h, const schema_node *leaf,
                               page_levels *out, stoker_error *err)
{
    bool has_levels = h->type != PAGE_DICTIONARY;
    level_run repetitions = {has_levels * leaf->list_depth, h->repetition_size,
                             h->repetition_encoding};
    level_run definitions = {has_levels * leaf->defined_at, h->definition_size,
                             h->definition_encoding};
    TRY(read_levels(body, h, repetitions, &out->repetitions, err));
    TRY(read_levels(body, h, definitions, &out->definitions, err));
    if (all_are(&out->definitions, leaf->defined_at))
        out->definitions.size = 0;
    out->value_count = out->row_count = h->entry_count;
    out->marks.size = 0;
    if (out->repetitions.size > 0 || out->definitions.size > 0)
        TRY(mark_rows(out, h->entry_count, leaf->defined_at, err));
    if (leaf->list_depth == 1)
        out->repetitions.size = 0;
    return STOKER_OK;
}
