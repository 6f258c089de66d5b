/* Numbers as data files spell them. */
#ifndef STOKER_DATASETS_RECORDS_FIELDS_NUMBER_TEXT_H
#define STOKER_DATASETS_RECORDS_FIELDS_NUMBER_TEXT_H

#include "base/text/text.h"

/* Any integer of so many digits fits 64 bits. */
enum { LONGEST_SAFE_INTEGER = 18 };

typedef enum number_style {
    NUMBER_PLAIN, /* 1234.5 and nothing else */
    NUMBER_POINT, /* also 1,234.5 */
    NUMBER_COMMA  /* 1234,5 and 1.234,5 */
} number_style;

typedef struct parsed_number {
    double real;
    int64_t integer;
    bool is_whole; /* so `integer` is exact; 12.0 and 1e3 are whole too */
    bool spelt_as_integer;
} parsed_number;

/* Takes white space around it, exponents, nan, inf, true and false; and except in the plain style,
 * spaces and apostrophes between groups of three digits. */
bool number_read(span text, number_style style, parsed_number *out);

parsed_number number_of_integer(int64_t integer);
parsed_number number_of_real(double real);

/* For bool, the integers, and the floats of 16 bits or more. */
bool number_dtype_is_known(stoker_dtype dtype);
bool number_fits(parsed_number n, stoker_dtype dtype);
void number_store(parsed_number n, stoker_dtype dtype, void *array, size_t position);
/* `array` may be unaligned. A uint64 past INT64_MAX comes as a real. */
parsed_number number_load(stoker_dtype dtype, const void *array, size_t position);

#endif
