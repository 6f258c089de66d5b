/* The members of the sets in kernels.c, and what they share. Each set leaves rare cases to a
 * narrower one. */
#ifndef STOKER_TRANSFORMS_IMAGE_RESIZE_SETS_H
#define STOKER_TRANSFORMS_IMAGE_RESIZE_SETS_H

#include <string.h>

#include "transforms/image/resize/kernels.h"

enum {
    CACHE_LINE = 64,
    /* Rows from the pixel cache are too short for the processor to learn where they lead, so those
       this far down are prefetched. */
    AHEAD_ROWS = 8
};

/* Calls `write(b, dtype)` with the blend's dtype as a constant, so that each gets its own loops. */
#define WITH_CONSTANT_DTYPE(write, b)                                                              \
    ((b)->format->dtype == STOKER_FLOAT32   ? write(b, STOKER_FLOAT32)                             \
     : (b)->format->dtype == STOKER_UINT8   ? write(b, STOKER_UINT8)                               \
     : (b)->format->dtype == STOKER_FLOAT16 ? write(b, STOKER_FLOAT16)                             \
                                            : write(b, STOKER_BFLOAT16))

/* As stoker_dtype_size, but a constant where `dtype` is one. */
static inline int value_size(stoker_dtype dtype)
{
    return dtype == STOKER_UINT8 ? 1 : dtype == STOKER_FLOAT32 ? 4 : 2;
}

/* A copy whose loops a constant `taps` unrolls. No store can reach the weights in `room`, so they
 * stay in registers. */
static inline blend with_taps(const blend *b, int64_t taps, int16_t *room)
{
    blend copy = *b;
    copy.taps = taps;
    copy.weights = memcpy(room, b->weights, (size_t)taps * sizeof *room);
    return copy;
}

/* Whether to write whole blocks of values of this size around the cache. That is slower than not
 * doing so unless they fill cache lines, as those of bytes do together with the next row's. */
static inline bool streams_blocks(const blend *b, int size)
{
    if (size == 1)
        return b->bypass_cache && ((uintptr_t)b->out | (uintptr_t)b->count) % BLEND_BLOCK == 0;
    return b->bypass_cache && (uintptr_t)b->out % CACHE_LINE == 0;
}

void plain_resample_across(picture rows, const tap_table *table, band out);
void plain_blend_down(const blend *b);

void avx2_resample_across(picture rows, const tap_table *table, band out);
void avx2_blend_down(const blend *b);

bool avx512_plan_across(tap_table *table, int channels);
void avx512_resample_across(picture rows, const tap_table *table, band out);
void avx512_blend_down(const blend *b);

void neon_resample_across(picture rows, const tap_table *table, band out);
void neon_blend_down(const blend *b);

#endif
