/* The inner loops of resampling. Every set gives the same bytes. */
#ifndef STOKER_TRANSFORMS_IMAGE_RESIZE_KERNELS_H
#define STOKER_TRANSFORMS_IMAGE_RESIZE_KERNELS_H

#include "transforms/image/picture.h"
#include "transforms/image/resize/taps.h"

enum { BLEND_BLOCK = 32 };

/* 8-bit rows between the two passes, in the output's layout. Each row, and each plane of a row, is
 * followed by ROW_SLACK bytes that kernels may read and write. */
typedef struct band {
    uint8_t *data;
    int64_t stride;
    int64_t plane_stride; /* from one channel to the next within a row; 0 if they are interleaved */
} band;

/* What a row's 8-bit levels become. For a float type, value i is level * scale[i % RGB] +
 * bias[i % RGB], and the arrays go on repeating so that a vector can be loaded at any phase. */
typedef struct value_format {
    stoker_dtype dtype; /* uint8, float32, float16 or bfloat16 */
    float scale[BLEND_BLOCK + RGB], bias[BLEND_BLOCK + RGB];
} value_format;

/* One output row, or one plane of it, as the weighted sum of rows of a band. */
typedef struct blend {
    const uint8_t *rows;
    int64_t stride;
    const int16_t *weights;
    int64_t taps;
    int64_t count; /* of values; exactly these are written */
    const value_format *format;
    void *out;
    bool bypass_cache; /* a hint; call `finish` before another thread reads `out` */
} blend;

typedef struct image_kernels {
    const char *name;
    void (*resample_across)(picture rows, const tap_table *table, band out);
    void (*blend_down)(const blend *b);
    void (*finish)(void);
} image_kernels;

extern const image_kernels plain_kernels;

/* NULL on a processor without AVX2. */
const image_kernels *avx2_kernels(void);

/* NULL on a processor without AVX-512. It leaves some cases to the two after it. */
const image_kernels *avx512_kernels(void);
void avx2_resample_across(picture rows, const tap_table *table, band out);
void avx2_blend_down(const blend *b);

/* The fastest set that this processor runs, unless STOKER_SIMD is `avx2` or `off`. */
const image_kernels *best_kernels(void);

#endif
