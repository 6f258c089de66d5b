/* The stored types that are not given as they are. */
#ifndef STOKER_DATASETS_PARQUET_CONVERSIONS_H
#define STOKER_DATASETS_PARQUET_CONVERSIONS_H

#include "datasets/parquet/place.h"

/* The nearest float64, if it has up to 15 digits; otherwise perhaps the next. */
double decimal_value(span stored, stored_type type);

/* Nanoseconds since 1970. False if they do not fit. */
bool int96_value(const uint8_t *stored, int64_t *out);

static inline uint32_t load_u32(const uint8_t *bytes)
{
    uint32_t number;
    memcpy(&number, bytes, sizeof number);
    return number;
}

static inline uint64_t load_u64(const uint8_t *bytes)
{
    uint64_t number;
    memcpy(&number, bytes, sizeof number);
    return number;
}

#endif
