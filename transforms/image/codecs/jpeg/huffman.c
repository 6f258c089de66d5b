#include "transforms/image/codecs/jpeg/huffman.h"

enum { MAX_AC_BITS = 10, SIXTEEN_ZEROS = 0xf0, LIBJPEG_MAX_DC_SYMBOL = 15 };

static const token unresolved = {.advance = UNRESOLVED};

static bool is_for_dc(code_kind kind)
{
    return kind == CODE_DC || kind == CODE_PARTIAL_DC;
}

static inline token make_token(int code_bits, int value_bits, int advance)
{
    return (token){(uint8_t)(code_bits + value_bits), (uint8_t)advance,
                   (uint16_t)((1 << value_bits) - 1)};
}

/* A symbol's high half counts the zeros before a value, and its low half that value's bits. */
token huffman_token(const huffman_code *code, int length, int32_t number)
{
    int symbol = code->symbols[number + code->offsets[length - 1]];
    int zeros = symbol >> 4, size = symbol & 15;
    if (is_for_dc(code->kind))
        return symbol <= MAX_VALUE_BITS ? make_token(length, size, 1) : unresolved;
    if (size == 0 && symbol != SIXTEEN_ZEROS)
        return zeros == 0 || code->kind != CODE_AC ? make_token(length, zeros, END_OF_BLOCK)
                                                   : unresolved;
    int most_bits = code->kind == CODE_REFINEMENT ? 1 : MAX_AC_BITS;
    return size <= most_bits ? make_token(length, size, zeros + 1) : unresolved;
}

token huffman_search(const huffman_code *code, uint64_t bits)
{
    uint16_t top = (uint16_t)(bits >> (64 - MAX_CODE_BITS)), length = 1;
    for (int i = 0; i < MAX_CODE_BITS; i++)
        length += top >= code->ends[i];
    return length > MAX_CODE_BITS ? unresolved
                                  : huffman_token(code, length, top >> (MAX_CODE_BITS - length));
}

/* Codes count upwards, and gain a zero bit with each length. None may be all ones. */
static bool assign_codes(huffman_code *code, const huffman_spec *spec, code_kind kind)
{
    *code = (huffman_code){kind, spec->symbols};
    int32_t next = 0, symbols = 0;
    for (int length = 1; length <= MAX_CODE_BITS; length++, next *= 2) {
        code->offsets[length - 1] = symbols - next;
        symbols += spec->counts[length - 1];
        next += spec->counts[length - 1];
        code->ends[length - 1] = (uint16_t)(next << (MAX_CODE_BITS - length));
        if (next >= 1 << length)
            return false;
    }
    /* In a progressive file libjpeg fails if a DC outgrows 32 bits, even below the region. */
    int largest = kind == CODE_PARTIAL_DC ? MAX_VALUE_BITS : LIBJPEG_MAX_DC_SYMBOL;
    for (int32_t i = 0; is_for_dc(kind) && i < symbols; i++)
        if (spec->symbols[i] > largest)
            return false;
    return true;
}

static void fill_lookup(token *lookup, int lookup_bits, const huffman_code *code)
{
    int32_t at = 0;
    for (int length = 1; length <= lookup_bits; length++) {
        int spare_bits = lookup_bits - length;
        int32_t end = code->ends[length - 1] >> (MAX_CODE_BITS - length);
        for (int32_t number = at >> spare_bits; number < end; number++) {
            token found = huffman_token(code, length, number);
            if (found.bits > MAX_LOOKED_UP_BITS)
                found = unresolved;
            while (at < (number + 1) << spare_bits)
                lookup[at++] = found;
        }
    }
    while (at < 1 << lookup_bits)
        lookup[at++] = unresolved;
}

static void fill_long_lookup(token *lookup, const huffman_code *code)
{
    int32_t at = FIRST_LONG_CODE;
    for (int length = 1; length <= MAX_CODE_BITS; length++) {
        int spare_bits = MAX_CODE_BITS - length;
        while (at < code->ends[length - 1]) {
            token found = huffman_token(code, length, at >> spare_bits);
            for (int32_t end = ((at >> spare_bits) + 1) << spare_bits; at < end; at++)
                lookup[at - FIRST_LONG_CODE] = found;
        }
    }
    for (; at < 1 << MAX_CODE_BITS; at++)
        lookup[at - FIRST_LONG_CODE] = unresolved;
}

