/* Taking the numbers and texts of a leaf. */
#include "datasets/arrow/arrow_run.h"
#include "datasets/columns/decimal.h"

#define MAX_ROW_BYTES GIB

enum { LONGEST_INLINE_VIEW = 12 };

static stoker_status count_bytes(arrow_reader *r, int64_t size, stoker_error *err)
{
    if (size < 0 || size > MAX_ROW_BYTES - r->value_bytes)
        return FAIL(err, STOKER_ERROR_DATA,
                    "an offset is damaged, or the row is past the limit of %s",
                    format_bytes(MAX_ROW_BYTES).text);
    r->value_bytes += size;
    return STOKER_OK;
}

static stoker_status add_text(arrow_reader *r, const arrow_array *a, arrow_buffer which,
                              int64_t start, int64_t size, stoker_error *err)
{
    span text = {NULL, (size_t)size};
    TRY(count_bytes(r, size, err));
    TRY(arrow_bytes_get(&r->bytes, a, which, start, size, &r->values, &text.data, err));
    text.data = arrow_bytes_are_mapped(&r->bytes, a) ? text.data : NULL;
    return buffer_append(&r->texts, &text, sizeof text) ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status add_view(arrow_reader *r, const run *n, const uint8_t *view, int64_t i,
                              stoker_error *err)
{
    const arrow_array *a = n->array;
    int64_t size = (int64_t)load_little_endian(view, 4);
    if (size <= LONGEST_INLINE_VIEW)
        return add_text(r, a, a->first, (n->first + i) * VIEW_BYTES + 4, size, err);
    uint64_t data = load_little_endian(view + 8, 4);
    return data < a->data_count
               ? add_text(r, a, a->data[data], (int64_t)load_little_endian(view + 12, 4), size, err)
               : FAIL_ARRAY(err);
}

static stoker_status add_texts(arrow_reader *r, const run *n, stoker_error *err)
{
    const arrow_array *a = n->array;
    const uint8_t *items;
    TRY(get_items(r, n, a->first, n->count + (a->kind == ARRAY_BYTES), &r->scratch, &items, err));
    for (int64_t i = 0; i < n->count; i++) {
        if (a->kind == ARRAY_VIEWS)
            TRY(add_view(r, n, items + VIEW_BYTES * i, i, err));
        else if (a->kind == ARRAY_FIXED_BYTES)
            TRY(add_text(r, a, a->first, (n->first + i) * a->width, a->width, err));
        else
            TRY(add_text(r, a, a->second, offset_at(items, n, i),
                         offset_at(items, n, i + 1) - offset_at(items, n, i), err));
    }
    return STOKER_OK;
}

/* A signed integer of any width. */
static long double load_wide(const uint8_t *bytes, int width)
{
    long double sum = bytes[width - 1] < 0x80 ? 0 : -1;
    while (width > 0)
        sum = 256 * sum + bytes[--width];
    return sum;
}

static stoker_status add_numbers(arrow_reader *r, const run *n, stoker_error *err)
{
    const arrow_array *a = n->array;
    size_t size = (size_t)n->count * stoker_dtype_size(r->leaf->dtype);
    const uint8_t *items;
    TRY(a->kind == ARRAY_BOOL ? get_bits(r, n, a->first, &r->scratch, &items, err)
                              : get_items(r, n, a->first, n->count, &r->scratch, &items, err));
    if (r->in_map && !buffer_append(&r->values, r->in_map, (size_t)r->value_bytes))
        return FAIL_MEMORY(err);
    bool stays =
        a->kind == ARRAY_NUMBER && r->value_bytes == 0 && arrow_bytes_are_mapped(&r->bytes, a);
    r->in_map = stays ? items : NULL;
    r->value_bytes += (int64_t)size;
    if (a->kind == ARRAY_NUMBER)
        return stays || buffer_append(&r->values, items, size) ? STOKER_OK : FAIL_MEMORY(err);
    void *room = buffer_extend(&r->values, size);
    for (int64_t i = 0; room && i < n->count; i++) {
        if (a->kind == ARRAY_BOOL)
            ((uint8_t *)room)[i] = bit_at(items, n, i);
        else
            ((double *)room)[i] =
                decimal_scaled(load_wide(items + i * a->width, a->width), a->scale);
    }
    return room ? STOKER_OK : FAIL_MEMORY(err);
}

stoker_status arrow_add_values(arrow_reader *r, const run *n, stoker_error *err)
{
    r->value_count += n->count;
    return n->array->kind <= ARRAY_DECIMAL ? add_numbers(r, n, err) : add_texts(r, n, err);
}
