/* What one row holds of one leaf. Arrow has offsets and bits where a leaf_row has levels, and every
 * node counts as nullable. Nothing in a buffer is trusted. */
#include <stdlib.h>

#include "datasets/arrow/arrow_run.h"

#define MAX_ROW_ENTRIES ((int64_t)1 << 26)

static run part_of(const run *r, int64_t skipped, int64_t count)
{
    return (run){r->array,
                 r->rest,
                 r->first + skipped,
                 count,
                 r->level,
                 r->list_depth,
                 skipped ? r->list_depth : r->repetition};
}

static stoker_status add_entries(arrow_reader *r, const run *n, int definition, stoker_error *err)
{
    if (n->count > MAX_ROW_ENTRIES - (int64_t)r->definitions.size)
        return FAIL(err, STOKER_ERROR_DATA, "the row has more than the limit of 2^26 values");
    uint8_t *definitions = buffer_extend(&r->definitions, (size_t)n->count);
    uint8_t *repetitions = buffer_extend(&r->repetitions, (size_t)n->count);
    if (!definitions || !repetitions)
        return FAIL_MEMORY(err);
    memset(definitions, definition, (size_t)n->count);
    memset(repetitions, n->list_depth, (size_t)n->count);
    repetitions[0] = (uint8_t)n->repetition;
    return STOKER_OK;
}

/* ---- Nesting ---- */

static stoker_status walk(arrow_reader *r, const run *n, stoker_error *err);

static stoker_status walk_list(arrow_reader *r, const run *n, stoker_error *err)
{
    const arrow_array *a = n->array;
    const uint8_t *offsets = NULL, *lengths = NULL;
    if (a->kind != ARRAY_FIXED_LIST)
        TRY(get_items(r, n, a->first, n->count + (a->kind == ARRAY_LIST), &r->offsets[n->level],
                      &offsets, err));
    if (a->kind == ARRAY_LIST_VIEW)
        TRY(get_items(r, n, a->second, n->count, &r->lengths[n->level], &lengths, err));
    run items = {.rest = n->rest, .level = n->level + 2, .list_depth = n->list_depth + 1};
    items.array = place_take(&items.rest);
    for (int64_t i = 0; i < n->count; i++) {
        run list = part_of(n, i, 1);
        if (offsets)
            items.first = offset_at(offsets, n, i);
        else if (!checked_mul(list.first, (int64_t)a->width, &items.first))
            return FAIL_ARRAY(err);
        items.count = lengths   ? offset_at(lengths, n, i)
                      : offsets ? offset_at(offsets, n, i + 1) - items.first
                                : a->width;
        items.repetition = list.repetition;
        TRY(items.count == 0 ? add_entries(r, &list, n->level + 1, err) : walk(r, &items, err));
    }
    return STOKER_OK;
}

static stoker_status walk_indices(arrow_reader *r, const run *n, stoker_error *err)
{
    const uint8_t *indices;
    size_t width = (size_t)n->array->width;
    TRY(get_items(r, n, n->array->first, n->count, &r->offsets[n->level], &indices, err));
    for (int64_t i = 0; i < n->count; i++) {
        uint64_t index = load_little_endian(indices + (size_t)i * width, width);
        bool is_negative = n->array->scale && index >> (8 * width - 1);
        run entry = part_of(n, i, 1);
        while ((entry.array = place_take(&entry.rest)) && index >= (uint64_t)entry.array->length)
            index -= (uint64_t)entry.array->length;
        if (is_negative || !entry.array || entry.array->kind < ARRAY_NULL)
            return FAIL(err, STOKER_ERROR_DATA, "an index lies outside its dictionary");
        entry.first = (int64_t)index;
        TRY(walk(r, &entry, err));
    }
    return STOKER_OK;
}

/* The elements are not null. */
static stoker_status walk_present(arrow_reader *r, const run *n, stoker_error *err)
{
    array_kind kind = n->array->kind;
    if (kind == ARRAY_STRUCT) {
        run members = *n;
        members.array = place_take(&members.rest);
        members.level++;
        return walk(r, &members, err);
    }
    if (kind <= ARRAY_INDICES)
        return kind == ARRAY_INDICES ? walk_indices(r, n, err) : walk_list(r, n, err);
    if (n->level + 1 != r->leaf->defined_at || n->list_depth != r->leaf->list_depth)
        return FAIL_ARRAY(err);
    TRY(add_entries(r, n, n->level + 1, err));
    return arrow_add_values(r, n, err);
}

