#include "datasets/parquet/place.h"

#include "base/error.h"
#include "datasets/index/varint.h"
#include "storage/streams/codec.h"

enum { PLACE_NUMBERS = sizeof(chunk_place) / sizeof(int64_t) };

size_t stored_width(stored_type type)
{
    static const uint8_t widths[PHYSICAL_TYPES] = {1, 4, 8, 12, 4, 8};
    return type.physical == PHYSICAL_FIXED_BYTES ? (size_t)type.length : widths[type.physical];
}

stoker_dtype given_dtype(stored_type type, stoker_dtype dtype)
{
    bool is_unsigned = dtype >= STOKER_UINT8 && dtype <= STOKER_UINT64;
    if (type.scale != NOT_DECIMAL)
        return STOKER_FLOAT64;
    switch (type.physical) {
    case PHYSICAL_BOOLEAN:
        return STOKER_BOOL;
    case PHYSICAL_INT32:
        return is_unsigned ? STOKER_UINT32 : STOKER_INT32;
    case PHYSICAL_INT64:
        return is_unsigned ? STOKER_UINT64 : STOKER_INT64;
    case PHYSICAL_INT96:
        return STOKER_INT64;
    case PHYSICAL_FLOAT:
        return STOKER_FLOAT32;
    case PHYSICAL_DOUBLE:
        return STOKER_FLOAT64;
    default:
        return stored_width(type) == 2 ? STOKER_FLOAT16 : 0;
    }
}

bool place_append(buffer *out, const chunk_place *place)
{
    int64_t numbers[PLACE_NUMBERS];
    memcpy(numbers, place, sizeof numbers);
    for (int i = 0; i < PLACE_NUMBERS; i++)
        if (!varint_append(out, numbers[i]))
            return false;
    return true;
}

static bool type_suits(stored_type type, const schema_node *leaf)
{
    if (type.physical < 0 || type.physical >= PHYSICAL_TYPES || type.scale < NOT_DECIMAL ||
        type.scale > MAX_DECIMAL_SCALE || type.length > MAX_PAGE_BYTES ||
        (type.physical == PHYSICAL_FIXED_BYTES && type.length < 1))
        return false;
    if (leaf->type == NODE_NUMBER)
        return given_dtype(type, leaf->dtype) != 0;
    return type.scale == NOT_DECIMAL &&
           (leaf->type == NODE_NULL || type.physical >= PHYSICAL_BYTES);
}

stoker_status place_read(const chunk_address *chunk, chunk_place *out, stoker_error *err)
{
    int64_t numbers[PLACE_NUMBERS] = {0};
    span in = chunk->place;
    bool is_whole = true;
    for (int i = 0; i < PLACE_NUMBERS; i++)
        is_whole = is_whole && varint_read(&in, &numbers[i]);
    memcpy(out, numbers, sizeof numbers);
    byte_range file = {0, chunk->file->size};
    if (!is_whole || !range_lies_in(out->pages, file) || !range_lies_in(out->page_index, file) ||
        out->page_index.size > MAX_FOOTER_BYTES || out->dictionary_bytes < 0 ||
        out->dictionary_bytes > out->pages.size || out->codec < 0 || out->codec >= CODEC_COUNT ||
        !type_suits(out->type, chunk->leaf))
        return FAIL(err, STOKER_ERROR_DATA, "the index does not describe this file");
    return STOKER_OK;
}
