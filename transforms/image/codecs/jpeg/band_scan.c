#include "transforms/image/codecs/jpeg/band_scan.h"

#ifdef __x86_64__

#include "transforms/image/avx2.h"
#include "transforms/image/codecs/jpeg/bits.h"

enum { TOP_BIT = BLOCK_VALUES - 1 };

#define EACH_BYTE UINT64_C(0x0101010101010101)

void band_lookups_build(band_lookups *lookups)
{
    value_lookup_build(&lookups->values);
    for (int k = 0; k < BLOCK_VALUES; k++) {
        lookups->set_bytes.values[zigzag_indices[k]] = (int16_t)((TOP_BIT - k) / 8);
        lookups->set_bits.values[zigzag_indices[k]] = (int16_t)(1 << (TOP_BIT - k) % 8);
    }
    lookups->members[0] = 0;
    for (unsigned top = 1, number = 7; top <= UINT8_MAX; top *= 2, number--)
        for (unsigned rest = 0; rest < top; rest++)
            lookups->members[top + rest] = lookups->members[rest] << 8 | number;
}

bool band_scan_open(band_scan *scan, const partial_scan *spec, span data,
                    const band_lookups *lookups)
{
    scan->spec = spec;
    scan->data = data;
    scan->lookups = lookups;
    scan->cursor = (band_cursor){0};
    return token_table_build(&scan->table, spec->codes[__builtin_ctz(spec->components)],
                             spec->refines ? CODE_REFINEMENT : CODE_BAND);
}

/* A scan during one call, as a local whose members stay in registers. */
typedef struct band_reader {
    bit_reader bits;
    const token_table *table;
    const band_lookups *lookups;
    size_t first, last;
    int scale;
    uint32_t ended;
    bool keep; /* or else bits are only counted */
} band_reader;

/* `bits` ends with the token's. One that is only a run of zeros has no mask, and puts another. */
static AVX2_INLINE void put_coefficient(const band_reader *r, token t, uint64_t bits, size_t k,
                                        coefficient_set *set, dct_block *block)
{
    *set |= (coefficient_set)t.mask << TOP_BIT >> k;
    if (r->keep)
        block->values[zigzag_indices[k]] =
            (int16_t)(look_up_value(r->bits.values, t, bits) * r->scale);
}

/* For a token that leads out of the band. False unless it is an end code. */
static AVX2_INLINE bool end_blocks(band_reader *r, token t, uint64_t bits)
{
    r->ended = (uint32_t)(bits & t.mask) + t.mask;
    return t.advance == END_OF_BLOCK;
}

/* ---- A band's first scan ---- */

static AVX2_INLINE bool read_band(band_reader *r, coefficient_set *set, dct_block *block)
{
    for (size_t k = r->first - 1; k < r->last;) {
        token t = next_token(&r->bits, r->table);
        consume(&r->bits, t.bits);
        k += t.advance;
        if (k > r->last)
            return end_blocks(r, t, r->bits.turned);
        put_coefficient(r, t, r->bits.turned, k, set, block);
    }
    return true;
}

static AVX2_INLINE bool read_bands(band_reader *r, int64_t count, coefficient_set *sets,
                                   dct_block *blocks)
{
    for (int64_t i = 0; i < count; i++) {
        coefficient_set set = sets[i];
        if (r->ended > 0)
            r->ended--;
        else if (!read_band(r, &set, r->keep ? &blocks[i] : NULL))
            return false;
        sets[i] = set;
    }
    return true;
}

/* ---- Refinement ----
 *
 * A token counts only the coefficients that are still zero, and sets one of them to 1 or -1. After
 * it comes a correction bit for each of the others that it has passed. Those are gathered for the
 * whole block, so that no coefficient needs a branch of its own. */

/* Consumes a token and the `count` corrections after it. Returns bits that end with the token's. */
static AVX2_INLINE uint64_t take_corrections(bit_reader *r, token t, size_t count,
                                             uint64_t *corrections)
{
    uint64_t token_bits = turn(r->window, t.bits);
    size_t before = t.bits;
    for (; __builtin_expect(before + count > LOADED_BITS - SHORT_LOOKUP_BITS, false); before = 0) {
        consume(r, before + MAX_CODE_BITS);
        *corrections = *corrections << MAX_CODE_BITS | _bzhi_u64(r->turned, MAX_CODE_BITS);
        count -= MAX_CODE_BITS;
    }
    consume(r, before + count);
    *corrections = *corrections << count | _bzhi_u64(r->turned, (unsigned)count);
    return token_bits;
}

