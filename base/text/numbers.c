#include "base/text/numbers.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

typedef struct unit {
    const char *suffix;
    double factor;
} unit;

double strtod_plain(const char *text, char **end)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0); /* a static object in glibc */
    double number = strtod_l(text, end, plain);
    freelocale(plain);
    return number;
}

bool parse_real(const char *text, double *out)
{
    char *end;
    *out = strtod_plain(text, &end);
    return end != text && !*end && isfinite(*out);
}

bool parse_integer(const char *text, int64_t *out)
{
    char digits[64];
    size_t length = 0;
    for (const char *c = text; *c; c++) {
        if (length + 1 == sizeof digits)
            return false;
        if (*c != '_' || c == text || !isdigit((unsigned char)c[1]))
            digits[length++] = *c;
    }
    digits[length] = '\0';
    char *end;
    errno = 0;
    *out = strtoll(digits, &end, 10);
    if (end != digits && !*end)
        return errno == 0;
    double real;
    if (!parse_real(digits, &real) || fabs(real) > 0x1p53 || real != floor(real))
        return false;
    *out = (int64_t)real;
    return true;
}

static bool parse_with_unit(const char *text, const unit *units, int64_t *out)
{
    char *suffix;
    double number = strtod_plain(text, &suffix);
    if (suffix == text)
        return false;
    while (*suffix == ' ')
        suffix++;
    while (units->suffix && strcasecmp(suffix, units->suffix) != 0)
        units++;
    number *= units->factor;
    if (!units->suffix || !(number >= 0 && number < 0x1p61))
        return false;
    *out = llround(number);
    return true;
}

bool parse_duration(const char *text, int64_t *out)
{
    static const unit units[] = {{"", 1e9},   {"us", 1e3},   {"ms", 1e6},   {"s", 1e9},
                                 {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}, {0}};
    return parse_with_unit(text, units, out);
}

bool parse_bytes(const char *text, int64_t *out)
{
    static const unit units[] = {
        {"", 1},         {"B", 1},      {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30},
        {"TiB", 0x1p40}, {"K", 0x1p10}, {"M", 0x1p20},   {"G", 0x1p30},   {"T", 0x1p40},
        {"kB", 1e3},     {"MB", 1e6},   {"GB", 1e9},     {"TB", 1e12},    {0}};
    return parse_with_unit(text, units, out);
}
