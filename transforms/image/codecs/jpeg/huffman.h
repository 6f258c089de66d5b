/* Lookup tables for a JPEG's Huffman codes (ITU-T T.81, annexes C and F).
 *
 * Each lookup has to wait for the one before, which tells where its bits begin. That wait is most
 * of the time that decoding takes, so one lookup gives two AC coefficients where it can. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_HUFFMAN_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_HUFFMAN_H

#include "transforms/image/codecs/jpeg/header.h"

enum {
    AC_LOOKUP_BITS = 10,
    SHORT_LOOKUP_BITS = 9,
    LONG_LOOKUP_BITS = 9,
    MAX_FIRST_ADVANCE = 5, /* of a pair */
    FIRST_LONG_CODE = (1 << MAX_CODE_BITS) - (1 << LONG_LOOKUP_BITS),
    MAX_VALUE_BITS = 11,
    MAX_TOKEN_BITS = MAX_CODE_BITS + MAX_VALUE_BITS,
    MAX_LOOKED_UP_BITS = 19, /* in one entry; longer tokens are UNRESOLVED */
    /* Two values of `advance` that lead out of any block, and further than a run of zeros can. */
    END_OF_BLOCK = 128,
    UNRESOLVED = 192
};

/* A code and the bits of the value after it. */
typedef struct token {
    uint8_t bits;    /* of both */
    uint8_t advance; /* in zigzag order, from the last coefficient to this one */
    uint16_t mask;   /* as many ones as the value has bits */
} token;

/* Two tokens. The first lies wholly within the lookup, so its value is known. Where there is only
 * one, it is `both`, and the first is a zero in the same place. */
typedef struct token_pair {
    _Alignas(8) token both; /* with the sums of `bits` and `advance`, and the second's `mask` */
    uint8_t first_bits, first_advance;
    int16_t first_value;
} token_pair;

static inline token_pair lone_token(token t)
{
    return (token_pair){t, t.bits, t.advance, 0};
}

/* Every value, by its bits plus their mask. That takes fewer instructions than working it out. */
typedef struct value_lookup {
    int16_t values[2 << MAX_VALUE_BITS];
} value_lookup;

void value_lookup_build(value_lookup *lookup);

/* `bits` ends with the token's. */
static inline int16_t look_up_value(const value_lookup *lookup, token t, uint64_t bits)
{
    return lookup->values[(bits & t.mask) + t.mask];
}

typedef enum code_kind {
    CODE_DC,
    CODE_AC,
    /* Those of progressive files. An END_OF_BLOCK there is for `mask` + 1 + its bits blocks. */
    CODE_PARTIAL_DC,
    CODE_BAND,
    CODE_REFINEMENT
} code_kind;

typedef struct huffman_code {
    code_kind kind;
    const uint8_t *symbols;
    /* For the codes of 1 bit, 2 bits and so on: the number after the last, filled up with zeros to
     * MAX_CODE_BITS, and what to add to a code to index `symbols`. */
    uint16_t ends[MAX_CODE_BITS];
    int32_t offsets[MAX_CODE_BITS];
} huffman_code;

/* The lookups are indexed by the next bits. An UNRESOLVED entry is left to huffman_search. */
typedef struct huffman_tables {
    token_pair ac_lookup[1 << AC_LOOKUP_BITS];
    /* For a block's DC and what follows it; and for its last MAX_FIRST_ADVANCE coefficients, in
     * lone tokens, since the next may belong to another block. */
    token_pair opening_lookup[1 << SHORT_LOOKUP_BITS], closing_lookup[1 << SHORT_LOOKUP_BITS];
    token dc_lookup[1 << SHORT_LOOKUP_BITS];
    /* For long AC codes, which begin with ones: by the last bits of the next MAX_CODE_BITS. */
    token long_lookup[1 << LONG_LOOKUP_BITS];
    huffman_code ac, dc;
} huffman_tables;

/* False for the tables that libjpeg refuses. The file must outlive them. */
bool huffman_build(huffman_tables *tables, const jpeg_component *component);

/* For one token at a time. */
typedef struct token_table {
    token lookup[1 << SHORT_LOOKUP_BITS];
    huffman_code code;
} token_table;

/* As huffman_build. */
bool token_table_build(token_table *table, const huffman_spec *spec, code_kind kind);

/* For the code of that length and number, which must exist. UNRESOLVED as below. */
token huffman_token(const huffman_code *code, int length, int32_t number);

/* The token at the top of `bits`. UNRESOLVED if there is no such code, or if its symbol has no
 * meaning in an 8-bit image. */
token huffman_search(const huffman_code *code, uint64_t bits);

/* The same for an AC code, and faster if it is long. */
static inline token long_ac_token(const huffman_tables *tables, uint64_t bits)
{
    uint64_t index = (bits >> (64 - MAX_CODE_BITS)) - FIRST_LONG_CODE;
    return index < 1 << LONG_LOOKUP_BITS ? tables->long_lookup[index]
                                         : huffman_search(&tables->ac, bits);
}

#endif