/* Writes their numbers in zigzag order, and returns how many. PDEP could pick them one at a time,
 * but takes hundreds of cycles for that on AMD's processors before Zen 3. */
static AVX2_INLINE size_t list_members(const band_lookups *lookups, coefficient_set set,
                                       uint8_t numbers[BLOCK_VALUES])
{
    size_t count = 0;
#pragma GCC unroll 8
    for (unsigned first = 0; first < BLOCK_VALUES; first += 8) {
        unsigned byte = (uint8_t)(set >> (BLOCK_VALUES - 8 - first));
        uint64_t eight = lookups->members[byte] + first * EACH_BYTE;
        memcpy(numbers + count, &eight, sizeof eight);
        count += (size_t)__builtin_popcount(byte);
    }
    return count;
}

static AVX2_INLINE bool refine_band(band_reader *r, coefficient_set zeros, coefficient_set *set,
                                    uint64_t *corrections, dct_block *block)
{
    uint8_t numbers[BLOCK_VALUES];
    size_t zero_count = list_members(r->lookups, zeros, numbers), passed = 0;
    for (size_t k = r->first - 1; k < r->last;) {
        token t = next_token(&r->bits, r->table);
        if (passed + t.advance > zero_count) {
            size_t others = r->last - k - (zero_count - passed);
            return end_blocks(r, t, take_corrections(&r->bits, t, others, corrections));
        }
        passed += t.advance;
        size_t nearest = k + t.advance;
        k = numbers[passed - 1];
        uint64_t sign = take_corrections(&r->bits, t, k - nearest, corrections);
        put_coefficient(r, t, sign, k, set, block);
    }
    return true;
}

/* Moves the coefficients in `set` a step further from zero. */
static AVX2_INLINE void correct(const band_reader *r, coefficient_set set, dct_block *block)
{
    const __m256i *bytes = (const __m256i *)r->lookups->set_bytes.values;
    const __m256i *bits = (const __m256i *)r->lookups->set_bits.values;
    __m256i *values = (__m256i *)block->values;
    __m256i all = _mm256_set1_epi64x((int64_t)set), step = _mm256_set1_epi16((short)r->scale);
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        __m256i is_member = _mm256_and_si256(_mm256_shuffle_epi8(all, bytes[i]), bits[i]);
        __m256i change = _mm256_sign_epi16(_mm256_sign_epi16(step, is_member), values[i]);
        values[i] = _mm256_add_epi16(values[i], change);
    }
}

static AVX2_INLINE bool refine_bands(band_reader *r, int64_t count, coefficient_set *sets,
                                     dct_block *blocks)
{
    coefficient_set band = UINT64_MAX >> r->first & UINT64_MAX << (TOP_BIT - r->last);
    coefficient_set corrected[BAND_BATCH];
    for (int64_t i = 0; i < count; i++) {
        coefficient_set set = sets[i], known = set & band;
        uint64_t corrections = 0;
        if (r->ended > 0) {
            r->ended--;
            take_corrections(&r->bits, (token){0}, __builtin_popcountll(known), &corrections);
        } else if (!refine_band(r, band & ~set, &set, &corrections, r->keep ? &blocks[i] : NULL)) {
            return false;
        }
        sets[i] = set;
        if (r->keep)
            corrected[i] = _pdep_u64(corrections, known);
    }
    /* Afterwards, since a vector is slow to load from values that have just been stored. */
    for (int64_t i = 0; r->keep && i < count; i++)
        correct(r, corrected[i], &blocks[i]);
    return true;
}

static AVX2_INLINE bool read_run(band_scan *scan, int64_t count, coefficient_set *sets,
                                 dct_block *blocks, bool keep)
{
    const partial_scan *spec = scan->spec;
    band_reader r = {.bits = reader_at(scan->data.data, &scan->lookups->values, scan->cursor.bit),
                     .table = &scan->table,
                     .lookups = scan->lookups,
                     .first = (size_t)spec->first,
                     .last = (size_t)spec->last,
                     .scale = 1 << spec->low_bit,
                     .ended = scan->cursor.ended,
                     .keep = keep};
    bool ok =
        spec->refines ? refine_bands(&r, count, sets, blocks) : read_bands(&r, count, sets, blocks);
    scan->cursor = (band_cursor){r.bits.position, r.ended};
    return ok && r.bits.position <= scan->data.size * 8;
}

AVX2 bool band_scan_read(band_scan *scan, int64_t count, coefficient_set *sets, dct_block *blocks)
{
    return blocks ? read_run(scan, count, sets, blocks, true)
                  : read_run(scan, count, sets, NULL, false);
}

#endif
