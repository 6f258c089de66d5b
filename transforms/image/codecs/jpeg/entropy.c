#include "transforms/image/codecs/jpeg/entropy.h"

#ifdef __x86_64__

#include "transforms/image/avx2.h"
#include "transforms/image/codecs/jpeg/bits.h"

enum { LAST_COEFFICIENT = BLOCK_VALUES - 1 };

static AVX2_INLINE bool read_dc(bit_reader *r, const huffman_tables *tables, int32_t *dc)
{
    token t = tables->dc_lookup[r->turned >> (64 - SHORT_LOOKUP_BITS)];
    if (__builtin_expect(t.advance == UNRESOLVED, false)) {
        t = huffman_search(&tables->dc, r->window);
        if (t.advance == UNRESOLVED)
            return false;
    }
    consume(r, t.bits);
    *dc += look_up_value(r->values, t, r->turned);
    return *dc == (int16_t)*dc;
}

static AVX2_INLINE token_pair look_up_ac(const bit_reader *r, const huffman_tables *tables)
{
    return tables->ac_lookup[r->turned >> (64 - AC_LOOKUP_BITS)];
}

/* Of a pair just consumed. What lies past the last coefficient lands on the DC's place. */
static AVX2_INLINE void store_pair(dct_block *block, size_t last, token_pair pair,
                                   const bit_reader *r)
{
    block->values[zigzag_indices[last + pair.first_advance]] = pair.first_value;
    block->values[zigzag_indices[last + pair.both.advance]] =
        look_up_value(r->values, pair.both, r->turned);
}

/* A block that fills its last coefficient has no end code, and then the second token is not one.
 * Which it is cannot be predicted, so this has no branch. */
static AVX2_INLINE bool finish_block(bit_reader *r, size_t last, token_pair pair, dct_block *block,
                                     bool keep)
{
    size_t second = -(size_t)(last + pair.first_advance < LAST_COEFFICIENT);
    consume(r, pair.first_bits + ((pair.both.bits - pair.first_bits) & second));
    if (!keep)
        return true;
    store_pair(block, last, pair, r);
    size_t end = last + pair.first_advance + ((pair.both.advance - pair.first_advance) & second);
    return end < BLOCK_VALUES || end >= END_OF_BLOCK; /* else a run of zeros went too far */
}

/* `last` is the latest coefficient's number. Without `keep`, bits are only counted. */
static AVX2_INLINE bool read_ac(bit_reader *r, const huffman_tables *tables, dct_block *block,
                                bool keep)
{
    size_t last = 0;
    for (token_pair pair = look_up_ac(r, tables);;) {
        while (__builtin_expect(last + pair.both.advance < LAST_COEFFICIENT, true)) {
            consume(r, pair.both.bits);
            if (keep)
                store_pair(block, last, pair, r);
            last += pair.both.advance;
            pair = look_up_ac(r, tables);
        }
        if (__builtin_expect(pair.first_advance != UNRESOLVED, true))
            return finish_block(r, last, pair, block, keep);
        pair = lone_token(long_ac_token(tables, r->window));
        if (pair.first_advance == UNRESOLVED)
            return false;
    }
}

static AVX2_INLINE bool read_mcu(const jpeg_scan *scan, bit_reader *r, int32_t *predictors,
                                 dct_block *out, bool keep)
{
    for (int i = 0; i < scan->block_count; i++) {
        const mcu_block *block = &scan->blocks[i];
        int32_t *dc = &predictors[block->component];
        if (!read_dc(r, block->tables, dc) ||
            !read_ac(r, block->tables, keep ? &out[i] : NULL, keep))
            return false;
        if (keep)
            out[i].values[0] = (int16_t)*dc;
    }
    return true;
}

static AVX2_INLINE bool read_run(const jpeg_scan *scan, scan_cursor *cursor, int64_t count,
                                 dct_block *out, bool keep)
{
    bit_reader r = reader_at(scan->data, &scan->values, cursor->bit);
    for (int64_t i = 0; i < count; i++) {
        if (!read_mcu(scan, &r, cursor->dc, out, keep))
            return false;
        if (keep)
            out += scan->block_count;
    }
    return cursor_advance(scan, cursor, count, r.position);
}

AVX2 bool entropy_skip(const jpeg_scan *scan, scan_cursor *cursor, int64_t count)
{
    return read_run(scan, cursor, count, NULL, false);
}

AVX2 bool entropy_decode(const jpeg_scan *scan, scan_cursor *cursor, int64_t count,
                         dct_block *blocks)
{
    return read_run(scan, cursor, count, blocks, true);
}

AVX2 bool entropy_decode_marked(const jpeg_scan *scan, scan_cursor *cursor, int64_t count,
                                const uint32_t *marks, int flat_blocks, dct_block *blocks)
{
    for (int64_t mcu = 0; mcu < count; mcu++) {
        for (int i = 0; i < scan->block_count; i++, blocks++) {
            const mcu_block *block = &scan->blocks[i];
            bit_reader r = reader_at(scan->data, &scan->values, *marks++);
            int32_t *dc = &cursor->dc[block->component];
            if (!read_dc(&r, block->tables, dc) ||
                (i >= flat_blocks && !read_ac(&r, block->tables, blocks, true)))
                return false;
            blocks->values[0] = (int16_t)*dc;
        }
    }
    return cursor_advance(scan, cursor, count, *marks);
}

#endif
