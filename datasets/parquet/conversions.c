#include "datasets/parquet/conversions.h"

#include "base/system/clock.h"
#include "datasets/columns/decimal.h"

enum { JULIAN_DAY_OF_1970 = 2440588 };

static long double unscaled_value(span stored, stored_type type)
{
    if (type.physical == PHYSICAL_INT32)
        return (int32_t)load_u32(stored.data);
    if (type.physical == PHYSICAL_INT64)
        return (long double)(int64_t)load_u64(stored.data);
    /* Two's complement, with the highest byte first. */
    long double value = stored.size > 0 && stored.data[0] >= 0x80 ? -1 : 0;
    for (size_t i = 0; i < stored.size; i++)
        value = value * 256 + stored.data[i];
    return value;
}

double decimal_value(span stored, stored_type type)
{
    return decimal_scaled(unscaled_value(stored, type), (int)type.scale);
}

bool int96_value(const uint8_t *stored, int64_t *out)
{
    int64_t days = (int64_t)(int32_t)load_u32(stored + 8) - JULIAN_DAY_OF_1970;
    return checked_mul(days, 86400 * SECOND, out) &&
           checked_add(*out, (int64_t)load_u64(stored), out);
}
