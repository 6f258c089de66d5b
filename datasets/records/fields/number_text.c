#include "datasets/records/fields/number_text.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/half.h"
#include "base/sizes.h"
#include "base/text/numbers.h"

#define TYPOGRAPHIC_MINUS "\xe2\x88\x92"

enum { LONGEST_NUMBER = 127 };

/* A number being written again as C spells it. */
typedef struct spelling {
    span rest;
    char text[LONGEST_NUMBER + 1];
    size_t length;
} spelling;

static bool take(spelling *s, const char *mark, char written)
{
    if (!text_starts_with(s->rest, mark))
        return false;
    s->rest = text_from(s->rest, strlen(mark));
    if (written)
        s->text[s->length++] = written;
    return true;
}

static size_t take_digits(spelling *s)
{
    size_t count = 0;
    for (; count < s->rest.size && s->rest.data[count] >= '0' && s->rest.data[count] <= '9';
         count++)
        s->text[s->length++] = (char)s->rest.data[count];
    s->rest = text_from(s->rest, count);
    return count;
}

static bool take_group_mark(spelling *s, number_style style)
{
    static const char *const marks[] = {" ", "'", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x89"};
    if (style == NUMBER_PLAIN || s->rest.size == 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (take(s, marks[i], 0))
            return true;
    return take(s, style == NUMBER_POINT ? "," : ".", 0);
}

static bool take_whole_part(spelling *s, number_style style)
{
    size_t first = take_digits(s);
    bool may_group = first >= 1 && first <= 3 && s->text[s->length - first] != '0';
    while (may_group && take_group_mark(s, style))
        if (take_digits(s) != 3)
            return false;
    return true;
}

static bool respell(spelling *s, number_style style, bool *is_integer)
{
    (void)(take(s, "-", '-') || take(s, TYPOGRAPHIC_MINUS, '-') || take(s, "+", 0));
    if (text_is_among(s->rest, "nan inf infinity")) {
        memcpy(s->text + s->length, s->rest.data, s->rest.size);
        return true;
    }
    if (!take_whole_part(s, style))
        return false;
    *is_integer = s->rest.size == 0;
    if (take(s, style == NUMBER_COMMA ? "," : ".", '.'))
        take_digits(s);
    if (take(s, "e", 'e')) {
        (void)(take(s, "-", '-') || take(s, "+", 0));
        take_digits(s);
    }
    return s->rest.size == 0;
}

parsed_number number_of_integer(int64_t integer)
{
    return (parsed_number){(double)integer, integer, true, true};
}

parsed_number number_of_real(double real)
{
    bool is_whole = fabs(real) < 0x1p53 && real == floor(real);
    return (parsed_number){real, is_whole ? (int64_t)real : 0, is_whole};
}

/* Most numbers are labels and counts, which need none of the above. */
static bool read_plain_digits(span text, parsed_number *out)
{
    if (text.size == 0 || text.size > LONGEST_SAFE_INTEGER)
        return false;
    int64_t integer = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] < '0' || text.data[i] > '9')
            return false;
        integer = integer * 10 + (text.data[i] - '0');
    }
    *out = number_of_integer(integer);
    return true;
}

bool number_read(span text, number_style style, parsed_number *out)
{
    if (read_plain_digits(text, out))
        return true;
    spelling s = {.rest = text_trimmed(text)};
    if (text_is_among(s.rest, "false true"))
        s.rest = text_of(text_starts_with(s.rest, "t") ? "1" : "0");
    bool is_integer = false;
    if (s.rest.size > LONGEST_NUMBER || !respell(&s, style, &is_integer))
        return false;
    char *end;
    if (is_integer) {
        errno = 0;
        *out = number_of_integer(strtoll(s.text, &end, 10));
        if (end != s.text && errno == 0)
            return true;
    }
    *out = number_of_real(strtod_plain(s.text, &end));
    out->spelt_as_integer = is_integer;
    return end != s.text && !*end;
}

/* ---- Elements of arrays ---- */

/* Each integer dtype, with its type and the range that an int64_t shares with it. */
#define INTEGERS(X)                                                                                \
    X(BOOL, uint8_t, 0, 1)                                                                         \
    X(INT8, int8_t, INT8_MIN, INT8_MAX)                                                            \
    X(INT16, int16_t, INT16_MIN, INT16_MAX)                                                        \
    X(INT32, int32_t, INT32_MIN, INT32_MAX)                                                        \
    X(INT64, int64_t, INT64_MIN, INT64_MAX)                                                        \
    X(UINT8, uint8_t, 0, UINT8_MAX)                                                                \
    X(UINT16, uint16_t, 0, UINT16_MAX)                                                             \
    X(UINT32, uint32_t, 0, UINT32_MAX)                                                             \
    X(UINT64, uint64_t, 0, INT64_MAX)

bool number_dtype_is_known(stoker_dtype dtype)
{
    return dtype >= STOKER_BOOL && dtype <= STOKER_FLOAT64;
}

#define FITS(name, type, least, most)                                                              \
    case STOKER_##name:                                                                            \
        return n.is_whole && n.integer >= (least) && n.integer <= (most);

bool number_fits(parsed_number n, stoker_dtype dtype)
{
    switch (dtype) {
        INTEGERS(FITS)
    case STOKER_FLOAT16:
        return isfinite(float16_to_float(float16_from((float)n.real))) || !isfinite(n.real);
    case STOKER_BFLOAT16:
    case STOKER_FLOAT32:
        return isfinite((float)n.real) || !isfinite(n.real);
    default:
        return dtype == STOKER_FLOAT64;
    }
}

#define STORE(name, type, least, most)                                                             \
    case STOKER_##name:                                                                            \
        ((type *)array)[position] = (type)n.integer;                                               \
        break;

void number_store(parsed_number n, stoker_dtype dtype, void *array, size_t position)
{
    switch (dtype) {
        INTEGERS(STORE)
    case STOKER_FLOAT16:
        ((uint16_t *)array)[position] = float16_from((float)n.real);
        break;
    case STOKER_BFLOAT16:
        ((uint16_t *)array)[position] = bfloat16_from((float)n.real);
        break;
    case STOKER_FLOAT32:
        ((float *)array)[position] = (float)n.real;
        break;
    default:
        ((double *)array)[position] = n.real;
    }
}

#define ELEMENT(type)                                                                              \
    (*(type *)memcpy(&(type){0}, (const uint8_t *)array + position * sizeof(type), sizeof(type)))
#define LOAD(name, type, least, most)                                                              \
    case STOKER_##name:                                                                            \
        return number_of_integer((int64_t)ELEMENT(type));

parsed_number number_load(stoker_dtype dtype, const void *array, size_t position)
{
    if (dtype == STOKER_UINT64 && ELEMENT(uint64_t) > INT64_MAX)
        return number_of_real((double)ELEMENT(uint64_t));
    switch (dtype) {
        INTEGERS(LOAD)
    case STOKER_FLOAT16:
        return number_of_real(float16_to_float(ELEMENT(uint16_t)));
    case STOKER_BFLOAT16:
        return number_of_real(bfloat16_to_float(ELEMENT(uint16_t)));
    case STOKER_FLOAT32:
        return number_of_real(ELEMENT(float));
    default:
        return number_of_real(ELEMENT(double));
    }
}
