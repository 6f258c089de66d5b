/* A strand in each lane of a vector. States are worked out, which is cheaper than gathering. */
#include "transforms/image/codecs/jpeg/braid/braid.h"

#ifdef __x86_64__

#include <stddef.h>

#include "transforms/image/codecs/jpeg/gathered_bits.h"

enum { STEPS_PER_LOAD = 4, A_THEN_B_ELSE_C = 0xca /* for _mm512_ternarylogic_epi32 */ };
_Static_assert((int)MAX_STRANDS == LANES && MAX_TOKEN_BITS + MAX_LOOKED_UP_BITS <= LOADED_BITS,
               "a load lasts for two steps, of which the first may take a long code");

#define FIRST_BYTES 0x1111111111111111 /* of the lanes */
#define UPPER_HALVES 0xaaaaaaaa

/* By the number of a block's next coefficient: its lookup's place in huffman_tables, in pages, and
 * the shift that leaves an index in it. */
enum { PAGE_BITS = 12 };
#define IS_MIDDLE(k) ((k) > 0 && (k) + MAX_FIRST_ADVANCE < BLOCK_VALUES)
#define PAGE_OF(name) (offsetof(huffman_tables, name) >> PAGE_BITS)
#define LOOKUP_PAGE(k)                                                                             \
    (IS_MIDDLE(k) ? PAGE_OF(ac_lookup)                                                             \
     : (k) == 0   ? PAGE_OF(opening_lookup)                                                        \
                  : PAGE_OF(closing_lookup))
#define LOOKUP_SHIFT(k) (32 - (IS_MIDDLE(k) ? AC_LOOKUP_BITS : SHORT_LOOKUP_BITS))
_Static_assert((offsetof(huffman_tables, ac_lookup) | offsetof(huffman_tables, opening_lookup) |
                offsetof(huffman_tables, closing_lookup)) %
                       (1 << PAGE_BITS) ==
                   0,
               "lookups begin on pages");

/* The halves of a token_pair in each lane. */
typedef struct pairs {
    __m512i both, first;
} pairs;

typedef struct strands {
    lane_readers reader;
    __m512i states;
    __mmask16 waiting; /* at a code that was not in its lookup */
} strands;

static AVX512_INLINE __m512i by_coefficient(__m512i states, __m512i table)
{
    return _mm512_maskz_permutexvar_epi8(FIRST_BYTES, states, table);
}

#define SECOND_BYTE(i) ((i) % 16 + 1)

static AVX512_INLINE __m512i advance_of(__m512i halves)
{
    return _mm512_maskz_shuffle_epi8(FIRST_BYTES, halves, BYTES_OF(SECOND_BYTE));
}

/* Where the tables of each strand's block begin, in bytes from the start of the scan. */
static AVX512_INLINE __m512i tables_of(const braid *b, __m512i states)
{
    return _mm512_permutex2var_epi32(_mm512_loadu_si512(b->block_tables),
                                     _mm512_srli_epi32(states, 6),
                                     _mm512_loadu_si512(b->block_tables + LANES));
}

static AVX512_INLINE __m512i pair_offsets(const braid *b, const strands *s)
{
    __m512i index =
        _mm512_srlv_epi32(s->reader.high, by_coefficient(s->states, BYTES_OF(LOOKUP_SHIFT)));
    __m512i lookup = _mm512_slli_epi32(by_coefficient(s->states, BYTES_OF(LOOKUP_PAGE)), PAGE_BITS);
    return _mm512_add_epi32(_mm512_add_epi32(tables_of(b, s->states), lookup),
                            _mm512_slli_epi32(index, 3));
}

#define EVEN_HALF(i) ((i) / 4 * 8 + (i) % 4)
#define ODD_HALF(i) (EVEN_HALF(i) + 4)

static AVX512_INLINE pairs pairs_at(const braid *b, __m512i offsets)
{
    __m512i words[2];
    gather_words(b->scan, offsets, words);
    return (pairs){_mm512_permutex2var_epi8(words[0], BYTES_OF(EVEN_HALF), words[1]),
                   _mm512_permutex2var_epi8(words[0], BYTES_OF(ODD_HALF), words[1])};
}

/* Those that wait at a long AC code get it as a lone token. */
static AVX512_INLINE pairs pairs_or_long_codes(const braid *b, const strands *s)
{
    __m512i index = _mm512_sub_epi32(_mm512_srli_epi32(s->reader.high, 32 - MAX_CODE_BITS),
                                     EACH(FIRST_LONG_CODE));
    __mmask16 is_ac = _mm512_mask_test_epi32_mask(s->waiting, s->states, EACH(BLOCK_VALUES - 1));
    __mmask16 is_long = _mm512_mask_cmplt_epu32_mask(is_ac, index, EACH(1 << LONG_LOOKUP_BITS));
    __m512i lookup =
        _mm512_add_epi32(tables_of(b, s->states), EACH(offsetof(huffman_tables, long_lookup)));
    pairs p = pairs_at(
        b, _mm512_mask_add_epi32(pair_offsets(b, s), is_long, lookup, _mm512_slli_epi32(index, 2)));
    p.first = _mm512_mask_and_epi32(p.first, is_long, p.both, EACH(UINT16_MAX));
    return p;
}

