#include "datasets/parquet/thrift.h"

#include "datasets/index/varint.h"

enum { STOP, YES, NO, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, SET, MAP, STRUCT, UUID };
enum { DEEPEST = 16, LONG_COUNT = 15 };

static inline bool skip_bytes(span *in, uint64_t count)
{
    if (count > in->size)
        return false;
    *in = text_from(*in, count);
    return true;
}

static inline bool read_byte(span *in, int *byte)
{
    *byte = in->size > 0 ? in->data[0] : 0;
    return skip_bytes(in, 1);
}

/* `*field` holds the number of the field before. */
static inline bool read_field_head(span *in, int64_t *field, int *type)
{
    int byte;
    if (!read_byte(in, &byte))
        return false;
    *type = byte & 15;
    *field += byte >> 4;
    return byte >> 4 || byte == STOP || (varint_read(in, field) && *field == (int16_t)*field);
}

static bool read_list_head(span *in, thrift_list *out)
{
    int byte;
    if (!read_byte(in, &byte))
        return false;
    uint64_t count = (uint64_t)byte >> 4;
    if (count == LONG_COUNT && !unsigned_varint_read(in, &count))
        return false;
    *out = (thrift_list){*in, (int64_t)count, byte & 15};
    return count <= in->size;
}

static bool skip_compound(span *in, int type, int depth);

/* A field's bool lies in its type, and an item's takes a byte. */
static inline bool skip_value(span *in, int type, bool is_item, int depth)
{
    uint64_t number;
    switch (type) {
    case YES:
    case NO:
        return skip_bytes(in, is_item);
    case BYTE:
        return skip_bytes(in, 1);
    case I16:
    case I32:
    case I64:
        return unsigned_varint_read(in, &number);
    case DOUBLE:
        return skip_bytes(in, 8);
    case UUID:
        return skip_bytes(in, 16);
    case BINARY:
        return unsigned_varint_read(in, &number) && skip_bytes(in, number);
    default:
        return depth < DEEPEST && skip_compound(in, type, depth + 1);
    }
}

static bool skip_map(span *in, int depth)
{
    uint64_t count;
    int types = 0;
    if (!unsigned_varint_read(in, &count) || (count > 0 && !read_byte(in, &types)))
        return false;
    for (; count > 0; count--)
        if (!skip_value(in, types >> 4, true, depth) || !skip_value(in, types & 15, true, depth))
            return false;
    return true;
}

static bool skip_compound(span *in, int type, int depth)
{
    if (type == STRUCT) {
        for (int64_t field = 0; read_field_head(in, &field, &type);)
            if (type == STOP || !skip_value(in, type, false, depth))
                return type == STOP;
        return false;
    }
    if (type == MAP)
        return skip_map(in, depth);
    thrift_list list;
    if ((type != LIST && type != SET) || !read_list_head(in, &list))
        return false;
    for (; list.count > 0; list.count--)
        if (!skip_value(in, list.type, true, depth))
            return false;
    return true;
}

static bool read_value(span *in, int type, int64_t *number, span *bytes)
{
    if (type >= I16 && type <= I64)
        return varint_read(in, number);
    span start = *in;
    if (!skip_value(in, type, false, 0))
        return false;
    *bytes = (span){start.data, start.size - in->size};
    *number = type == BYTE ? start.data[0] : type == YES;
    return true;
}

bool thrift_read(span *in, thrift_struct *out)
{
    memset(out->types, STOP, sizeof out->types);
    int type;
    for (int64_t field = 0; read_field_head(in, &field, &type);) {
        if (type == STOP)
            return true;
        int kept = field > 0 && field < THRIFT_FIELDS ? (int)field : 0;
        if (!read_value(in, type, &out->numbers[kept], &out->bytes[kept]))
            return false;
        out->types[kept] = (uint8_t)type;
    }
    return false;
}

int64_t thrift_number(const thrift_struct *s, int field, int64_t absent)
{
    return s->types[field] >= YES && s->types[field] <= I64 ? s->numbers[field] : absent;
}

span thrift_bytes(const thrift_struct *s, int field)
{
    if (s->types[field] != BINARY)
        return (span){0};
    span bytes = s->bytes[field];
    unsigned_varint_read(&bytes, &(uint64_t){0});
    return bytes;
}

thrift_list thrift_items(const thrift_struct *s, int field)
{
    thrift_list list = {0};
    if (s->types[field] == LIST)
        read_list_head(&(span){s->bytes[field].data, s->bytes[field].size}, &list);
    return list;
}

bool thrift_child(const thrift_struct *s, int field, thrift_struct *out)
{
    span bytes = s->types[field] == STRUCT ? s->bytes[field] : (span){0};
    return thrift_read(&bytes, out);
}

int thrift_choice(const thrift_struct *s)
{
    for (int field = 1; field < THRIFT_FIELDS; field++)
        if (s->types[field] != STOP)
            return field;
    return 0;
}

bool thrift_next(thrift_list *list, thrift_struct *out)
{
    return list->type == STRUCT && list->count-- > 0 && thrift_read(&list->items, out);
}

bool thrift_next_number(thrift_list *list, int64_t *out)
{
    return list->type >= I16 && list->type <= I64 && list->count-- > 0 &&
           varint_read(&list->items, out);
}

bool thrift_skip(thrift_list *list, span *item)
{
    *item = list->items;
    bool is_there = list->count-- > 0 && skip_value(&list->items, list->type, true, 0);
    item->size -= list->items.size;
    return is_there;
}