/* A place may come from somebody else's index. */
static bool suits_leaf(const arrow_array *a, const schema_node *leaf)
{
    bool is_number = leaf->type == NODE_NUMBER, has_offsets = a->width == 4 || a->width == 8;
    switch (a->kind) {
    case ARRAY_STRUCT:
    case ARRAY_NULL:
        return true;
    case ARRAY_LIST:
    case ARRAY_LIST_VIEW:
        return has_offsets;
    case ARRAY_FIXED_LIST:
        return a->width >= 0;
    case ARRAY_INDICES:
        return a->width >= 1 && a->width <= 8;
    case ARRAY_BOOL:
        return is_number && leaf->dtype == STOKER_BOOL;
    case ARRAY_NUMBER:
        return is_number && (size_t)a->width == stoker_dtype_size(leaf->dtype);
    case ARRAY_DECIMAL:
        return is_number && leaf->dtype == STOKER_FLOAT64 && a->width >= 1 && a->width <= 32;
    default:
        return !is_number &&
               (a->kind == ARRAY_BYTES   ? has_offsets
                : a->kind == ARRAY_VIEWS ? a->width == VIEW_BYTES
                                         : a->kind == ARRAY_FIXED_BYTES && a->width >= 0);
    }
}

static stoker_status walk(arrow_reader *r, const run *n, stoker_error *err)
{
    const arrow_array *a = n->array;
    if (!a || !suits_leaf(a, r->leaf) || n->level >= min_i64(r->leaf->defined_at, MAX_LEVEL) ||
        n->first < 0 || n->count < 1 || n->count > MAX_ROW_ENTRIES || a->length < n->count ||
        n->first > a->length - n->count)
        return FAIL_ARRAY(err);
    if (a->kind == ARRAY_NULL)
        return add_entries(r, n, n->level, err);
    if (a->validity.size == 0)
        return walk_present(r, n, err);
    /* A dictionary's values have the level of their indices, whose bits are still in use. */
    const uint8_t *bits;
    buffer *room = a->kind > ARRAY_INDICES ? &r->lengths[n->level] : &r->bits[n->level];
    TRY(get_bits(r, n, a->validity, room, &bits, err));
    for (int64_t i = 0, end; i < n->count; i = end) {
        bool is_present = bit_at(bits, n, i);
        for (end = i + 1; end < n->count && bit_at(bits, n, end) == is_present;)
            end++;
        run part = part_of(n, i, end - i);
        TRY(is_present ? walk_present(r, &part, err) : add_entries(r, &part, n->level, err));
    }
    return STOKER_OK;
}

/* ---- Rows ---- */

stoker_status arrow_read_row(void *reader, const chunk_address *chunk, int64_t row, leaf_row *out,
                             stoker_error *err)
{
    arrow_reader *r = reader;
    r->leaf = chunk->leaf;
    r->definitions.size = r->repetitions.size = r->texts.size = r->values.size = 0;
    r->value_count = r->value_bytes = 0;
    r->in_map = NULL;
    TRY(arrow_bytes_turn_to(&r->bytes, chunk, err));
    run whole = {.rest = chunk->place, .first = row, .count = 1};
    whole.array = place_take(&whole.rest);
    TRY(walk(r, &whole, err));
    span *texts = (span *)r->texts.data;
    for (size_t i = 0, copied = 0; i < r->texts.size / sizeof *texts; i++) {
        if (!texts[i].data) {
            texts[i].data = r->values.data + copied;
            copied += texts[i].size;
        }
    }
    *out = (leaf_row){(int64_t)r->definitions.size, r->definitions.data, r->repetitions.data,
                      r->value_count};
    if (r->leaf->type != NODE_NUMBER) {
        out->texts = texts;
    } else {
        out->numbers = r->in_map ? r->in_map : r->values.data;
        out->dtype = r->leaf->dtype;
    }
    return STOKER_OK;
}

void arrow_free_reader(void *reader)
{
    arrow_reader *r = reader;
    arrow_bytes_free(&r->bytes);
    for (int i = 0; i < MAX_LEVEL; i++) {
        buffer_free(&r->bits[i]);
        buffer_free(&r->offsets[i]);
        buffer_free(&r->lengths[i]);
    }
    buffer *others[] = {&r->definitions, &r->repetitions, &r->texts, &r->values, &r->scratch};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        buffer_free(others[i]);
    free(r);
}

void *arrow_new_reader(const reader_setup *setup)
{
    arrow_reader *r = calloc(1, sizeof *r);
    if (!r || (arrow_bytes_init(&r->bytes, setup) && buffer_reserve(&r->values, 1)))
        return r;
    arrow_free_reader(r);
    return NULL;
}
