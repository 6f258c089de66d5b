/* Reading coded data at any bit. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_BITS_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_BITS_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

#include "transforms/image/codecs/jpeg/huffman.h"

enum { LOADED_BITS = 57 };

/* At least LOADED_BITS from `position`, at the top. */
static inline uint64_t bits_at(const uint8_t *data, uint64_t position)
{
    uint64_t word;
    memcpy(&word, data + position / 8, sizeof word);
    return be64toh(word) << position % 8;
}

/* What leaves at the top comes in at the bottom. */
static inline uint64_t turn(uint64_t window, uint64_t bits)
{
    return window << (bits & 63) | window >> (-bits & 63);
}

typedef struct bit_reader {
    const uint8_t *data;
    const value_lookup *values;
    uint64_t position;
    uint64_t window; /* at least the next LOADED_BITS, from the top */
    /* The window before, rotated by what was consumed. So it ends with the last token, and begins
     * with enough bits for the next lookup, which need not wait for `window` to be loaded. */
    uint64_t turned;
} bit_reader;

static inline bit_reader reader_at(const uint8_t *data, const value_lookup *values,
                                   uint64_t position)
{
    uint64_t window = bits_at(data, position);
    return (bit_reader){data, values, position, window, window};
}

static inline void consume(bit_reader *r, uint64_t bits)
{
    r->turned = turn(r->window, bits);
    r->position += bits;
    r->window = bits_at(r->data, r->position);
}

/* Without consuming it. UNRESOLVED for damaged data. */
static inline token next_token(const bit_reader *r, const token_table *table)
{
    token t = table->lookup[r->turned >> (64 - SHORT_LOOKUP_BITS)];
    return __builtin_expect(t.advance == UNRESOLVED, false)
               ? huffman_search(&table->code, r->window)
               : t;
}

#endif
