#include "base/text/printable.h"

#include <stdio.h>

#include "base/text/unicode.h"

#define GAP " ... "

typedef struct character {
    size_t size; /* in the text */
    char shown[sizeof "\\u0000"];
} character;

/* The control characters, and those that break a line or reverse the rest of it. */
static bool is_obeyed(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static character character_at(const char *text)
{
    character c = {0};
    uint32_t code;
    c.size = character_read((span){(const uint8_t *)text, strnlen(text, 4)}, &code);
    if (c.size == 0) /* such a byte stands for itself, as it does on an 8-bit terminal */
        code = (uint8_t)text[c.size++];
    if (!is_obeyed(code))
        memcpy(c.shown, text, c.size);
    else if (code == '\t' || code == '\n' || code == '\r')
        memcpy(c.shown, code == '\t' ? "\\t" : code == '\n' ? "\\n" : "\\r", 2);
    else
        snprintf(c.shown, sizeof c.shown, c.size == 1 ? "\\x%02x" : "\\u%04x", code & 0xffff);
    return c;
}

static size_t shown_length(const char *text)
{
    size_t length = 0;
    for (character c; *text; text += c.size) {
        c = character_at(text);
        length += strlen(c.shown);
    }
    return length;
}

void printable_copy(char *out, size_t capacity, const char *text)
{
    size_t length = shown_length(text), at = 0;
    size_t kept = length < capacity ? length : (capacity - sizeof GAP) / 2; /* at each end */
    bool has_gap = false;
    *out = '\0';
    for (character c; *text; text += c.size, at += strlen(c.shown)) {
        c = character_at(text);
        if (at + strlen(c.shown) <= kept || at >= length - kept) {
            out = stpcpy(out, c.shown);
        } else if (!has_gap) {
            out = stpcpy(out, GAP);
            has_gap = true;
        }
    }
}
