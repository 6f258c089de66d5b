/* The numbers that both widths of the inverse transform work with. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_PIXELS_IDCT_FACTORS_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_PIXELS_IDCT_FACTORS_H

enum {
    FACTOR_BITS = 13,
    KEPT_BITS = 2, /* of fraction, between the passes */
    COLUMN_SHIFT = FACTOR_BITS - KEPT_BITS,
    ROW_SHIFT = FACTOR_BITS + KEPT_BITS + 3,
    MID_GREY = 128,
    /* While samples stay this near to mid grey, the 16-bit values that they came from cannot have
     * overflowed, here or in any of libjpeg's transforms. */
    SAFE_RANGE = 512
};

/* They are 2^13 * sqrt(2) * cos((2x + 1) * frequency * pi / 16), for each x and the frequencies 0,
 * 4, 2, 6 or 1, 3, 5, 7. They are what Loeffler, Ligtenberg and Moschytz's algorithm multiplies out
 * to once its own constants are rounded, as in libjpeg, so some are one off the nearest integer. No
 * sum can pass 32 bits. */
static const short even_factors[2][4] = {{8192, 8192, 10703, 4433}, {8192, -8192, 4433, -10704}};
static const short odd_factors[4][4] = {{11363, 9633, 6437, 2260},
                                        {9633, -2259, -11362, -6436},
                                        {6437, -11362, 2261, 9633},
                                        {2260, -6436, 9633, -11363}};

#endif