/* A value that starts with a 0 is negative, and counts from -mask. */
static AVX512_INLINE __m512i second_values(__m512i both, __m512i window, __m512i bits)
{
    __m512i mask = _mm512_srli_epi32(both, 16);
    __m512i raw = _mm512_and_si512(_mm512_shldv_epi32(_mm512_setzero_si512(), window, bits), mask);
    __mmask16 is_negative = _mm512_cmple_epu32_mask(raw, _mm512_srli_epi32(both, 17));
    return _mm512_slli_epi32(_mm512_mask_sub_epi32(raw, is_negative, raw, mask), 16);
}

/* The coefficient that an advance leads to. As in braid.c, that is at most the block's last. */
static AVX512_INLINE __m512i reached(__m512i states, __m512i halves)
{
    return _mm512_min_epu32(_mm512_add_epi32(_mm512_sub_epi32(states, EACH(1)), advance_of(halves)),
                            _mm512_or_si512(states, EACH(BLOCK_VALUES - 1)));
}

/* A value, and its index from the braid's spare block. */
typedef struct delivery {
    uint16_t index;
    int16_t value;
} delivery;

/* `values` are in the upper halves. What does not `count` goes to the spare block. */
static AVX512_INLINE void address(delivery *out, __mmask16 count, __m512i coefficients,
                                  __m512i values)
{
    const __m512i numbers = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    __m512i starts = _mm512_add_epi32(
        _mm512_mullo_epi32(numbers, EACH((BATCH_BLOCKS + 1) * BLOCK_VALUES)), EACH(BLOCK_VALUES));
    __m512i in_block = _mm512_permutexvar_epi8(coefficients, _mm512_loadu_si512(zigzag_indices));
    __m512i in_run =
        _mm512_ternarylogic_epi32(EACH(BLOCK_VALUES - 1), in_block, coefficients, A_THEN_B_ELSE_C);
    __m512i indices = _mm512_maskz_add_epi32(count, in_run, starts);
    _mm512_storeu_si512(out, _mm512_mask_blend_epi16(UPPER_HALVES, indices, values));
}

static AVX512_INLINE void take_pairs(strands *s, __mmask16 may_move, pairs p,
                                     delivery out[2 * LANES])
{
    may_move = _mm512_mask_cmplt_epu32_mask(may_move, s->states, EACH(STRAND_DONE));
    __mmask16 move = _mm512_mask_cmpneq_epi32_mask(may_move, advance_of(p.both), EACH(UNRESOLVED));
    s->waiting = _kandn_mask16(move, may_move);
    __m512i bits = _mm512_maskz_and_epi32(move, p.both, EACH(UINT8_MAX));
    __m512i last = reached(s->states, p.both);
    address(out, move, reached(s->states, p.first), p.first);
    address(out + LANES, move, last, second_values(p.both, s->reader.high, bits));
    s->states = _mm512_mask_add_epi32(s->states, move, last, EACH(1));
    consume_in_lanes(&s->reader, bits);
}

/* These plain stores are quicker than the processor's scatter. */
static AVX512_INLINE void deliver(braid *b, const volatile delivery *all)
{
    int16_t *values = (int16_t *)((char *)b + offsetof(braid, spare));
#pragma GCC unroll 32
    for (int i = 0; i < 2 * LANES; i++)
        values[all[i].index] = all[i].value;
}

static AVX512 int run_until_stuck(braid *b)
{
    strands s = {{_mm512_loadu_si512(b->bits)}, _mm512_loadu_si512(b->states)};
    _Alignas(64) delivery deliveries[2 * LANES];
    __mmask16 stuck = 0;
    while (!(stuck |= _mm512_cmpeq_epi32_mask(s.states, EACH(STRAND_DONE)))) {
        load_lanes(&s.reader, b->scan->data);
        __m512i limit =
            _mm512_add_epi32(s.reader.positions, EACH(LOADED_BITS - MAX_LOOKED_UP_BITS));
        stuck = s.waiting;
        take_pairs(&s, UINT16_MAX, pairs_or_long_codes(b, &s), deliveries);
        stuck &= s.waiting;
        for (int step = 1; step < STEPS_PER_LOAD; step++) {
            pairs p = pairs_at(b, pair_offsets(b, &s));
            deliver(b, deliveries);
            take_pairs(&s, _mm512_cmple_epu32_mask(s.reader.positions, limit), p, deliveries);
        }
        deliver(b, deliveries);
    }
    _mm512_storeu_si512(b->bits, s.reader.positions);
    _mm512_storeu_si512(b->states, s.states);
    return __builtin_ctz(stuck);
}

const braid_kernel braid_avx512 = {LANES, run_until_stuck};

#endif
