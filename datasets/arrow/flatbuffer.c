#include "datasets/arrow/flatbuffer.h"

#include "datasets/arrays/array_view.h"

static uint64_t load(flat_buffer *b, size_t at, size_t size)
{
    if (at <= b->bytes.size && size <= b->bytes.size - at)
        return load_little_endian(b->bytes.data + at, size);
    b->is_damaged = true;
    return 0;
}

static size_t follow(flat_buffer *b, size_t at)
{
    size_t distance = load(b, at, FLAT_REFERENCE);
    b->is_damaged |= distance == 0;
    return distance ? at + distance : 0;
}

/* 0 if it is absent. */
static size_t field_at(flat_table t, int field)
{
    if (!t.at)
        return 0;
    size_t entries = t.at - (size_t)(int64_t)(int32_t)load(t.buffer, t.at, 4);
    size_t entry = 4 + 2 * (size_t)field;
    size_t distance = entry < load(t.buffer, entries, 2) ? load(t.buffer, entries + entry, 2) : 0;
    return distance ? t.at + distance : 0;
}

flat_table flat_root(flat_buffer *b)
{
    return (flat_table){b, follow(b, 0)};
}

int64_t flat_integer(flat_table t, int field, size_t size, int64_t fallback)
{
    size_t at = field_at(t, field), unused = 64 - 8 * size;
    return at ? (int64_t)(load(t.buffer, at, size) << unused) >> unused : fallback;
}

flat_table flat_child(flat_table t, int field)
{
    size_t at = field_at(t, field);
    return (flat_table){t.buffer, at ? follow(t.buffer, at) : 0};
}

flat_vector flat_list(flat_table t, int field, size_t item_size)
{
    size_t at = flat_child(t, field).at, count = at ? load(t.buffer, at, 4) : 0;
    if (count > 0 && count > (t.buffer->bytes.size - at - 4) / item_size) {
        t.buffer->is_damaged = true;
        count = 0;
    }
    return (flat_vector){t.buffer, count ? at + 4 : 0, count};
}

span flat_text(flat_table t, int field)
{
    flat_vector v = flat_list(t, field, 1);
    return (span){t.buffer->bytes.data + v.at, v.count};
}

flat_table flat_table_at(flat_vector v, size_t index)
{
    return (flat_table){v.buffer, follow(v.buffer, v.at + FLAT_REFERENCE * index)};
}

int64_t flat_word_at(flat_vector v, size_t word)
{
    return (int64_t)load(v.buffer, v.at + 8 * word, 8);
}
