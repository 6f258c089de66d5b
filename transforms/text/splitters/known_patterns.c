#include "transforms/text/splitters/known_patterns.h"

#include "base/sizes.h"
#include "transforms/text/characters.h"

enum {
    NO_WORD = CLASS_MARK | CLASS_PUNCTUATION | CLASS_SYMBOL | CLASS_OTHER, /* [^\s\p{L}\p{N}] */
    ANY_CASE = CLASS_CASELESS | CLASS_MARK
};

/* ---- Each of these gives the end of what it matches at `at`, and so `at` for no match ---- */

static inline size_t one_of(span text, size_t at, unsigned classes)
{
    if (at == text.size)
        return at;
    character c = character_at(text.data + at);
    return class_of(c.code) & classes ? at + c.size : at;
}

static inline size_t run_of(span text, size_t at, unsigned classes)
{
    for (size_t end; (end = one_of(text, at, classes)) > at;)
        at = end;
    return at;
}

static inline size_t digits(span text, size_t at, int most)
{
    for (int i = 0; i < most; i++)
        at = one_of(text, at, CLASS_NUMBER);
    return at;
}

/* " ?[classes]+[\r\n]*", and with `slashes` those among the newlines. */
static inline size_t symbols(span text, size_t at, unsigned classes, bool slashes)
{
    size_t start = at + (text.data[at] == ' '), end = run_of(text, start, classes);
    if (end == start)
        return at;
    while (end < text.size &&
           (text.data[end] == '\r' || text.data[end] == '\n' || (slashes && text.data[end] == '/')))
        end++;
    return end;
}

/* \s*[\r\n]+|\s+(?!\S)|\s+ */
static inline size_t spaces(span text, size_t at)
{
    size_t end = at, last = at, after_newline = at;
    for (size_t next; (next = one_of(text, end, CLASS_SPACE)) > end; end = next) {
        last = end;
        after_newline = text.data[end] == '\r' || text.data[end] == '\n' ? next : after_newline;
    }
    if (after_newline > at)
        return after_newline;
    return end == text.size || last == at ? end : last;
}

/* [upper]*[lower]+, where the two sets share the classes of ANY_CASE. */
static inline size_t ending_in_lower(span text, size_t at)
{
    size_t upper_end = run_of(text, at, CLASS_UPPER | ANY_CASE);
    size_t end = run_of(text, upper_end, CLASS_LOWER | ANY_CASE);
    if (end > upper_end)
        return end;
    while (end > at && class_of(character_before(text.data + end).code) == CLASS_UPPER)
        end -= character_before(text.data + end).size;
    return end;
}

/* The first two alternatives of o200k, in the order in which backtracking tries them. */
static inline size_t cased_word(span text)
{
    size_t start = one_of(text, 0, NO_WORD | CLASS_BLANK), end = ending_in_lower(text, start);
    if (end > start)
        return end;
    if (start > 0 && (end = ending_in_lower(text, 0)) > 0)
        return end;
    end = run_of(text, start, CLASS_UPPER);
    return end > start ? end : 0;
}

/* ---- Matches at the start of a text, by their size ---- */

size_t contraction_size(span text, bool any_case)
{
    if (text.size < 2 || text.data[0] != '\'')
        return 0;
    int fold = any_case ? 0x20 : 0, a = text.data[1] | fold;
    int b = text.size > 2 ? text.data[2] | fold : 0;
    if (a == 's' || a == 't' || a == 'm' || a == 'd')
        return 2;
    bool is_long_s = any_case && character_at(text.data + 1).code == 0x17f;
    return is_long_s || ((a == 'r' || a == 'v') && b == 'e') || (a == 'l' && b == 'l') ? 3 : 0;
}

bool blanks_end_in_newline(span text)
{
    size_t end = run_of(text, 0, CLASS_BLANK);
    return one_of(text, end, CLASS_NEWLINE) > end;
}

static inline size_t match_cased(span text, bool contractions, int most_digits)
{
    size_t end = cased_word(text);
    if (end > 0)
        return end + (contractions ? contraction_size(text_from(text, end), true) : 0);
    if ((end = digits(text, 0, most_digits)) > 0 || (end = symbols(text, 0, NO_WORD, true)) > 0)
        return end;
    return spaces(text, 0);
}

static size_t match_o200k(span text)
{
    return match_cased(text, true, 3);
}

static size_t match_tekken(span text)
{
    return match_cased(text, false, 1);
}

