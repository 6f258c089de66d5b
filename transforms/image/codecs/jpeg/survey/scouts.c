#include "transforms/image/codecs/jpeg/survey/scouts.h"

#ifdef __x86_64__

#include <string.h>

#include "base/sizes.h"
#include "transforms/image/avx2.h"

enum {
    CACHE_LINE = 64,
    GROUP = 8,    /* hops whose marks are made together */
    OVERLAP = 512 /* bits, in which the next scout is likely to fall into step */
};

#define EACH_BYTE UINT64_C(0x0101010101010101)

void scouts_init(scouts *s, const leg_kernel *legs, const jpeg_scan *scan)
{
    s->legs = legs;
    hop_machine_build(&s->machine, scan);
    s->set_bits[0] = 0;
    for (unsigned byte = 1; byte <= UINT8_MAX; byte++)
        s->set_bits[byte] = s->set_bits[byte & (byte - 1)] << 8 | (unsigned)__builtin_ctz(byte);
}

/* For a leg that began at `bit`. */
static AVX2_INLINE void add_marks(const scouts *s, const uint8_t *log, uint64_t bit, trail *t)
{
    uint32_t *out = t->marks + t->count;
    uint64_t seen = 0;
#pragma GCC unroll 6
    for (int i = 0; i < LEG_HOPS; i += GROUP) {
        uint64_t hops;
        memcpy(&hops, log + i, sizeof hops);
        seen |= hops;
        uint64_t ends = (hops & HOP_BITS * EACH_BYTE) * EACH_BYTE; /* each byte sums those before */
        unsigned beginnings = (unsigned)_mm_movemask_epi8(_mm_loadu_si64(log + i));
        __m128i chosen = _mm_shuffle_epi8(_mm_cvtsi64_si128((int64_t)(ends << 8)),
                                          _mm_loadu_si64(&s->set_bits[beginnings]));
        _mm256_storeu_si256((__m256i *)out, _mm256_add_epi32(_mm256_cvtepu8_epi32(chosen),
                                                             _mm256_set1_epi32((int)bit)));
        out += __builtin_popcount(beginnings);
        bit += ends >> 56;
    }
    t->count = out - t->marks;
    if (seen & HOP_IS_BLIND * EACH_BYTE)
        t->first = t->count;
}

AVX2 void scouts_run(scouts *s, const jpeg_scan *scan, uint64_t start, uint64_t length)
{
    int count = s->legs->scouts;
    uint32_t end = (uint32_t)scan->interval_starts[1], goals[MAX_SCOUTS], under_way = 0;
    party p;
    for (int i = 0; i < count; i++) {
        p.bits[i] = (uint32_t)min_i64((int64_t)(start + i * length), end);
        p.states[i] = 0;
        goals[i] = (uint32_t)min_i64((int64_t)(p.bits[i] + length + OVERLAP), end);
        under_way |= (uint32_t)(p.bits[i] < end) << i;
        s->trails[i].first = s->trails[i].count = 0;
    }
    /* The party is no faster for being small, so what the last few have left goes unmarked. */
    while (__builtin_popcount(under_way) > count / 8) {
        uint32_t before[MAX_SCOUTS];
        memcpy(before, p.bits, sizeof before);
        s->legs->walk(&p, &s->machine, scan->data);
        for (int i = 0; i < count; i++) {
            trail *t = &s->trails[i];
            if (!(under_way >> i & 1)) { /* it walks on the spot */
                p.bits[i] = before[i];
                p.states[i] = 0;
                continue;
            }
            /* The processor does not foresee so many streams. */
            __builtin_prefetch(scan->data + p.bits[i] / 8 + 3 * CACHE_LINE);
            __builtin_prefetch(scan->data + p.bits[i] / 8 + 4 * CACHE_LINE);
            add_marks(s, p.logs[i], before[i], t);
            under_way ^= (uint32_t)(p.bits[i] >= goals[i] || t->count + LEG_HOPS > MAX_MARKS) << i;
        }
    }
}

#endif
