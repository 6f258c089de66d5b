/* Integers in as few bytes as they need, for indexes: seven bits a byte, with the sign lowest. */
#ifndef STOKER_DATASETS_INDEX_VARINT_H
#define STOKER_DATASETS_INDEX_VARINT_H

#include "base/text/text.h"

static inline bool varint_append(buffer *out, int64_t number)
{
    uint8_t bytes[10];
    size_t count = 0;
    uint64_t bits = number < 0 ? ~((uint64_t)number << 1) : (uint64_t)number << 1;
    for (; bits >= 0x80; bits >>= 7)
        bytes[count++] = (uint8_t)(bits | 0x80);
    bytes[count++] = (uint8_t)bits;
    return buffer_append(out, bytes, count);
}

static inline bool varint_read(span *in, int64_t *number)
{
    uint64_t bits = 0;
    for (int shift = 0; shift < 64 && in->size > 0; shift += 7) {
        uint8_t byte = *in->data++;
        in->size--;
        bits |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *number = (int64_t)(bits & 1 ? ~(bits >> 1) : bits >> 1);
            return true;
        }
    }
    return false;
}

/* A run of bytes after its length. */
static inline bool counted_append(buffer *out, span bytes)
{
    return varint_append(out, (int64_t)bytes.size) && buffer_append(out, bytes.data, bytes.size);
}

static inline bool counted_read(span *in, span *bytes)
{
    int64_t size;
    if (!varint_read(in, &size) || (uint64_t)size > in->size)
        return false;
    *bytes = (span){in->data, (size_t)size};
    *in = text_from(*in, bytes->size);
    return true;
}

#endif
