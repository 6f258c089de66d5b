/* What 64 bytes of a text are, as one bit for each. All bytes of a character have its class. */
#ifndef STOKER_TRANSFORMS_TEXT_SPLITTERS_MASKS_H
#define STOKER_TRANSFORMS_TEXT_SPLITTERS_MASKS_H

#include "transforms/text/characters.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* So that a caller pays only for the masks that it uses. */
#define MASKS_INLINE static inline __attribute__((always_inline))

enum { BLOCK = 64 };

typedef struct masks {
    uint64_t valid; /* before the text's end; no other mask has bits beyond */
    uint64_t letter, number, space, punctuation;
    uint64_t blank, newline, apostrophe; /* ' ', \r or \n, and ' */
    uint64_t wide, inner;                /* not ASCII, and not a character's first byte */
} masks;

static inline uint64_t bits_below(size_t count)
{
    return count >= BLOCK ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static inline size_t lowest_bit(uint64_t bits)
{
    return (size_t)__builtin_ctzll(bits);
}

/* The bytes that are from `low` to `high` once the bits of `set` are set in them. */
MASKS_INLINE uint64_t bytes_between(const uint8_t *p, uint8_t set, uint8_t low, uint8_t high)
{
    uint64_t bits = 0;
#ifdef __SSE2__
#pragma GCC unroll 4
    for (int i = 0; i < BLOCK; i += 16) {
        __m128i bytes =
            _mm_or_si128(_mm_loadu_si128((const void *)(p + i)), _mm_set1_epi8((char)set));
        __m128i found =
            low == high ? _mm_cmpeq_epi8(bytes, _mm_set1_epi8((char)low))
                        : _mm_cmpgt_epi8(_mm_set1_epi8((char)(high - low + 0x81)),
                                         _mm_add_epi8(bytes, _mm_set1_epi8((char)(0x80 - low))));
        bits |= (uint64_t)_mm_movemask_epi8(found) << i;
    }
#else
    for (int i = 0; i < BLOCK; i++)
        bits |= (uint64_t)((uint8_t)((p[i] | set) - low) <= high - low) << i;
#endif
    return bits;
}

MASKS_INLINE uint64_t bytes_equal(const uint8_t *p, uint8_t byte)
{
    return bytes_between(p, 0, byte, byte);
}

MASKS_INLINE void classify_wide(const uint8_t *p, masks *m)
{
    m->inner = bytes_between(p, 0, 0x80, 0xbf) & m->valid;
    for (uint64_t left = m->wide; left;) {
        const uint8_t *start = p + lowest_bit(left);
        while (is_continuation(*start))
            start--;
        character c = character_at(start);
        uint64_t bits = left & bits_below((size_t)(start + c.size - p));
        unsigned found = class_beyond_ascii(c.code);
        m->letter |= found & CLASS_LETTER ? bits : 0;
        m->number |= found & CLASS_NUMBER ? bits : 0;
        m->space |= found & CLASS_SPACE ? bits : 0;
        m->punctuation |= found & CLASS_PUNCTUATION ? bits : 0;
        left ^= bits;
    }
}

/* `at` may be at or past the end. */
MASKS_INLINE masks masks_at(span text, size_t at)
{
    if (at >= text.size)
        return (masks){0};
    const uint8_t *p = text.data + at;
    uint64_t valid = bits_below(text.size - at);
    masks m = {.valid = valid,
               .letter = bytes_between(p, 0x20, 'a', 'z') & valid,
               .number = bytes_between(p, 0, '0', '9') & valid,
               .blank = bytes_equal(p, ' ') & valid,
               .newline = (bytes_equal(p, '\n') | bytes_equal(p, '\r')) & valid,
               .apostrophe = bytes_equal(p, '\'') & valid,
               .wide = bytes_between(p, 0, 0x80, 0xff) & valid};
    m.space = m.blank | (bytes_between(p, 0, '\t', '\r') & valid);
    m.punctuation = bytes_between(p, 0, '!', '~') & valid & ~m.letter & ~m.number;
    if (m.wide)
        classify_wide(p, &m);
    return m;
}

#endif
