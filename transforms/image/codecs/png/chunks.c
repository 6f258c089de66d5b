#include "transforms/image/codecs/png/chunks.h"

#include <string.h>

#include "transforms/image/codecs/decoder.h"

enum { SIGNATURE_SIZE = 8, LENGTH_SIZE = 4, TYPE_SIZE = 4, CRC_SIZE = 4 };

static bool read_chunk(span rest, png_chunk *out)
{
    const uint8_t *length = span_skip(&rest, LENGTH_SIZE);
    size_t size = length ? unpack_integer(length, LENGTH_SIZE, true) : 0;
    const uint8_t *type = length ? span_skip(&rest, TYPE_SIZE + size + CRC_SIZE) : NULL;
    if (!type)
        return false;
    *out = (png_chunk){{type + TYPE_SIZE, size},
                       {type, TYPE_SIZE + size},
                       unpack_integer(type + TYPE_SIZE + size, CRC_SIZE, true),
                       rest};
    return true;
}

bool png_chunk_find(span file, const char *type, png_chunk *out)
{
    span_skip(&file, SIGNATURE_SIZE);
    for (; read_chunk(file, out); file = out->rest)
        if (memcmp(out->checked.data, type, TYPE_SIZE) == 0)
            return true;
    return false;
}

bool png_chunk_next_alike(png_chunk *chunk)
{
    const uint8_t *type = chunk->checked.data;
    return read_chunk(chunk->rest, chunk) && memcmp(chunk->checked.data, type, TYPE_SIZE) == 0;
}
