#include "transforms/image/resize/sets.h"

#ifdef __aarch64__

#include "transforms/image/resize/sums_neon.h"

enum { BLOCK = 16 };

static NEON_INLINE void blend_sums(const blend *b, int64_t at, int32x4_t sums[4])
{
    const uint8_t *row = b->rows + at;
    sums[0] = sums[1] = sums[2] = sums[3] = vdupq_n_s32(0);
#pragma GCC unroll 4
    for (int64_t k = 0; k < b->taps; k++, row += b->stride) {
        uint8x16_t levels = vld1q_u8(row);
        int16x8_t low = vreinterpretq_s16_u16(vmovl_u8(vget_low_u8(levels)));
        int16x8_t high = vreinterpretq_s16_u16(vmovl_high_u8(levels));
        sums[0] = vmlal_n_s16(sums[0], vget_low_s16(low), b->weights[k]);
        sums[1] = vmlal_high_n_s16(sums[1], low, b->weights[k]);
        sums[2] = vmlal_n_s16(sums[2], vget_low_s16(high), b->weights[k]);
        sums[3] = vmlal_high_n_s16(sums[3], high, b->weights[k]);
    }
}

/* From position `phase` of the format's arrays. */
static NEON_INLINE float32x4_t values_of(const blend *b, int32x4_t sums, int phase)
{
    int32x4_t levels = vrshrq_n_s32(sums, WEIGHT_BITS);
    if (b->overshoots)
        levels = vminq_s32(vmaxq_s32(levels, vdupq_n_s32(0)), vdupq_n_s32(UINT8_MAX));
    return vaddq_f32(vmulq_f32(vcvtq_f32_s32(levels), vld1q_f32(b->format->scale + phase)),
                     vld1q_f32(b->format->bias + phase));
}

static NEON_INLINE uint16x4_t to_bfloat16(float32x4_t values)
{
    uint32x4_t bits = vreinterpretq_u32_f32(values);
    uint32x4_t odd = vandq_u32(vshrq_n_u32(bits, 16), vdupq_n_u32(1));
    return vaddhn_u32(vaddq_u32(bits, odd), vdupq_n_u32(0x7fff));
}

static NEON_INLINE uint8x16_t to_16_bits(float32x4_t low, float32x4_t high, stoker_dtype dtype)
{
    if (dtype == STOKER_FLOAT16)
        return vreinterpretq_u8_f16(vcvt_high_f16_f32(vcvt_f16_f32(low), high));
    return vreinterpretq_u8_u16(vcombine_u16(to_bfloat16(low), to_bfloat16(high)));
}

static NEON_INLINE void write_block(const blend *b, int64_t at, int phase, stoker_dtype dtype,
                                    uint8_t *out)
{
    int32x4_t sums[4];
    blend_sums(b, at, sums);
    if (dtype == STOKER_UINT8) {
        vst1q_u8(out, pack_levels(sums[0], sums[1], sums[2], sums[3]));
        return;
    }
    float32x4_t values[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        values[i] = values_of(b, sums[i], phase + 4 * i);
    if (dtype == STOKER_FLOAT32) {
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++, out += BLOCK)
            vst1q_u8(out, vreinterpretq_u8_f32(values[i]));
    } else {
        vst1q_u8(out, to_16_bits(values[0], values[1], dtype));
        vst1q_u8(out + BLOCK, to_16_bits(values[2], values[3], dtype));
    }
}

static NEON_INLINE void write_planes(blend b, stoker_dtype dtype)
{
    int size = value_size(dtype);
    do {
        int64_t at = 0;
        int phase = 0;
        for (; at + BLOCK <= b.count; at += BLOCK, phase = phase < RGB - 1 ? phase + 1 : 0)
            write_block(&b, at, phase, dtype, b.out + at * size);
        if (at < b.count) {
            uint8_t tail[BLOCK * sizeof(float)];
            write_block(&b, at, phase, dtype, tail);
            memcpy(b.out + at * size, tail, (size_t)((b.count - at) * size));
        }
    } while (next_plane(&b));
}

/* Taps are taken one at a time here, so a last one of weight 0 is saved. */
static NEON_INLINE void write_row(const blend *b, stoker_dtype dtype)
{
    int16_t weights[4];
    int64_t taps = b->taps - (b->weights[b->taps - 1] == 0);
    if (taps == 1)
        write_planes(with_taps(b, 1, weights), dtype);
    else if (taps == 2)
        write_planes(with_taps(b, 2, weights), dtype);
    else if (taps == 3)
        write_planes(with_taps(b, 3, weights), dtype);
    else if (taps == 4)
        write_planes(with_taps(b, 4, weights), dtype);
    else
        write_planes(*b, dtype);
}

void neon_blend_down(const blend *b)
{
    WITH_CONSTANT_DTYPE(write_row, b);
}

#endif
