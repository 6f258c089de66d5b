/* A scout in each lane of two vectors. States are worked out, which is cheaper than gathering. */
#include "transforms/image/codecs/jpeg/survey/legs.h"

#ifdef __x86_64__

#include <stddef.h>

#include "transforms/image/codecs/jpeg/gathered_bits.h"

enum { TEAMS = MAX_SCOUTS / LANES, HOPS_PER_LOAD = 4, LOADS = LEG_HOPS / HOPS_PER_LOAD };
_Static_assert(2 * MAX_HOP_BITS + HOP_LOOKUP_BITS <= LOADED_BITS, "only a load's last hop pauses");

typedef struct team {
    lane_readers reader;
    __m512i block;  /* in the MCU */
    __m512i next;   /* the number of the next coefficient */
    __m512i lookup; /* where it starts among the block's hop_lookups */
} team;

/* By a block's number in the MCU. */
typedef struct block_facts {
    __m512i successors, lookups;
} block_facts;

#define LOOKUP(name) EACH(offsetof(hop_lookups, name) / sizeof(hop))

static AVX512_INLINE team team_at(const party *p, int first)
{
    __m512i states = _mm512_loadu_si512(p->states + first);
    return (team){.reader.positions = _mm512_loadu_si512(p->bits + first),
                  .block = _mm512_and_si512(states, EACH(0xff)),
                  .next = _mm512_and_si512(_mm512_srli_epi32(states, 8), EACH(0xff)),
                  .lookup = _mm512_srli_epi32(states, 16)};
}

static AVX512_INLINE void save_team(party *p, int first, const team *t)
{
    __m512i upper =
        _mm512_or_si512(_mm512_slli_epi32(t->next, 8), _mm512_slli_epi32(t->lookup, 16));
    _mm512_storeu_si512(p->states + first, _mm512_or_si512(t->block, upper));
    _mm512_storeu_si512(p->bits + first, t->reader.positions);
}

/* Those that do not `move` take a hop of 0. Each hop has its neighbour in the upper half. */
static AVX512_INLINE __m512i take_hops(team *t, __mmask16 move, const hop *lookups,
                                       block_facts facts)
{
    __m512i start = _mm512_add_epi32(_mm512_permutexvar_epi32(t->block, facts.lookups), t->lookup);
    __m512i index =
        _mm512_add_epi32(start, _mm512_srli_epi32(t->reader.high, 32 - HOP_LOOKUP_BITS));
    __m512i hops =
        _mm512_mask_i32gather_epi32(_mm512_setzero_si512(), move, index, lookups, sizeof(hop));
    consume_in_lanes(&t->reader, _mm512_and_si512(hops, EACH(HOP_BITS)));

    __m512i place = _mm512_add_epi32(t->next, _mm512_srli_epi16(hops, 8));
    __mmask16 goes_on = _mm512_testn_epi32_mask(place, EACH(TO_NEXT_BLOCK));
    t->next = _mm512_maskz_and_epi32(goes_on, place, EACH(BLOCK_VALUES - 1));
    t->block = _mm512_mask_mov_epi32(_mm512_permutexvar_epi32(t->block, facts.successors), goes_on,
                                     t->block);
    __m512i lookup = _mm512_maskz_mov_epi32(goes_on, LOOKUP(middle));
    lookup = _mm512_mask_mov_epi32(lookup, _mm512_cmpge_epi32_mask(t->next, EACH(FIRST_CLOSING)),
                                   LOOKUP(closing));
    lookup = _mm512_mask_mov_epi32(lookup, _mm512_test_epi32_mask(place, EACH(TO_LONG_STATE)),
                                   LOOKUP(long_codes));
    t->lookup = _mm512_mask_mov_epi32(t->lookup, move, lookup);
    return hops;
}

/* Interleaving the first half with the second four times over turns 16 by 16 words. */
static AVX512_INLINE void write_logs(party *p, int first, const __m512i loads[LOADS])
{
    const __m512i front = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    __m512i rows[2][LANES] = {0};
#pragma GCC unroll 16
    for (int i = 0; i < LOADS; i++)
        rows[0][i] = loads[i];
#pragma GCC unroll 4
    for (int round = 0; round < 4; round++) {
        const __m512i *from = rows[round % 2];
        __m512i *to = rows[1 - round % 2];
#pragma GCC unroll 16
        for (int i = 0; i < LANES; i++)
            to[i] = _mm512_permutex2var_epi32(from[i / 2], _mm512_add_epi32(front, EACH(i % 2 * 8)),
                                              from[i / 2 + LANES / 2]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < LANES; i++)
        _mm512_storeu_si512(p->logs[first + i], rows[0][i]);
}

static AVX512 void walk(party *p, const hop_machine *machine, const uint8_t *data)
{
    block_facts facts = {_mm512_loadu_si512(machine->successors),
                         _mm512_loadu_si512(machine->block_lookups)};
    team teams[TEAMS] = {team_at(p, 0), team_at(p, LANES)};
    __m512i logs[TEAMS][LOADS];
    for (int load = 0; load < LOADS; load++) {
        __m512i limits[TEAMS], taken[TEAMS] = {0};
#pragma GCC unroll 2
        for (int i = 0; i < TEAMS; i++) {
            load_lanes(&teams[i].reader, data);
            limits[i] =
                _mm512_add_epi32(teams[i].reader.positions, EACH(LOADED_BITS - HOP_LOOKUP_BITS));
        }
#pragma GCC unroll 4
        for (int step = 0; step < HOPS_PER_LOAD; step++) {
#pragma GCC unroll 2
            for (int i = 0; i < TEAMS; i++) {
                __mmask16 move =
                    step < HOPS_PER_LOAD - 1
                        ? UINT16_MAX
                        : _mm512_cmple_epu32_mask(teams[i].reader.positions, limits[i]);
                __m512i hops = take_hops(&teams[i], move, machine->lookups->opening, facts);
                logs[i][load] = taken[i] = _mm512_shrdi_epi32(taken[i], hops, 8);
            }
        }
    }
#pragma GCC unroll 2
    for (int i = 0; i < TEAMS; i++)
        save_team(p, i * LANES, &teams[i]);
    for (int i = 0; i < TEAMS; i++)
        write_logs(p, i * LANES, logs[i]);
}

const leg_kernel legs_avx512 = {MAX_SCOUTS, walk};

#endif
