#include "base/text/text.h"

#define NO_BREAK_SPACE "\xc2\xa0"

/* Not tolower, which follows the host's locale. */
static uint8_t lower(uint8_t c)
{
    return c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c;
}

bool text_matches(span a, span b)
{
    if (a.size != b.size)
        return false;
    for (size_t i = 0; i < a.size; i++)
        if (lower(a.data[i]) != lower(b.data[i]))
            return false;
    return true;
}

bool text_starts_with(span text, const char *start)
{
    size_t size = strlen(start);
    return text.size >= size && text_matches((span){text.data, size}, text_of(start));
}

bool text_ends_with(span text, const char *end)
{
    size_t size = strlen(end);
    return text.size >= size && text_matches(text_from(text, text.size - size), text_of(end));
}

bool text_is_among(span word, const char *words)
{
    while (*words) {
        size_t size = strcspn(words, " ");
        if (text_matches(word, (span){(const uint8_t *)words, size}))
            return true;
        words += size + (words[size] == ' ');
    }
    return false;
}

static bool is_space(uint8_t c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

span text_trimmed(span text)
{
    while (text.size > 0) {
        if (is_space(text.data[0]))
            text = text_from(text, 1);
        else if (is_space(text.data[text.size - 1]))
            text.size -= 1;
        else if (text_starts_with(text, NO_BREAK_SPACE))
            text = text_from(text, 2);
        else if (text_ends_with(text, NO_BREAK_SPACE))
            text.size -= 2;
        else
            break;
    }
    return text;
}

static bool is_letter(uint8_t c)
{
    return lower(c) >= 'a' && lower(c) <= 'z';
}

span text_take_word(span *text)
{
    while (text->size > 0 && !is_letter(text->data[0]))
        *text = text_from(*text, 1);
    const uint8_t *c = text->data;
    size_t size = text->size > 0;
    while (size < text->size && is_letter(c[size]) && !(c[size - 1] >= 'a' && c[size] < 'a'))
        size++;
    *text = text_from(*text, size);
    return (span){c, size};
}
