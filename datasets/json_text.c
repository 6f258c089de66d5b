#include "datasets/json_text.h"

#include <errno.h>

#include "base/text/text.h"

bool json_text_parse(span text, size_t flags, json_t **root, json_error_t *why)
{
    errno = 0; /* jansson may report a failed allocation as bad syntax */
    *root = json_loadb((const char *)text.data, text.size, flags, why);
    return *root || errno != ENOMEM;
}

enum { ESCAPE_SIZE = 6 };

#define HEX_DIGITS "0123456789abcdefABCDEF"
/* The second digits of the surrogates that come first in a pair, and last. */
#define HIGH "89abAB"
#define LOW "cdefCDEF"

static bool is_surrogate(const uint8_t *at, const uint8_t *end, const char *second_digits)
{
    return end - at >= ESCAPE_SIZE && at[0] == '\\' && at[1] == 'u' &&
           (at[2] == 'd' || at[2] == 'D') && text_has(text_of(second_digits), at[3]) &&
           text_has(text_of(HEX_DIGITS), at[4]) && text_has(text_of(HEX_DIGITS), at[5]);
}

void json_replace_lone_surrogates(uint8_t *json, size_t size)
{
    static const uint8_t replacement[ESCAPE_SIZE] = {'\\', 'u', 'f', 'f', 'f', 'd'};
    const uint8_t *end = json + size;
    for (uint8_t *at = json; at < end && (at = memchr(at, '\\', (size_t)(end - at - 1))); at += 2) {
        if (is_surrogate(at, end, HIGH) && is_surrogate(at + ESCAPE_SIZE, end, LOW))
            at += ESCAPE_SIZE;
        else if (is_surrogate(at, end, HIGH LOW))
            memcpy(at, replacement, ESCAPE_SIZE);
    }
}
