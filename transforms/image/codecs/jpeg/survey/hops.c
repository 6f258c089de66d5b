#include "transforms/image/codecs/jpeg/survey/hops.h"

#include "base/sizes.h"

enum {
    LONG_PREFIX_BITS = MAX_CODE_BITS - HOP_LOOKUP_BITS, /* all ones, in any table that is of use */
    LONG_PREFIX = (1 << MAX_CODE_BITS) - (1 << HOP_LOOKUP_BITS),
    MAX_SEQUEL_BITS = 9
};

static const hop blind = TO_NEXT_BLOCK << 8 | HOP_IS_BLIND | 1;

typedef int16_t hop_vector __attribute__((vector_size(16), aligned(2), may_alias));
enum { LANES = sizeof(hop_vector) / sizeof(hop) };

/* For each number of bits n, from index 2^n: the hops whose codes all lie within those, or 0. */
typedef struct sequels {
    hop hops[(2 << MAX_SEQUEL_BITS) + LANES];
} sequels;

/* Each of these may write a vector's length too far, so lookups are filled from their start. */

static void repeat(hop *out, int count, hop h)
{
    for (int i = 0; i < count; i += LANES)
        *(hop_vector *)(out + i) = (hop_vector){0} + (int16_t)h;
}

static void chain(hop *out, int count, hop first, const hop *next)
{
    for (int i = 0; i < count; i += LANES) {
        hop_vector rest = *(const hop_vector *)(next + i);
        hop_vector advance = (rest >> 8 & (TO_NEXT_BLOCK - 1)) + (int16_t)(first >> 8);
        *(hop_vector *)(out + i) = (rest & (advance <= MAX_CHAIN_ADVANCE)) + (int16_t)first;
    }
}

/* One lookup in the making. */
typedef struct lookup_plan {
    const huffman_code *code;
    int bits;
    hop flags;
    hop unknown;          /* for a symbol that has no meaning */
    const sequels *after; /* or NULL, for one token to a hop */
} lookup_plan;

static hop hop_over(token t, int passed_bits)
{
    return (hop)(min_i64(t.advance, TO_NEXT_BLOCK) << 8 | (t.bits - passed_bits));
}

static void fill_code(hop *out, int count, token t, const lookup_plan *plan)
{
    int spare_bits = plan->bits - t.bits;
    hop first = hop_over(t, 0) | plan->flags;
    if (t.advance == UNRESOLVED || t.bits > MAX_HOP_BITS)
        repeat(out, count, plan->unknown);
    else if (!plan->after || t.advance == END_OF_BLOCK || spare_bits <= 0 ||
             spare_bits > MAX_SEQUEL_BITS)
        repeat(out, count, first);
    else
        for (int size = 1 << spare_bits, i = 0; i < count; i += size)
            chain(out + i, size, first, plan->after->hops + size);
}

/* Returns how many entries begin with a whole code. The others get `unknown`. */
static int fill_lookup(hop *out, lookup_plan plan)
{
    int at = 0;
    for (int length = 1; length <= plan.bits; length++) {
        int spare_bits = plan.bits - length;
        for (; at < plan.code->ends[length - 1] >> (MAX_CODE_BITS - plan.bits);
             at += 1 << spare_bits)
            fill_code(out + at, 1 << spare_bits, huffman_token(plan.code, length, at >> spare_bits),
                      &plan);
    }
    repeat(out + at, (1 << plan.bits) - at, plan.unknown);
    return at;
}

static void fill_ac_lookup(hop *out, const huffman_code *code, const sequels *after)
{
    int known = fill_lookup(out, (lookup_plan){code, HOP_LOOKUP_BITS, 0, blind, after});
    int first = (int)max_i64(known, LONG_PREFIX >> LONG_PREFIX_BITS);
    repeat(out + first, (1 << HOP_LOOKUP_BITS) - first, TO_LONG_STATE << 8 | LONG_PREFIX_BITS);
}

/* Only the entries that can be reached. */
static void fill_long_lookup(hop *out, const huffman_code *code)
{
    int at = (int)max_i64(code->ends[HOP_LOOKUP_BITS - 1], LONG_PREFIX);
    for (int length = HOP_LOOKUP_BITS + 1; length <= MAX_CODE_BITS; length++) {
        for (int spare_bits = MAX_CODE_BITS - length; at < code->ends[length - 1];
             at += 1 << spare_bits) {
            token t = huffman_token(code, length, at >> spare_bits);
            repeat(out + (at - LONG_PREFIX), 1 << spare_bits,
                   t.advance == UNRESOLVED ? blind : hop_over(t, LONG_PREFIX_BITS));
        }
    }
    repeat(out + (at - LONG_PREFIX), (1 << MAX_CODE_BITS) - at, blind);
}

static void build_lookups(hop_lookups *lookups, const huffman_tables *tables)
{
    sequels ac = {0};
    for (int bits = 1; bits <= MAX_SEQUEL_BITS; bits++)
        fill_lookup(ac.hops + (1 << bits), (lookup_plan){&tables->ac, bits, .after = &ac});
    fill_lookup(lookups->opening, (lookup_plan){&tables->dc, HOP_LOOKUP_BITS, HOP_BEGINS_BLOCK,
                                                blind | HOP_BEGINS_BLOCK, &ac});
    fill_ac_lookup(lookups->middle, &tables->ac, &ac);
    fill_ac_lookup(lookups->closing, &tables->ac, NULL);
    fill_long_lookup(lookups->long_codes, &tables->ac);
}

static void link_block(hop_place *places, const hop_place *next_block, const hop_lookups *lookups)
{
    for (int i = 0; i < HOP_PLACES; i++)
        places[i].state = next_block;
    for (int k = 0; k < BLOCK_VALUES; k++) {
        places[k].state = places[LONG_STATES + k].state = &places[k];
        places[TO_LONG_STATE + k].state = &places[LONG_STATES + k];
        places[HOP_PLACES + k].lookup = k < FIRST_CLOSING ? lookups->middle : lookups->closing;
        places[HOP_PLACES + LONG_STATES + k].lookup = lookups->long_codes;
    }
    places[HOP_PLACES].lookup = lookups->opening;
}

void hop_machine_build(hop_machine *machine, const jpeg_scan *scan)
{
    for (int i = 0; i < scan->block_count; i++) {
        const huffman_tables *tables = scan->blocks[i].tables;
        hop_lookups *lookups = &machine->lookups[tables - scan->tables];
        if (i == 0 || tables != scan->blocks[i - 1].tables)
            build_lookups(lookups, tables);
        int next = (i + 1) % scan->block_count;
        link_block(&machine->places[i * 2 * HOP_PLACES], &machine->places[next * 2 * HOP_PLACES],
                   lookups);
        machine->successors[i] = (uint32_t)next;
        machine->block_lookups[i] =
            (uint32_t)((lookups - machine->lookups) * sizeof *lookups / sizeof(hop));
    }
}
