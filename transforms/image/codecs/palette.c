#include "transforms/image/codecs/palette.h"

#include <string.h>

#include "base/sizes.h"

void palette_init(palette *p, int bits, picture colours)
{
    *p = (palette){.bits = bits};
    for (int64_t i = 0; i < colours.width; i++)
        memcpy(p->colours[i], picture_at(colours, i, 0), RGB);
    for (int nibble = 0; bits < 8 && nibble < 16; nibble++) {
        uint8_t *pixel = p->nibbles[nibble];
        for (int shift = 4 - bits; shift >= 0; shift -= bits, pixel += RGB)
            memcpy(pixel, p->colours[nibble >> shift & ((1 << bits) - 1)], RGB);
    }
}

/* Each move here and below runs over into the place of the next. */
static void expand_bytes(const palette *p, const uint8_t *from, const uint8_t *end, uint8_t *to)
{
#pragma GCC unroll 4
    for (; from < end; from++, to += RGB)
        memcpy(to, p->colours[*from], sizeof *p->colours);
}

static void expand_nibbles(const palette *p, const uint8_t *from, const uint8_t *end, uint8_t *to)
{
    size_t step = (size_t)(4 / p->bits) * RGB;
    for (; from < end; from++, to += 2 * step) {
        size_t byte = *from;
        memcpy(to, p->nibbles[byte >> 4], sizeof *p->nibbles);
        memcpy(to + step, p->nibbles[byte & 15], sizeof *p->nibbles);
    }
}

picture palette_expand(const palette *p, const uint8_t *packed, int64_t left, int64_t count,
                       uint8_t *room)
{
    int per_byte = 8 / p->bits;
    const uint8_t *end = packed + divide_up(left + count, per_byte);
    (p->bits == 8 ? expand_bytes : expand_nibbles)(p, packed + left / per_byte, end, room);
    return (picture){room + left % per_byte * RGB, count, 1, count * RGB, RGB};
}
