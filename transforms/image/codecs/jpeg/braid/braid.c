#include "transforms/image/codecs/jpeg/braid/braid.h"

#ifdef __x86_64__

#include "base/sizes.h"
#include "transforms/image/avx2.h"
#include "transforms/image/codecs/jpeg/bits.h"

enum { STRANDS = 3 };
_Static_assert(3 * MAX_LOOKED_UP_BITS <= LOADED_BITS, "run_until_stuck needs it");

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
    strand_state *states = &b->facts[block * BLOCK_VALUES];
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
    b->facts[0].index = b->facts[period].index;
    b->facts[period] = b->facts[0];
    for (int state = period + 1; state <= STRAND_DONE; state++) {
        b->facts[state] = b->facts[state - period];
        b->facts[state].index += period;
    }
}

void braid_init(braid *b, const braid_kernel *kernel, const jpeg_scan *scan)
{
    b->kernel = kernel;
    b->scan = scan;
    for (int block = 0; block < scan->block_count; block++)
        list_block_states(b, block);
    for (int block = 0; block < (int)COUNT_OF(b->block_tables); block++)
        b->block_tables[block] =
            (uint32_t)((const char *)scan->blocks[block % scan->block_count].tables -
                       (const char *)scan);
    repeat_mcu_states(b, scan->block_count * BLOCK_VALUES);
    for (int state = STRAND_IDLE; state < STRAND_DONE + END_OF_BLOCK; state++)
        b->facts[state] = (strand_state){.index = STRAND_DONE};
    use_lookup(b, &b->facts[STRAND_DONE], scan->stop_lookup, 1);
    use_lookup(b, &b->facts[STRAND_IDLE], scan->idle_lookup, 1);
    for (int strand = 0; strand < MAX_STRANDS; strand++) {
        b->bits[strand] = 0;
        b->states[strand] = STRAND_IDLE;
    }
    memset(b->blocks, 0, (size_t)kernel->strands * sizeof *b->blocks);
}

static int64_t first_block(const braid *b, int64_t count)
{
    return BATCH_BLOCKS - count * b->scan->block_count;
}

void braid_start(braid *b, int strand, const scan_cursor *cursor, int64_t count)
{
    b->bits[strand] = (uint32_t)cursor->bit;
    b->states[strand] = (uint32_t)first_block(b, count) * BLOCK_VALUES;
    __builtin_prefetch(b->scan->data + cursor->bit / 8 + 64);
    __builtin_prefetch(b->scan->data + cursor->bit / 8 + 128);
}

typedef struct reader {
    uint64_t bit;
    const strand_state *state;
    uint64_t window; /* the next bits, from the top */
} reader;

static AVX2_INLINE reader reader_of(const braid *b, int strand)
{
    return (reader){b->bits[strand], &b->facts[b->states[strand]]};
}

static AVX2_INLINE void put_down(braid *b, int strand, const reader *r)
{
    b->bits[strand] = (uint32_t)r->bit;
    b->states[strand] = (uint32_t)(r->state - b->facts);
}

/* Loads enough for three steps. */
static AVX2_INLINE reader *refilled(reader *r, const jpeg_scan *scan)
{
    r->window = bits_at(scan->data, r->bit);
    return r;
}

/* An end code, or a run of zeros that goes too far, leads to the block's last coefficient, as in
 * libjpeg. A lone token's `first_value` is a zero, in a place that has nothing else yet.
 * The stores come last: a load is slow behind a store whose address is not yet known. */
static AVX2_INLINE void take_pair(const jpeg_scan *scan, reader *r, const token_pair *pair,
                                  int16_t *values)
{
    const strand_state *before = r->state;
    r->state += min_i64(pair->both.advance, before->room);
    r->bit += pair->both.bits;
    r->window = turn(r->window, pair->both.bits);
    int16_t value = look_up_value(&scan->values, pair->both, r->window);
    values[before[pair->first_advance].index] = pair->first_value;
    values[r->state->index] = value;
}

/* False, with nothing done, at the run's end or a code that is not in the lookup. */
static AVX2_INLINE bool step(braid *b, const jpeg_scan *scan, int strand, reader *r)
{
    uint32_t index = (uint32_t)(r->window >> r->state->shift);
    const token_pair *pair = first_entry(scan) + (index + r->state->lookup);
    if (__builtin_expect(pair->first_advance == UNRESOLVED, false))
        return false;
    take_pair(scan, r, pair, (int16_t *)b->blocks[strand]);
    return true;
}

/* The readers have names so that they stay in registers. */
static AVX2 int run_until_stuck(braid *b)
{
    const jpeg_scan *scan = b->scan;
    reader first = reader_of(b, 0), second = reader_of(b, 1), third = reader_of(b, 2);
    int strand;
    while (step(b, scan, strand = 0, refilled(&first, scan)) &&
           step(b, scan, strand = 1, refilled(&second, scan)) &&
           step(b, scan, strand = 2, refilled(&third, scan)) && step(b, scan, strand = 0, &first) &&
           step(b, scan, strand = 1, &second) && step(b, scan, strand = 2, &third) &&
           step(b, scan, strand = 0, &first) && step(b, scan, strand = 1, &second) &&
           step(b, scan, strand = 2, &third))
        continue;
    put_down(b, 0, &first);
    put_down(b, 1, &second);
    put_down(b, 2, &third);
    return strand;
}

const braid_kernel braid_avx2 = {STRANDS, run_until_stuck};

static AVX2_INLINE bool take_long_code(braid *b, int strand)
{
    const jpeg_scan *scan = b->scan;
    reader r = reader_of(b, strand);
    uint32_t state = b->states[strand];
    const huffman_tables *tables = scan->blocks[state / BLOCK_VALUES % scan->block_count].tables;
    uint64_t bits = refilled(&r, scan)->window;
    token_pair pair = lone_token(state % BLOCK_VALUES ? long_ac_token(tables, bits)
                                                      : huffman_search(&tables->dc, bits));
    if (pair.first_advance == UNRESOLVED)
        return false;
    take_pair(scan, &r, &pair, (int16_t *)b->blocks[strand]);
    put_down(b, strand, &r);
    return true;
}

AVX2 int braid_run(braid *b)
{
    for (;;) {
        int strand = b->kernel->run_until_stuck(b);
        if (b->states[strand] == STRAND_DONE)
            return strand;
        if (!take_long_code(b, strand))
            return -1;
    }
}

dct_block *braid_finish(braid *b, int strand, scan_cursor *cursor, int64_t count)
{
    const jpeg_scan *scan = b->scan;
    b->states[strand] = STRAND_IDLE;
    dct_block *blocks = &b->blocks[strand][first_block(b, count)], *block = blocks;
    bool fits = true;
    for (int64_t mcu = 0; mcu < count; mcu++) {
        for (int i = 0; i < scan->block_count; i++, block++) {
            int32_t dc = cursor->dc[scan->blocks[i].component] += block->values[0];
            block->values[0] = (int16_t)dc;
            fits &= dc == (int16_t)dc;
        }
    }
    return fits && cursor_advance(scan, cursor, count, b->bits[strand]) ? blocks : NULL;
}

#endif
