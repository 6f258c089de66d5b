#include "transforms/image/resize/sets.h"

#ifdef __x86_64__

#include <string.h>

#include "base/sizes.h"
#include "transforms/image/avx512.h"

enum { LANES = 16 };

/* Both rows' blocks lie in one vector. These bring the two levels of a column into an element. */
#define FROM_BOTH(i, column) ((column) + (i) % 4 / 2 * BLEND_BLOCK)
#define LEFT_COLUMNS(i) FROM_BOTH(i, (i) / 4)
#define RIGHT_COLUMNS(i) FROM_BOTH(i, (i) / 4 + LANES)

static AVX512_INLINE __m256i load_block(const uint8_t *levels)
{
    return _mm256_loadu_si256((const __m256i *)levels);
}

/* A BLEND_BLOCK of levels in 32 bits each, not yet clamped. */
static AVX512_INLINE void blend_levels(const blend *b, int64_t at, __m512i out[2])
{
    __m512i left = _mm512_set1_epi32(1 << (WEIGHT_BITS - 1)), right = left;
    const uint8_t *row = b->rows + at;
#pragma GCC unroll 3
    for (int64_t k = 0; k < b->taps; k += 2, row += 2 * b->stride) {
        __m512i both = _mm512_inserti64x4(_mm512_castsi256_si512(load_block(row)),
                                          load_block(row + b->stride), 1);
        int32_t pair;
        memcpy(&pair, b->weights + k, sizeof pair);
        __m512i weights = _mm512_set1_epi32(pair);
        left = _mm512_dpwssd_epi32(
            left, weights, _mm512_maskz_permutexvar_epi8(LOW_BYTES, BYTES_OF(LEFT_COLUMNS), both));
        right = _mm512_dpwssd_epi32(
            right, weights,
            _mm512_maskz_permutexvar_epi8(LOW_BYTES, BYTES_OF(RIGHT_COLUMNS), both));
    }
    out[0] = _mm512_srai_epi32(left, WEIGHT_BITS);
    out[1] = _mm512_srai_epi32(right, WEIGHT_BITS);
}

/* ---- Bytes ---- */

static AVX512_INLINE __m512i blend_words(const blend *b, int64_t at)
{
    __m512i levels[2];
    blend_levels(b, at, levels);
    return _mm512_packs_epi32(levels[0], levels[1]);
}

#define UNPACKED(i) PACKED((i) % LANES, (i) / LANES)

static AVX512_INLINE __m512i to_bytes(__m512i left, __m512i right)
{
    return _mm512_permutexvar_epi8(BYTES_OF(UNPACKED), _mm512_packus_epi16(left, right));
}

static AVX512_INLINE void store_block(uint8_t *out, __m256i levels, bool stream)
{
    if (stream)
        _mm256_stream_si256((__m256i *)out, levels);
    else
        _mm256_storeu_si256((__m256i *)out, levels);
}

static AVX512_INLINE void write_bytes(const blend *b)
{
    bool stream = streams_blocks(b, 1);
    int64_t at = 0;
    for (; at + 2 * BLEND_BLOCK <= b->count; at += 2 * BLEND_BLOCK) {
        __m512i levels = to_bytes(blend_words(b, at), blend_words(b, at + BLEND_BLOCK));
        store_block(b->out + at, _mm512_castsi512_si256(levels), stream);
        store_block(b->out + at + BLEND_BLOCK, _mm512_extracti64x4_epi64(levels, 1), stream);
    }
    for (; at < b->count; at += BLEND_BLOCK) {
        __m512i words = blend_words(b, at);
        __m256i levels = _mm512_castsi512_si256(to_bytes(words, words));
        if (stream)
            store_block(b->out + at, levels, true);
        else
            _mm256_mask_storeu_epi8(b->out + at, (__mmask32)first_of(b->count - at), levels);
    }
}

/* ---- Floats ---- */

typedef struct scaling {
    __m512 scale, bias;
} scaling;

static AVX512_INLINE scaling scaling_at(const value_format *format, int64_t at)
{
    return (scaling){_mm512_loadu_ps(format->scale + at % RGB),
                     _mm512_loadu_ps(format->bias + at % RGB)};
}

static AVX512_INLINE __m512i clamped(__m512i levels)
{
    return _mm512_min_epi32(_mm512_max_epi32(levels, _mm512_setzero_si512()),
                            _mm512_set1_epi32(UINT8_MAX));
}

static AVX512_INLINE __m512 values_of(__m512i levels, scaling s)
{
    return _mm512_add_ps(_mm512_mul_ps(_mm512_cvtepi32_ps(levels), s.scale), s.bias);
}

