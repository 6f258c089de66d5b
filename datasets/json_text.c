#include "datasets/json_text.h"

#include "base/text/numbers.h"
#include "base/text/text.h"

static bool append_escape(buffer *out, uint8_t c)
{
    return c == '\n'  ? buffer_append(out, "\\n", 2)
           : c < 0x20 ? buffer_printf(out, "\\u%04x", c)
                      : buffer_append(out, (uint8_t[]){'\\', c}, 2);
}

bool json_text_append(buffer *out, span text)
{
    bool ok = buffer_append(out, "\"", 1);
    while (ok && text.size > 0) {
        size_t plain = 0;
        while (plain < text.size && text.data[plain] >= 0x20 && text.data[plain] != '"' &&
               text.data[plain] != '\\')
            plain++;
        ok = buffer_append(out, text.data, plain) &&
             (plain == text.size || append_escape(out, text.data[plain]));
        text = text_from(text, plain + (plain < text.size));
    }
    return ok && buffer_append(out, "\"", 1);
}

enum { SHORT_REAL_DIGITS = 15 };

/* So that 0.1 stays 0.1. */
static size_t precision_for(const json_t *item)
{
    char text[32] = "";
    size_t flag = JSON_REAL_PRECISION(SHORT_REAL_DIGITS);
    bool exact = json_is_real(item) &&
                 json_dumpb(item, text, sizeof text - 1, JSON_ENCODE_ANY | flag) > 0 &&
                 strtod_plain(text, NULL) == json_real_value(item);
    return exact ? flag : 0;
}

bool json_text_append_value(buffer *out, const json_t *item)
{
    return json_append(item, JSON_ENCODE_ANY | precision_for(item), out);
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