static size_t match_deepseek_word(span text)
{
    size_t end = 1;
    if (text.data[0] < 0x80 && is_punctuation(text.data[0])) {
        while (end < text.size && text.data[end] < 0x80 && class_of(text.data[end]) & CLASS_LETTER)
            end++;
        if (end > 1)
            return end;
    }
    size_t start = one_of(text, 0, CLASS_NUMBER | CLASS_BLANK | CLASS_OTHER);
    if ((end = run_of(text, start, CLASS_LETTER | CLASS_MARK)) > start ||
        (end = symbols(text, 0, CLASS_PUNCTUATION | CLASS_SYMBOL, false)) > 0)
        return end;
    return spaces(text, 0);
}

static inline size_t run_where(span text, bool (*holds)(uint32_t code))
{
    size_t end = 0;
    while (end < text.size && holds(character_at(text.data + end).code))
        end += character_at(text.data + end).size;
    return end;
}

static bool is_han_or_kana(uint32_t code)
{
    return (code >= 0x4e00 && code <= 0x9fa5) || (code >= 0x3040 && code <= 0x30ff);
}

static bool is_symbol(uint32_t code)
{
    return !is_word_character(code) && !is_space(code);
}

static size_t match_han_and_kana(span text)
{
    return run_where(text, is_han_or_kana);
}

static size_t match_word_or_symbols(span text)
{
    size_t size = run_where(text, is_word_character);
    return size > 0 ? size : run_where(text, is_symbol);
}

static size_t match_digit(span text)
{
    return digits(text, 0, 1);
}

static size_t match_three_digits(span text)
{
    return match_digit(text) > 0 ? digits(text, 0, 3) : 0;
}

static size_t match_punctuation(span text)
{
    character c = character_at(text.data);
    return is_punctuation(c.code) ? c.size : 0;
}

/* ---- Searches ---- */

#define DEFINE_FINDER(name)                                                                        \
    span find_##name(span text)                                                                    \
    {                                                                                              \
        for (; text.size > 0; text = text_from(text, character_at(text.data).size)) {              \
            size_t size = match_##name(text);                                                      \
            if (size > 0)                                                                          \
                return (span){text.data, size};                                                    \
        }                                                                                          \
        return (span){0};                                                                          \
    }

DEFINE_FINDER(digit)
DEFINE_FINDER(punctuation)
DEFINE_FINDER(word_or_symbols)
static DEFINE_FINDER(o200k) static DEFINE_FINDER(tekken) static DEFINE_FINDER(
    three_digits) static DEFINE_FINDER(han_and_kana) static DEFINE_FINDER(deepseek_word)

    static span find_blanks(span text)
{
    span found = {memmem(text.data, text.size, "  ", 2), 2};
    while (found.data && found.data + found.size < text.data + text.size &&
           found.data[found.size] == ' ')
        found.size++;
    return found;
}

#define CONTRACTION "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
#define PREFIX "[^\\r\\n\\p{L}\\p{N}]?"
#define UPPER "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]"
#define LOWER "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]"
#define SPACES "\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"
#define CL100K(digits)                                                                             \
    CONTRACTION "|" PREFIX "\\p{L}+|" digits "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|" SPACES
#define O200K(ending, digits)                                                                      \
    PREFIX UPPER "*" LOWER "+" ending "|" PREFIX UPPER "+" LOWER "*" ending "|" digits             \
                 "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n/]*|" SPACES

static const known_pattern patterns[] = {
    {"'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+",
     .split = split_as_gpt2},
    {CL100K("\\p{N}{1,3}"), .split = split_as_llama3},
    {CL100K("\\p{N}"), .split = split_as_qwen},
    {O200K(CONTRACTION "?", "\\p{N}{1,3}"), find_o200k},
    {O200K("", "\\p{N}"), find_tekken},
    /* DeepSeek's three, of which the last has its newlines as they are, and not escaped. */
    {"\\p{N}{1,3}", find_three_digits},
    {"[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+", find_han_and_kana},
    {"[!\"#$%&'()*+,\\-./"
     ":;<=>?@\\[\\\\\\]^_`{|}~][A-Za-z]+|[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+"
     "| ?[\\p{P}\\p{S}]+[\r\n]*|\\s*[\r\n]+|\\s+(?!\\S)|\\s+",
     find_deepseek_word},
    /* Models that come from SentencePiece shorten runs of spaces. */
    {" {2,}", find_blanks},
};

const known_pattern *known_pattern_for(span source)
{
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (text_equals(source, text_of(patterns[i].source)))
            return &patterns[i];
    return NULL;
}
