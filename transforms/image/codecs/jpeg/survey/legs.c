/* Scouts take turns, each in two registers. */
#include "transforms/image/codecs/jpeg/survey/legs.h"

#ifdef __x86_64__

#include "transforms/image/avx2.h"
#include "transforms/image/codecs/jpeg/bits.h"

enum { SCOUTS = 6, HOPS_PER_LOAD = 3 };
_Static_assert((HOPS_PER_LOAD - 1) * MAX_HOP_BITS + HOP_LOOKUP_BITS <= LOADED_BITS &&
                   HOPS_PER_LOAD * MAX_HOP_BITS < 64 && LEG_HOPS % HOPS_PER_LOAD == 0,
               "a window lasts for its hops, and keeps its tracer");

/* A window's lowest bit is a tracer, which shows how far it has moved. */
static AVX2 void walk(party *p, const hop_machine *machine, const uint8_t *data)
{
    volatile uint32_t *bits = p->bits; /* so that they take no registers */
    const hop_place *states[SCOUTS];
    uint64_t windows[SCOUTS];
#pragma GCC unroll 6
    for (int i = 0; i < SCOUTS; i++) {
        states[i] = machine->places + p->states[i];
        windows[i] = bits_at(data, bits[i]) | 1;
    }
    for (int64_t done = 0; done < LEG_HOPS; done += HOPS_PER_LOAD) {
#pragma GCC unroll 3
        for (int step = 0; step < HOPS_PER_LOAD; step++) {
#pragma GCC unroll 6
            for (int i = 0; i < SCOUTS; i++) {
                uint64_t taken = states[i][HOP_PLACES].lookup[windows[i] >> (64 - HOP_LOOKUP_BITS)];
                p->logs[i][done + step] = (uint8_t)taken;
                windows[i] <<= taken & 63;
                states[i] = states[i][taken >> 8].state;
                if (step == HOPS_PER_LOAD - 1)
                    windows[i] =
                        bits_at(data, bits[i] += (uint32_t)__builtin_ctzll(windows[i])) | 1;
            }
        }
    }
#pragma GCC unroll 6
    for (int i = 0; i < SCOUTS; i++)
        p->states[i] = (uint32_t)(states[i] - machine->places);
}

const leg_kernel legs_avx2 = {SCOUTS, walk};

#endif
