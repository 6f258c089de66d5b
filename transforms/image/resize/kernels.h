/* The inner loops of resampling. Every set gives the same bytes. */
#ifndef STOKER_TRANSFORMS_IMAGE_RESIZE_KERNELS_H
#define STOKER_TRANSFORMS_IMAGE_RESIZE_KERNELS_H

#include "transforms/image/picture.h"
#include "transforms/image/resize/taps.h"

enum { BLEND_BLOCK = 32, BAND_SLACK = 64 };

/* 8-bit rows between the two passes, in the output's layout. Each row, and each plane of a row, is
 * followed by BAND_SLACK bytes that kernels may read and write. */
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

/* One output row, as the weighted sum of rows of a band. */
typedef struct blend {
    const uint8_t *rows;
    int64_t stride;
    const int16_t *weights;
    int64_t taps;    /* even */
    bool overshoots; /* some weights may be negative */
    int64_t count;   /* of values in each plane; exactly these are written */
    int planes;
    int64_t plane_stride, out_plane_stride; /* in bytes */
    const value_format *format;             /* one for each plane */
    uint8_t *out;
    bool bypass_cache; /* a hint; call `finish` before another thread reads `out` */
} blend;

/* Moves on to the next plane, if there is one. */
static inline bool next_plane(blend *b)
{
    if (--b->planes == 0)
        return false;
    b->rows += b->plane_stride;
    b->out += b->out_plane_stride;
    b->format++;
    return true;
}

typedef struct image_kernels {
    const char *name;
    weigh_fn *weigh;
    /* NULL, or to be called on each new table before `resample_across`. False when memory runs
     * out. */
    bool (*plan_across)(tap_table *table, int channels);
    void (*resample_across)(picture rows, const tap_table *table, band out);
    void (*blend_down)(const blend *b);
    void (*finish)(void);
} image_kernels;

extern const image_kernels plain_kernels;

/* Each is NULL on a processor without those instructions. */
const image_kernels *avx2_kernels(void);
const image_kernels *avx512_kernels(void);
const image_kernels *neon_kernels(void);

/* The fastest set that this processor runs, unless STOKER_SIMD is `avx2` or `off`. */
const image_kernels *best_kernels(void);

#endif
