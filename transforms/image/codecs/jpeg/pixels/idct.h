/* From coefficients to samples, with the roundings of libjpeg's accurate integer transform. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_PIXELS_IDCT_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_PIXELS_IDCT_H

#include "transforms/image/codecs/jpeg/header.h"

/* In the order in which the transform multiplies them. Rows and columns both run 0, 4, 2, 6, 1, 3,
 * 5, 7, and each two rows are interleaved. */
typedef struct dct_block {
    _Alignas(32) int16_t values[BLOCK_VALUES];
} dct_block;

/* Where in a dct_block each coefficient of the file's zigzag order goes; 0 after the last. */
extern const uint8_t zigzag_indices[256];

typedef struct quantiser {
    dct_block steps;
    dct_block limits; /* the largest coefficients whose products are in range */
} quantiser;

void quantiser_init(quantiser *q, const uint8_t *zigzag_steps, int largest_product);

/* Blocks of one component, whose samples go side by side. */
typedef struct block_run {
    dct_block *blocks;
    int64_t count;
    int64_t steps[2]; /* in `blocks`: from an even one to the next, and to the one after that */
    uint8_t *out;
    int64_t stride;
} block_run;

static inline dct_block *block_in(const block_run *run, uint64_t i)
{
    return run->blocks + i % 2 * run->steps[0] + i / 2 * run->steps[1];
}

/* Writes 8 rows of 8 samples for each block, and leaves it all zeros. False if one is so far out of
 * range that no picture gives it: libjpeg's samples then depend on how its own code overflows. */
typedef bool idct_kernel(const block_run *run, const quantiser *q);
idct_kernel idct_avx2, idct_avx512;

/* The same for libjpeg's smaller transforms, named by the columns and rows that they write. Their
 * samples cannot show that a sum has overflowed, so the products must keep to a range in which none
 * can. Those of a picture reach 1,024 and half a step. */
idct_kernel idct_4x4, idct_2x2, idct_2x1, idct_1x1;
enum { REDUCED_RANGE = 1400 };

#endif
