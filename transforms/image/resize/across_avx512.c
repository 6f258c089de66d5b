/* Each vector of sums holds 16 consecutive values of the output, in the input's order of channels.
 * All their taps lie in one window of the row, from which a permutation picks two at a time. */
#include "transforms/image/resize/sets.h"

#ifdef __x86_64__

#include "base/sizes.h"
#include "transforms/image/avx512.h"

enum {
    VECTOR = 64,
    LANES = 16,
    GROUP = 3, /* windows whose values are stored together, and make whole pixels */
    ROWS = 4,  /* that go through a window together */
};

typedef struct window {
    __m512i places;    /* in 16 bits each: where each value's first two taps lie */
    int64_t start;     /* in the row, in bytes */
    uint64_t masks[2]; /* of the bytes to load, in one vector or two */
    __m512i weights[]; /* for each two taps */
} window;

typedef struct plan {
    bool is_wide; /* some window needs two vectors */
    __m512i windows[];
} plan;

static int64_t window_vectors(int64_t taps)
{
    return (int64_t)sizeof(window) / VECTOR + taps / 2;
}

static plan *plan_of(const tap_table *table)
{
    return (plan *)(table->plan.data + -(uintptr_t)table->plan.data % VECTOR);
}

/* For the values from `at` on. False if they lie too far apart. */
static AVX512_INLINE bool plan_window(window *w, const tap_table *table, int channels, int64_t at)
{
    int64_t last = table->outputs - 1, x = min_i64(at / channels, last);
    int64_t one_end = table->first[x],
            other_end = table->first[min_i64((at + LANES - 1) / channels, last)];
    w->start = min_i64(one_end, other_end) * channels;
    int64_t bytes = (max_i64(one_end, other_end) + table->taps) * channels - w->start;
    if (bytes > 2 * VECTOR)
        return false;
    w->masks[0] = first_of(bytes);
    w->masks[1] = first_of(max_i64(bytes - VECTOR, 0));

    /* For each value: its output, counted from `x`, and its channel. */
    __m512i values =
        _mm512_add_epi32(_mm512_set1_epi32((int)(at % channels)),
                         _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    __m512i outputs = channels == 1
                          ? values
                          : _mm512_mulhi_epu16(values, _mm512_set1_epi32(UINT16_MAX / RGB + 1));
    __m512i channel =
        _mm512_sub_epi32(values, _mm512_mullo_epi16(outputs, _mm512_set1_epi32(channels)));
    outputs = _mm512_min_epi32(outputs, _mm512_set1_epi32((int)(last - x)));

    __m512i first = _mm512_permutexvar_epi32(
        outputs, _mm512_maskz_loadu_epi32((__mmask16)first_of(min_i64(last - x + 1, LANES)),
                                          table->first + x));
    __m512i places = _mm512_add_epi32(_mm512_mullo_epi32(first, _mm512_set1_epi32(channels)),
                                      _mm512_sub_epi32(channel, _mm512_set1_epi32((int)w->start)));
    w->places = _mm512_add_epi32(_mm512_or_si512(places, _mm512_slli_epi32(places, 16)),
                                 wide_factor_pair(0, (short)channels));

    __m512i offsets = _mm512_mullo_epi16(outputs, _mm512_set1_epi32((int)table->taps));
    for (int64_t k = 0; k < table->taps; k += 2)
        w->weights[k / 2] =
            _mm512_i32gather_epi32(offsets, table->weights + x * table->taps + k, sizeof(int16_t));
    return true;
}

AVX512 bool avx512_plan_across(tap_table *table, int channels)
{
    table->plan.size = 0;
    if (table->taps * channels > 2 * VECTOR)
        return true;
    int64_t windows = divide_up(table->outputs * channels, GROUP * LANES) * GROUP;
    size_t bytes = sizeof(plan) + (size_t)(windows * window_vectors(table->taps) + 1) * VECTOR;
    if (!buffer_reserve(&table->plan, bytes))
        return false;
    plan *p = plan_of(table);
    p->is_wide = false;
    for (int64_t i = 0; i < windows; i++) {
        window *w = (window *)(p->windows + i * window_vectors(table->taps));
        if (!(channels == RGB ? plan_window(w, table, RGB, i * LANES)
                              : plan_window(w, table, 1, i * LANES)))
            return true;
        p->is_wide |= w->masks[1] != 0;
    }
    table->plan.size = bytes;
    return true;
}

/* The sums of one window in each of `count` rows. With few taps, windows lie so close that not each
 * `fetches` a line. */
static AVX512_INLINE void sum_window(const window *w, picture rows, int count, int64_t taps,
                                     bool is_wide, bool fetches, __m512i sums[ROWS])
{
    __m512i near[ROWS], far[ROWS], places = w->places;
#pragma GCC unroll 4
    for (int y = 0; y < count; y++) {
        const uint8_t *at = rows.data + y * rows.stride + w->start;
        if (fetches)
            __builtin_prefetch(at + AHEAD_ROWS * rows.stride);
        if (is_wide)
            __builtin_prefetch(at + AHEAD_ROWS * rows.stride + VECTOR);
        near[y] = _mm512_maskz_loadu_epi8(w->masks[0], at);
        far[y] = is_wide ? _mm512_maskz_loadu_epi8(w->masks[1], at + VECTOR) : near[y];
        sums[y] = _mm512_set1_epi32(1 << (WEIGHT_BITS - 1));
    }
#pragma GCC unroll 3
    for (int64_t pair = 0; pair < taps / 2; pair++) {
#pragma GCC unroll 4
        for (int y = 0; y < count; y++)
            sums[y] = _mm512_dpwssd_epi32(
                sums[y], w->weights[pair],
                is_wide ? _mm512_maskz_permutex2var_epi8(LOW_BYTES, near[y], places, far[y])
                        : _mm512_maskz_permutexvar_epi8(LOW_BYTES, places, near[y]));
        places = _mm512_add_epi16(places, _mm512_set1_epi16((short)(2 * rows.channels)));
    }
}

/* Where a group's value lies once it is packed. */
#define IN_ORDER(i) PACKED((i) % LANES, (i) / LANES)
#define BY_CHANNEL(i) IN_ORDER((i) % LANES * RGB + (i) / LANES)

static AVX512_INLINE void store_group(__m512i a, __m512i b, __m512i c, __m512i order, uint8_t *out,
                                      int64_t plane_stride)
{
    c = _mm512_srai_epi32(c, WEIGHT_BITS);
    __m512i levels = _mm512_packus_epi16(
        _mm512_packs_epi32(_mm512_srai_epi32(a, WEIGHT_BITS), _mm512_srai_epi32(b, WEIGHT_BITS)),
        _mm512_packs_epi32(c, c));
    levels = _mm512_permutexvar_epi8(order, levels);
    if (!plane_stride) {
        _mm512_storeu_si512(out, levels);
        return;
    }
    _mm_storeu_si128((__m128i *)out, _mm512_castsi512_si128(levels));
    _mm_storeu_si128((__m128i *)(out + plane_stride), _mm512_extracti32x4_epi32(levels, 1));
    _mm_storeu_si128((__m128i *)(out + 2 * plane_stride), _mm512_extracti32x4_epi32(levels, 2));
}

static AVX512_INLINE void resample_rows(picture rows, int count, const tap_table *table,
                                        int64_t taps, bool is_wide, band out)
{
    __m512i order = out.plane_stride ? BYTES_OF(BY_CHANNEL) : BYTES_OF(IN_ORDER);
    const __m512i *next = plan_of(table)->windows;
    for (int y = 0; y < count; y++) { /* the windows fetch only where they begin */
        __builtin_prefetch(picture_at(rows, rows.width - 1, y + AHEAD_ROWS));
        __builtin_prefetch(picture_at(rows, rows.width - 1, y + AHEAD_ROWS) - CACHE_LINE);
    }
    for (int64_t left = table->outputs * rows.channels; left > 0; left -= GROUP * LANES) {
        __m512i sums[GROUP][ROWS];
#pragma GCC unroll 3
        for (int i = 0; i < GROUP; i++, next += window_vectors(taps))
            sum_window((const window *)next, rows, count, taps, is_wide, i < taps / 2, sums[i]);
#pragma GCC unroll 4
        for (int y = 0; y < count; y++)
            store_group(sums[0][y], sums[1][y], sums[2][y], order, out.data + y * out.stride,
                        out.plane_stride);
        out.data += out.plane_stride ? LANES : GROUP * LANES;
    }
}

static AVX512_INLINE void resample_strip(picture rows, const tap_table *table, int64_t taps,
                                         bool is_wide, band out)
{
    while (rows.height > 0) {
        int count = rows.height >= ROWS ? ROWS : 1;
        if (count == ROWS)
            resample_rows(rows, ROWS, table, taps, is_wide, out);
        else
            resample_rows(rows, 1, table, taps, is_wide, out);
        rows.height -= count;
        rows.data += count * rows.stride;
        out.data += count * out.stride;
    }
}

AVX512 void avx512_resample_across(picture rows, const tap_table *table, band out)
{
    if (table->plan.size == 0)
        avx2_resample_across(rows, table, out);
    else if (plan_of(table)->is_wide)
        resample_strip(rows, table, table->taps, true, out);
    else if (table->taps == 2)
        resample_strip(rows, table, 2, false, out);
    else if (table->taps == 4)
        resample_strip(rows, table, 4, false, out);
    else if (table->taps == 6)
        resample_strip(rows, table, 6, false, out);
    else
        resample_strip(rows, table, table->taps, false, out);
}

#endif