/* Its upper half is the bfloat16. */
static AVX512_INLINE __m512i rounded_to_even(__m512 values)
{
    __m512i bits = _mm512_castps_si512(values);
    __m512i odd = _mm512_and_si512(_mm512_srli_epi32(bits, 16), _mm512_set1_epi32(1));
    return _mm512_add_epi32(bits, _mm512_add_epi32(odd, _mm512_set1_epi32(0x7fff)));
}

#define UPPER_HALVES(i) ((i) / 2 * 4 + 2 + (i) % 2)

/* A BLEND_BLOCK of values, in one vector or two. */
static AVX512_INLINE void blend_floats(const blend *b, int64_t at, scaling one, scaling other,
                                       stoker_dtype dtype, __m512i out[2])
{
    blend_levels(b, at, out);
    if (__builtin_expect(b->overshoots, false)) {
        out[0] = clamped(out[0]);
        out[1] = clamped(out[1]);
    }
    __m512 left = values_of(out[0], one), right = values_of(out[1], other);
    if (dtype == STOKER_FLOAT32) {
        out[0] = _mm512_castps_si512(left);
        out[1] = _mm512_castps_si512(right);
    } else if (dtype == STOKER_FLOAT16) {
        out[0] = _mm512_inserti64x4(
            _mm512_castsi256_si512(_mm512_cvtps_ph(left, _MM_FROUND_TO_NEAREST_INT)),
            _mm512_cvtps_ph(right, _MM_FROUND_TO_NEAREST_INT), 1);
    } else {
        out[0] = _mm512_permutex2var_epi8(rounded_to_even(left), BYTES_OF(UPPER_HALVES),
                                          rounded_to_even(right));
    }
}

/* Returns how many values it wrote, which are all the whole blocks. */
static AVX512_INLINE int64_t write_blocks(const blend *b, stoker_dtype dtype, int vectors)
{
    const scaling phases[RGB] = {scaling_at(b->format, 0), scaling_at(b->format, 1),
                                 scaling_at(b->format, 2)};
    bool stream = streams_blocks(b, 2 * vectors);
    __m512i *out = (__m512i *)b->out, block[2];
    for (int64_t at = 0;;) {
#pragma GCC unroll 3
        for (int step = 0; step < RGB * BLEND_BLOCK;
             step += BLEND_BLOCK, at += BLEND_BLOCK, out += vectors) {
            if (at > b->count - BLEND_BLOCK)
                return at;
            blend_floats(b, at, phases[step % RGB], phases[(step + LANES) % RGB], dtype, block);
            if (__builtin_expect(stream, true)) {
                _mm512_stream_si512(out, block[0]);
                if (vectors == 2)
                    _mm512_stream_si512(out + 1, block[1]);
            } else {
                _mm512_storeu_si512(out, block[0]);
                if (vectors == 2)
                    _mm512_storeu_si512(out + 1, block[1]);
            }
        }
    }
}

static AVX512_INLINE void write_floats(const blend *b, stoker_dtype dtype)
{
    int vectors = dtype == STOKER_FLOAT32 ? 2 : 1;
    int64_t at = write_blocks(b, dtype, vectors);
    if (at == b->count)
        return;
    __m512i *out = (__m512i *)b->out + at / BLEND_BLOCK * vectors, block[2];
    blend_floats(b, at, scaling_at(b->format, at), scaling_at(b->format, at + LANES), dtype, block);
    uint64_t halves = first_of((b->count - at) * vectors);
    _mm512_mask_storeu_epi16(out, (__mmask32)halves, block[0]);
    if (vectors == 2)
        _mm512_mask_storeu_epi16(out + 1, (__mmask32)(halves >> 32), block[1]);
}

/* ---- Rows ---- */

static AVX512_INLINE void write_planes(blend b, stoker_dtype dtype)
{
    do {
        if (dtype == STOKER_UINT8)
            write_bytes(&b);
        else
            write_floats(&b, dtype);
    } while (next_plane(&b));
}

static AVX512_INLINE void write_row(const blend *b, stoker_dtype dtype)
{
    int16_t weights[6];
    if (b->taps == 2)
        write_planes(with_taps(b, 2, weights), dtype);
    else if (b->taps == 4)
        write_planes(with_taps(b, 4, weights), dtype);
    else if (b->taps == 6)
        write_planes(with_taps(b, 6, weights), dtype);
    else
        write_planes(*b, dtype);
}

AVX512 void avx512_blend_down(const blend *b)
{
    WITH_CONSTANT_DTYPE(write_row, b);
}

#endif
