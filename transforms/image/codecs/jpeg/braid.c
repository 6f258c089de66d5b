#include "transforms/image/codecs/jpeg/braid.h"

#ifdef __x86_64__

#include "base/sizes.h"
#include "transforms/image/avx2.h"
#include "transforms/image/codecs/jpeg/bits.h"

_Static_assert(STRANDS == 3 && 3 * MAX_LOOKED_UP_BITS <= LOADED_BITS, "run_until_stuck needs it");

static const token_pair *first_entry(const jpeg_scan *scan)
{
    return (const token_pair *)scan;
}

static void use_lookup(const braid *b, strand_state *state, const token_pair *lookup, int bits)
{
    state->lookup = (uint32_t)(lookup - first_entry(b->scan));
    state->shift = (uint8_t)(64 - bits);
}

static void list_block_states(braid *b, int block)
{
    const huffman_tables *tables = b->scan->blocks[block].tables;
    strand_state *states = &b->states[block * BLOCK_VALUES];
    for (int k = 0; k < BLOCK_VALUES; k++) {
        if (k == 0)
            use_lookup(b, &states[k], tables->opening_lookup, SHORT_LOOKUP_BITS);
        else if (k + MAX_FIRST_ADVANCE < BLOCK_VALUES)
            use_lookup(b, &states[k], tables->ac_lookup, AC_LOOKUP_BITS);
        else
            use_lookup(b, &states[k], tables->closing_lookup, SHORT_LOOKUP_BITS);
        states[k].room = (uint8_t)(BLOCK_VALUES - k);
        states[k + 1].index = (uint16_t)(block * BLOCK_VALUES + zigzag_indices[k]);
    }
}

/* The later MCUs differ from the first only in their places. */
static void repeat_mcu_states(braid *b, int period)
{
    b->states[0].index = b->states[period].index;
    b->states[period] = b->states[0];
    for (int state = period + 1; state <= STRAND_DONE; state++) {
        b->states[state] = b->states[state - period];
        b->states[state].index += period;
    }
}

void braid_init(braid *b, const jpeg_scan *scan)
{
    b->scan = scan;
    for (int block = 0; block < scan->block_count; block++)
        list_block_states(b, block);
    for (int block = 0; block < BATCH_BLOCKS; block++)
        b->block_tables[block] = scan->blocks[block % scan->block_count].tables;
    repeat_mcu_states(b, scan->block_count * BLOCK_VALUES);
    for (int state = STRAND_IDLE; state < STRAND_DONE + END_OF_BLOCK; state++)
        b->states[state] = (strand_state){.index = STRAND_DONE};
    use_lookup(b, &b->states[STRAND_DONE], scan->stop_lookup, 1);
    use_lookup(b, &b->states[STRAND_IDLE], scan->idle_lookup, 1);
    for (int strand = 0; strand < STRANDS; strand++)
        b->positions[strand] = (strand_position){0, &b->states[STRAND_IDLE]};
    memset(b->blocks, 0, sizeof b->blocks);
}

static int64_t first_block(const braid *b, int64_t count)
{
    return BATCH_BLOCKS - count * b->scan->block_count;
}

void braid_start(braid *b, int strand, const scan_cursor *cursor, int64_t count)
{
    b->positions[strand] =
        (strand_position){cursor->bit, &b->states[first_block(b, count) * BLOCK_VALUES]};
}

typedef struct reader {
    strand_position at;
    uint64_t window; /* the next bits, from the top */
} reader;

/* Loads enough for three steps. */
static AVX2_INLINE reader *refilled(reader *r, const jpeg_scan *scan)
{
    r->window = bits_at(scan->data, r->at.bit);
    return r;
}

/* An end code, or a run of zeros that goes too far, leads to the block's last coefficient, as in
 * libjpeg. A lone token's `first_value` is a zero, in a place that has nothing else yet.
 * The stores come last: a load is slow behind a store whose address is not yet known. */
static AVX2_INLINE void take_pair(const jpeg_scan *scan, reader *r, const token_pair *pair,
                                  int16_t *values)
{
    const strand_state *before = r->at.state;
    r->at.state += min_i64(pair->both.advance, before->room);
    r->at.bit += pair->both.bits;
    r->window = turn(r->window, pair->both.bits);
    int16_t value = look_up_value(&scan->values, pair->both, r->window);
    values[before[pair->first_advance].index] = pair->first_value;
    values[r->at.state->index] = value;
}

/* False, with nothing done, at the run's end or a code that is not in the lookup. */
static AVX2_INLINE bool step(braid *b, const jpeg_scan *scan, int strand, reader *r)
{
    uint32_t index = (uint32_t)(r->window >> r->at.state->shift);
    const token_pair *pair = first_entry(scan) + (index + r->at.state->lookup);
    if (__builtin_expect(pair->first_advance == UNRESOLVED, false))
        return false;
    take_pair(scan, r, pair, (int16_t *)b->blocks[strand]);
    return true;
}

/* Returns the strand that cannot go on. The readers have names so that they stay in registers. */
static AVX2 __attribute__((noinline)) int run_until_stuck(braid *b)
{
    const jpeg_scan *scan = b->scan;
    reader first = {b->positions[0]}, second = {b->positions[1]}, third = {b->positions[2]};
    int strand;
    while (step(b, scan, strand = 0, refilled(&first, scan)) &&
           step(b, scan, strand = 1, refilled(&second, scan)) &&
           step(b, scan, strand = 2, refilled(&third, scan)) && step(b, scan, strand = 0, &first) &&
           step(b, scan, strand = 1, &second) && step(b, scan, strand = 2, &third) &&
           step(b, scan, strand = 0, &first) && step(b, scan, strand = 1, &second) &&
           step(b, scan, strand = 2, &third))
        continue;
    b->positions[0] = first.at;
    b->positions[1] = second.at;
    b->positions[2] = third.at;
    return strand;
}

static AVX2_INLINE bool take_long_code(braid *b, int strand)
{
    const jpeg_scan *scan = b->scan;
    reader r = {b->positions[strand]};
    uint32_t state = (uint32_t)(r.at.state - b->states);
    const huffman_tables *tables = b->block_tables[state / BLOCK_VALUES];
    uint64_t bits = refilled(&r, scan)->window;
    token_pair pair = lone_token(state % BLOCK_VALUES ? long_ac_token(tables, bits)
                                                      : huffman_search(&tables->dc, bits));
    if (pair.first_advance == UNRESOLVED)
        return false;
    take_pair(scan, &r, &pair, (int16_t *)b->blocks[strand]);
    b->positions[strand] = r.at;
    return true;
}

AVX2 int braid_run(braid *b)
{
    for (;;) {
        int strand = run_until_stuck(b);
        if (b->positions[strand].state == &b->states[STRAND_DONE])
            return strand;
        if (!take_long_code(b, strand))
            return -1;
    }
}

dct_block *braid_finish(braid *b, int strand, scan_cursor *cursor, int64_t count)
{
    const jpeg_scan *scan = b->scan;
    b->positions[strand].state = &b->states[STRAND_IDLE];
    dct_block *blocks = &b->blocks[strand][first_block(b, count)], *block = blocks;
    bool fits = true;
    for (int64_t mcu = 0; mcu < count; mcu++) {
        for (int i = 0; i < scan->block_count; i++, block++) {
            int32_t dc = cursor->dc[scan->blocks[i].component] += block->values[0];
            block->values[0] = (int16_t)dc;
            fits &= dc == (int16_t)dc;
        }
    }
    return fits && cursor_advance(scan, cursor, count, b->positions[strand].bit) ? blocks : NULL;
}

#endif
