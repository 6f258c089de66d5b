/* Decimals, which are read as float64. */
#ifndef STOKER_DATASETS_COLUMNS_DECIMAL_H
#define STOKER_DATASETS_COLUMNS_DECIMAL_H

#include <math.h>
#include <stdlib.h>

/* `unscaled` over ten to the power of `scale`. It is rounded once where both are exact as doubles.
 */
static inline double decimal_scaled(long double unscaled, int scale)
{
    enum { LARGEST_EXACT_POWER = 22 };
    long double power = 1;
    for (int i = 0; i < abs(scale) && isfinite(power); i++)
        power *= 10;
    if (scale < 0)
        return (double)(unscaled * power);
    return fabsl(unscaled) <= 0x1p53L && scale <= LARGEST_EXACT_POWER
               ? (double)unscaled / (double)power
               : (double)(unscaled / power);
}

#endif