bool token_table_build(token_table *table, const huffman_spec *spec, code_kind kind)
{
    if (!spec || !assign_codes(&table->code, spec, kind))
        return false;
    fill_lookup(table->lookup, SHORT_LOOKUP_BITS, &table->code);
    return true;
}

/* A value that starts with a 0 is negative, and counts from -mask. */
static int16_t value_of(uint32_t raw, uint32_t mask)
{
    return (int16_t)(raw > mask / 2 ? (int32_t)raw : (int32_t)raw - (int32_t)mask);
}

/* Written so that the compiler can use vectors. */
static inline void count_up(int16_t *out, int first, int count)
{
    enum { RUN = 8 };
    for (int done = 0; done < count; done += RUN)
        for (int16_t i = 0; i < (int16_t)RUN; i++)
            out[done + i] = (int16_t)(first + done + i);
}

/* From the shortest up, since counting may go on past its end. */
void value_lookup_build(value_lookup *lookup)
{
    lookup->values[0] = 0;
    for (int half = 1; half < 1 << MAX_VALUE_BITS; half *= 2) {
        int mask = 2 * half - 1;
        count_up(&lookup->values[mask], -mask, half);
        count_up(&lookup->values[mask + half], half, half);
    }
}

/* What may follow a pair's first token. */
typedef struct sequels {
    const huffman_code *code;
    token tokens[1 << AC_LOOKUP_BITS];
} sequels;

/* The entries that begin with `first` and go on for `spare_bits`. Only the second token's code must
 * lie within those; its value may go on after them. */
static void fill_pairs(token_pair *out, token first, int16_t value, int spare_bits,
                       const sequels *s)
{
    /* The short codes come first. */
    int paired = s->code->ends[spare_bits - 1] >> (MAX_CODE_BITS - spare_bits), i = 0;
    for (; i < paired; i++) {
        token next = s->tokens[i << (AC_LOOKUP_BITS - spare_bits)];
        token both = {(uint8_t)(first.bits + next.bits), (uint8_t)(first.advance + next.advance),
                      next.mask};
        if (next.advance == UNRESOLVED || both.bits > MAX_LOOKED_UP_BITS)
            out[i] = lone_token(first);
        else
            out[i] = (token_pair){both, first.bits, first.advance, value};
    }
    for (; i < 1 << spare_bits; i++)
        out[i] = lone_token(first);
}

static void fill_pair_lookup(token_pair *lookup, int lookup_bits, const token *firsts,
                             const sequels *s)
{
    for (int i = 0; i < 1 << lookup_bits;) {
        token first = firsts[i];
        int spare_bits = lookup_bits - first.bits;
        if (first.advance > MAX_FIRST_ADVANCE || spare_bits <= 0) {
            lookup[i++] = lone_token(first);
            continue;
        }
        int16_t value = value_of((uint32_t)(i >> spare_bits) & first.mask, first.mask);
        fill_pairs(&lookup[i], first, value, spare_bits, s);
        i += 1 << spare_bits;
    }
}

bool huffman_build(huffman_tables *tables, const jpeg_component *component)
{
    if (!assign_codes(&tables->dc, component->dc, CODE_DC) ||
        !assign_codes(&tables->ac, component->ac, CODE_AC))
        return false;
    sequels ac;
    ac.code = &tables->ac;
    token closing[1 << SHORT_LOOKUP_BITS];
    fill_lookup(ac.tokens, AC_LOOKUP_BITS, &tables->ac);
    fill_lookup(closing, SHORT_LOOKUP_BITS, &tables->ac);
    fill_lookup(tables->dc_lookup, SHORT_LOOKUP_BITS, &tables->dc);
    fill_long_lookup(tables->long_lookup, &tables->ac);
    fill_pair_lookup(tables->ac_lookup, AC_LOOKUP_BITS, ac.tokens, &ac);
    fill_pair_lookup(tables->opening_lookup, SHORT_LOOKUP_BITS, tables->dc_lookup, &ac);
    for (int i = 0; i < 1 << SHORT_LOOKUP_BITS; i++)
        tables->closing_lookup[i] = lone_token(closing[i]);
    return true;
}
