/* Texts that are runs of bytes, with no terminator. */
#ifndef STOKER_BASE_TEXT_TEXT_H
#define STOKER_BASE_TEXT_TEXT_H

#include <string.h>

#include "base/buffer.h"

/* The two arguments of a "%.*s". A message has no room for more than this. */
#define SHOWN(text) (int)((text).size < 300 ? (text).size : 300), (const char *)(text).data

#define UTF8_MARK "\xef\xbb\xbf"

static inline span text_of(const char *string)
{
    return (span){(const uint8_t *)string, strlen(string)};
}

static inline span text_from(span text, size_t start)
{
    return (span){text.data + start, text.size - start};
}

static inline bool text_equals(span a, span b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool text_has(span text, int byte)
{
    return text.size > 0 && memchr(text.data, byte, text.size) != NULL;
}

/* These ignore the case of ASCII letters. */
bool text_matches(span a, span b);
bool text_starts_with(span text, const char *start);
bool text_ends_with(span text, const char *end);
bool text_is_among(span word, const char *words); /* "a b c" */

static inline span text_without_mark(span text)
{
    return text_from(text, text_starts_with(text, UTF8_MARK) ? strlen(UTF8_MARK) : 0);
}

/* Without white space at its ends, no-break spaces included. */
span text_trimmed(span text);

/* Takes the next run of ASCII letters from a name such as "start_ms" or "startTime". Empty after
 * the last. */
span text_take_word(span *text);

#endif
