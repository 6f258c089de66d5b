#include "transforms/image/codecs/jpeg/survey/survey.h"

#ifdef __x86_64__

#include "base/sizes.h"
#include "transforms/image/avx2.h"
#include "transforms/image/codecs/jpeg/bits.h"
#include "transforms/image/codecs/jpeg/entropy.h"

/* In bits. A scout needs some thousands to fall into step. */
enum { LEAST_SURVEY = 4 * KIB * 8, SHORTEST_TRAIL = 256 * 8, LONGEST_TRAIL = 32 * KIB * 8 };

/* As if all MCUs after the cursor were alike. */
static int64_t guess_bits(const jpeg_scan *scan, const scan_cursor *from, int64_t mcus)
{
    scan_cursor end = end_of_interval(scan, from);
    return (int64_t)(end.bit - from->bit) * mcus / (end.mcu - from->mcu);
}

static void start_trail(survey *s, int number)
{
    s->trail = number;
    if (number < s->scouts.legs->scouts)
        s->mark =
            divide_up(s->scouts.trails[number].first, s->scan->block_count) * s->scan->block_count;
}

bool survey_begin(survey *s, const leg_kernel *legs, const jpeg_scan *scan, const seek_table *table,
                  const scan_cursor *from, int64_t goal)
{
    if (scan->interval_count > 1 || guess_bits(scan, from, goal - from->mcu) < LEAST_SURVEY)
        return false;
    s->scan = scan;
    s->table = table;
    s->goal = goal;
    s->reach = 0;
    s->trail = legs->scouts;
    scouts_init(&s->scouts, legs, scan);
    return true;
}

static void send_scouts(survey *s, const scan_cursor *from)
{
    const jpeg_scan *scan = s->scan;
    int64_t to_goal = guess_bits(scan, from, s->goal - from->mcu) / s->scouts.legs->scouts;
    int64_t half_full = guess_bits(scan, from, MAX_MARKS / 2 / scan->block_count);
    int64_t length = min_i64(to_goal / (to_goal / LONGEST_TRAIL + 1), half_full);
    length = max_i64(length, SHORTEST_TRAIL);
    scouts_run(&s->scouts, scan, from->bit, (uint64_t)length);
    s->reach = from->bit + (uint64_t)(length * s->scouts.legs->scouts);
    start_trail(s, 0);
}

/* Goes on to the first whole MCU in the trails that does not begin before `bit`. Returns how many
 * that trail has from there, or 0 if they are all used up. */
static int64_t find_marks(survey *s, uint64_t bit)
{
    int blocks = s->scan->block_count;
    for (; s->trail < s->scouts.legs->scouts; start_trail(s, s->trail + 1)) {
        const trail *t = &s->scouts.trails[s->trail];
        for (; s->mark + blocks < t->count; s->mark += blocks)
            if (t->marks[s->mark] >= bit)
                return (t->count - 1 - s->mark) / blocks;
    }
    return 0;
}

/* The blocks' beginnings are known, so their DCs need not wait for one another. False if a sum is
 * out of range. */
static AVX2_INLINE bool add_dcs(const jpeg_scan *scan, const uint32_t *marks, int64_t mcus,
                                int blocks, int32_t *dcs)
{
    int luma_blocks = blocks == 1 ? 1 : blocks - 2;
    int32_t sums[MAX_COMPONENTS] = {dcs[0], dcs[1], dcs[2]};
    for (int64_t mcu = 0; mcu < mcus; mcu++) {
#pragma GCC unroll 6
        for (int i = 0; i < blocks; i++) {
            const huffman_tables *tables = scan->blocks[i].tables;
            uint64_t window = bits_at(scan->data, *marks++);
            token t = tables->dc_lookup[window >> (64 - SHORT_LOOKUP_BITS)];
            if (__builtin_expect(t.advance == UNRESOLVED, false))
                t = huffman_search(&tables->dc, window);
            sums[i < luma_blocks ? 0 : i - luma_blocks + 1] +=
                look_up_value(&scan->values, t, window >> (-t.bits & 63));
        }
    }
    bool fits = true;
    for (int c = 0; c < MAX_COMPONENTS; c++) {
        dcs[c] = sums[c];
        fits &= sums[c] == (int16_t)sums[c];
    }
    return fits;
}

static AVX2_INLINE bool pass_marks(const jpeg_scan *scan, scan_cursor *cursor, int64_t count,
                                   const uint32_t *marks)
{
    int blocks = scan->block_count;
    bool fits = blocks == 6   ? add_dcs(scan, marks, count, 6, cursor->dc)
                : blocks == 4 ? add_dcs(scan, marks, count, 4, cursor->dc)
                : blocks == 3 ? add_dcs(scan, marks, count, 3, cursor->dc)
                              : add_dcs(scan, marks, count, 1, cursor->dc);
    return fits && cursor_advance(scan, cursor, count, marks[count * blocks]);
}

/* The marks of up to `*count` MCUs from the cursor, which are then used up. NULL for an MCU that no
 * scout has passed in step. */
static const uint32_t *take_marks(survey *s, const scan_cursor *cursor, int64_t *count)
{
    if (s->trail == s->scouts.legs->scouts && cursor->bit >= s->reach)
        send_scouts(s, cursor);
    int64_t marked = find_marks(s, cursor->bit);
    const uint32_t *marks = marked > 0 ? s->scouts.trails[s->trail].marks + s->mark : NULL;
    if (!marks || *marks != cursor->bit)
        return NULL;
    *count = min_i64(*count, marked);
    s->mark += *count * s->scan->block_count;
    return marks;
}

AVX2 void survey_towards(survey *s, scan_cursor *cursor, int64_t mcu)
{
    while (cursor->mcu < mcu) {
        scan_cursor next = *cursor;
        int64_t end = s->table->points ? min_i64(mcu, seek_table_next(s->table, next.mcu)) : mcu;
        int64_t count = end - next.mcu;
        const uint32_t *marks = take_marks(s, &next, &count);
        if (!(marks ? pass_marks(s->scan, &next, count, marks) : entropy_skip(s->scan, &next, 1)))
            return;
        *cursor = next;
        seek_table_record(s->table, cursor);
    }
}

bool survey_decode(survey *s, scan_cursor *cursor, int64_t count, int flat_blocks,
                   dct_block *blocks)
{
    for (int64_t end = cursor->mcu + count; cursor->mcu < end;) {
        int64_t from = cursor->mcu, part = end - from;
        const uint32_t *marks = take_marks(s, cursor, &part);
        if (!(marks ? entropy_decode_marked(s->scan, cursor, part, marks, flat_blocks, blocks)
                    : entropy_decode(s->scan, cursor, 1, blocks)))
            return false;
        blocks += (cursor->mcu - from) * s->scan->block_count;
    }
    return true;
}

#endif
