#include "transforms/image/resize/sets.h"

#ifdef __x86_64__

#include "transforms/image/resize/sums_avx2.h"

static AVX2_INLINE __m256i load_block(const uint8_t *levels)
{
    return _mm256_loadu_si256((const __m256i *)levels);
}

/* Those of a BLEND_BLOCK. The lower lanes have its first half. */
static AVX2_INLINE void blend_sums(const blend *b, int64_t at, __m256i sums[4])
{
    const __m256i zero = _mm256_setzero_si256();
    const uint8_t *row = b->rows + at;
    sums[0] = sums[1] = sums[2] = sums[3] = rounding();
#pragma GCC unroll 2
    for (int64_t k = 0; k < b->taps; k += 2, row += 2 * b->stride) {
        __m256i upper = load_block(row), lower = load_block(row + b->stride);
        __m256i low = _mm256_unpacklo_epi8(upper, lower), high = _mm256_unpackhi_epi8(upper, lower);
        __m256i weights = weight_pair(b->weights + k);
        sums[0] = add_products(sums[0], _mm256_unpacklo_epi8(low, zero), weights);
        sums[1] = add_products(sums[1], _mm256_unpackhi_epi8(low, zero), weights);
        sums[2] = add_products(sums[2], _mm256_unpacklo_epi8(high, zero), weights);
        sums[3] = add_products(sums[3], _mm256_unpackhi_epi8(high, zero), weights);
    }
}

static AVX2_INLINE __m256i blend_bytes(const blend *b, int64_t at)
{
    if (b->taps == UNCHANGED)
        return load_block(b->rows + at);
    __m256i sums[4];
    blend_sums(b, at, sums);
    return pack_levels(sums[0], sums[1], sums[2], sums[3]);
}

/* The levels in 32 bits each, and in order. */
static AVX2_INLINE void blend_levels(const blend *b, int64_t at, __m256i levels[4])
{
    if (b->taps == UNCHANGED) {
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++, at += 8)
            levels[i] = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)(b->rows + at)));
        return;
    }
    __m256i sums[4];
    blend_sums(b, at, sums);
    levels[0] = _mm256_srai_epi32(_mm256_permute2x128_si256(sums[0], sums[1], 0x20), WEIGHT_BITS);
    levels[1] = _mm256_srai_epi32(_mm256_permute2x128_si256(sums[2], sums[3], 0x20), WEIGHT_BITS);
    levels[2] = _mm256_srai_epi32(_mm256_permute2x128_si256(sums[0], sums[1], 0x31), WEIGHT_BITS);
    levels[3] = _mm256_srai_epi32(_mm256_permute2x128_si256(sums[2], sums[3], 0x31), WEIGHT_BITS);
    if (__builtin_expect(b->overshoots, false)) {
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++)
            levels[i] = _mm256_min_epi32(_mm256_max_epi32(levels[i], _mm256_setzero_si256()),
                                         _mm256_set1_epi32(UINT8_MAX));
    }
}

/* From position `phase` of the format's arrays. */
static AVX2_INLINE __m256 values_of(__m256i levels, const value_format *format, int phase)
{
    return _mm256_add_ps(
        _mm256_mul_ps(_mm256_cvtepi32_ps(levels), _mm256_loadu_ps(format->scale + phase)),
        _mm256_loadu_ps(format->bias + phase));
}

static AVX2_INLINE __m256i to_bfloat16(__m256 values)
{
    __m256i bits = _mm256_castps_si256(values);
    __m256i odd = _mm256_and_si256(_mm256_srli_epi32(bits, 16), _mm256_set1_epi32(1));
    bits = _mm256_add_epi32(bits, _mm256_add_epi32(odd, _mm256_set1_epi32(0x7fff)));
    return _mm256_srli_epi32(bits, 16);
}

static AVX2_INLINE __m256i to_16_bits(__m256 low, __m256 high, stoker_dtype dtype)
{
    if (dtype == STOKER_FLOAT16)
        return _mm256_setr_m128i(_mm256_cvtps_ph(low, _MM_FROUND_TO_NEAREST_INT),
                                 _mm256_cvtps_ph(high, _MM_FROUND_TO_NEAREST_INT));
    return _mm256_permute4x64_epi64(_mm256_packus_epi32(to_bfloat16(low), to_bfloat16(high)),
                                    _MM_SHUFFLE(3, 1, 2, 0));
}

static AVX2_INLINE void store_vector(__m256i *out, __m256i bytes, bool stream)
{
    if (stream)
        _mm256_stream_si256(out, bytes);
    else
        _mm256_storeu_si256(out, bytes);
}

static AVX2_INLINE void write_block(const blend *b, int64_t at, int phase, stoker_dtype dtype,
                                    __m256i *out, bool stream)
{
    if (dtype == STOKER_UINT8) {
        store_vector(out, blend_bytes(b, at), stream);
        return;
    }
    __m256i levels[4];
    blend_levels(b, at, levels);
#pragma GCC unroll 2
    for (int i = 0; i < 4; i += 2, phase += 16) {
        __m256 low = values_of(levels[i], b->format, phase);
        __m256 high = values_of(levels[i + 1], b->format, phase + 8);
        if (dtype == STOKER_FLOAT32) {
            store_vector(out++, _mm256_castps_si256(low), stream);
            store_vector(out++, _mm256_castps_si256(high), stream);
        } else {
            store_vector(out++, to_16_bits(low, high, dtype), stream);
        }
    }
}

static AVX2_INLINE void write_planes(blend b, stoker_dtype dtype)
{
    int size = value_size(dtype);
    do {
        bool stream = streams_blocks(&b, size);
        int64_t at = 0;
        int phase = 0;
        for (; at + BLEND_BLOCK <= b.count; at += BLEND_BLOCK, phase = phase ? phase - 1 : RGB - 1)
            write_block(&b, at, phase, dtype, (__m256i *)(b.out + at * size), stream);
        if (at < b.count) {
            __m256i tail[sizeof(float)];
            write_block(&b, at, phase, dtype, tail, false);
            memcpy(b.out + at * size, tail, (size_t)((b.count - at) * size));
        }
    } while (next_plane(&b));
}

static AVX2_INLINE void write_row(const blend *b, stoker_dtype dtype)
{
    int16_t weights[4];
    if (b->taps == 2 && b->weights[0] == 1 << WEIGHT_BITS)
        write_planes(with_taps(b, UNCHANGED, weights), dtype);
    else if (b->taps == 2)
        write_planes(with_taps(b, 2, weights), dtype);
    else if (b->taps == 4)
        write_planes(with_taps(b, 4, weights), dtype);
    else
        write_planes(*b, dtype);
}

AVX2 void avx2_blend_down(const blend *b)
{
    WITH_CONSTANT_DTYPE(write_row, b);
}

#endif
