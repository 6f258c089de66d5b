#include "transforms/text/characters.h"

#include <utf8proc.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/text/unicode.h"
#include "transforms/text/splitters/masks.h"

size_t character_write(uint32_t code, uint8_t *out)
{
    return (size_t)utf8proc_encode_char((int32_t)code, out);
}

const uint16_t ascii_classes[128] = {
    [0 ... '\t' - 1] = CLASS_OTHER,
    ['\t'] = CLASS_BLANK,
    ['\n'] = CLASS_NEWLINE,
    ['\v' ... '\f'] = CLASS_BLANK,
    ['\r'] = CLASS_NEWLINE,
    ['\r' + 1 ... ' ' - 1] = CLASS_OTHER,
    [' '] = CLASS_BLANK,
    ['!' ... '#'] = CLASS_PUNCTUATION,
    ['$'] = CLASS_SYMBOL,
    ['%' ... '*'] = CLASS_PUNCTUATION,
    ['+'] = CLASS_SYMBOL,
    [',' ... '/'] = CLASS_PUNCTUATION,
    ['0' ... '9'] = CLASS_NUMBER,
    [':' ... ';'] = CLASS_PUNCTUATION,
    ['<' ... '>'] = CLASS_SYMBOL,
    ['?' ... '@'] = CLASS_PUNCTUATION,
    ['A' ... 'Z'] = CLASS_UPPER,
    ['[' ... ']'] = CLASS_PUNCTUATION,
    ['^'] = CLASS_SYMBOL,
    ['_'] = CLASS_PUNCTUATION,
    ['`'] = CLASS_SYMBOL,
    ['a' ... 'z'] = CLASS_LOWER,
    ['{'] = CLASS_PUNCTUATION,
    ['|'] = CLASS_SYMBOL,
    ['}'] = CLASS_PUNCTUATION,
    ['~'] = CLASS_SYMBOL,
    [0x7f] = CLASS_OTHER,
};

unsigned class_beyond_ascii(uint32_t code)
{
    static const uint16_t classes[] = {
        [UTF8PROC_CATEGORY_LU] = CLASS_UPPER,       [UTF8PROC_CATEGORY_LT] = CLASS_UPPER,
        [UTF8PROC_CATEGORY_LL] = CLASS_LOWER,       [UTF8PROC_CATEGORY_LM] = CLASS_CASELESS,
        [UTF8PROC_CATEGORY_LO] = CLASS_CASELESS,    [UTF8PROC_CATEGORY_MN] = CLASS_MARK,
        [UTF8PROC_CATEGORY_MC] = CLASS_MARK,        [UTF8PROC_CATEGORY_ME] = CLASS_MARK,
        [UTF8PROC_CATEGORY_ND] = CLASS_NUMBER,      [UTF8PROC_CATEGORY_NL] = CLASS_NUMBER,
        [UTF8PROC_CATEGORY_NO] = CLASS_NUMBER,      [UTF8PROC_CATEGORY_PC] = CLASS_PUNCTUATION,
        [UTF8PROC_CATEGORY_PD] = CLASS_PUNCTUATION, [UTF8PROC_CATEGORY_PS] = CLASS_PUNCTUATION,
        [UTF8PROC_CATEGORY_PE] = CLASS_PUNCTUATION, [UTF8PROC_CATEGORY_PI] = CLASS_PUNCTUATION,
        [UTF8PROC_CATEGORY_PF] = CLASS_PUNCTUATION, [UTF8PROC_CATEGORY_PO] = CLASS_PUNCTUATION,
        [UTF8PROC_CATEGORY_SM] = CLASS_SYMBOL,      [UTF8PROC_CATEGORY_SC] = CLASS_SYMBOL,
        [UTF8PROC_CATEGORY_SK] = CLASS_SYMBOL,      [UTF8PROC_CATEGORY_SO] = CLASS_SYMBOL,
        [UTF8PROC_CATEGORY_ZS] = CLASS_BLANK,       [UTF8PROC_CATEGORY_ZL] = CLASS_BLANK,
        [UTF8PROC_CATEGORY_ZP] = CLASS_BLANK,       [UTF8PROC_CATEGORY_CC] = CLASS_OTHER,
        [UTF8PROC_CATEGORY_CF] = CLASS_OTHER,       [UTF8PROC_CATEGORY_CS] = CLASS_OTHER,
        [UTF8PROC_CATEGORY_CO] = CLASS_OTHER,       [UTF8PROC_CATEGORY_CN] = CLASS_OTHER};
    return code == 0x85 ? CLASS_BLANK : classes[utf8proc_category((int32_t)code)];
}

/* Symbols by category, which Unicode counts as alphabetic. */
static bool is_enclosed_letter(uint32_t code)
{
    return (code >= 0x24b6 && code <= 0x24e9) || (code >= 0x1f130 && code <= 0x1f149) ||
           (code >= 0x1f150 && code <= 0x1f169) || (code >= 0x1f170 && code <= 0x1f189);
}

bool is_word_character(uint32_t code)
{
    utf8proc_category_t category = utf8proc_category((int32_t)code);
    bool is_joiner = code == 0x200c || code == 0x200d;
    return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) ||
           category == UTF8PROC_CATEGORY_PC || is_joiner || is_enclosed_letter(code);
}

bool is_punctuation(uint32_t code)
{
    return class_of(code) & (code < 0x80 ? CLASS_PUNCTUATION | CLASS_SYMBOL : CLASS_PUNCTUATION);
}

/* Bytes that do not print in Latin-1 are numbered from U+0100. */
uint32_t byte_spelling(uint8_t byte)
{
    if (byte <= ' ')
        return 0x100 + byte;
    if (byte >= 0x7f && byte <= 0xa0)
        return 0x121 + (byte - 0x7f);
    return byte == 0xad ? 0x143 : byte;
}

static inline uint64_t high_bits(const uint8_t *p)
{
    uint64_t bytes;
    memcpy(&bytes, p, sizeof bytes);
    return bytes & UINT64_C(0x8080808080808080);
}

size_t ascii_prefix(span text)
{
    const uint8_t *p = text.data, *end = p + text.size;
    while (end - p >= 32 &&
           !(high_bits(p) | high_bits(p + 8) | high_bits(p + 16) | high_bits(p + 24)))
        p += 32;
    for (; end - p >= 8; p += 8)
        if (high_bits(p))
            return (size_t)(p - text.data) + (size_t)__builtin_ctzll(high_bits(p)) / 8;
    while (p < end && *p < 0x80)
        p++;
    return (size_t)(p - text.data);
}

size_t utf8_prefix(span text)
{
    size_t at = 0;
    for (size_t size = 1; size > 0 && at < text.size; at += size) {
        uint32_t code;
        span rest = text_from(text, at);
        size = rest.data[0] < 0x80 ? ascii_prefix(rest) : character_read(rest, &code);
    }
    return at;
}

span without_leading_space(span text)
{
    while (text.size > 0 && is_space(character_at(text.data).code))
        text = text_from(text, character_at(text.data).size);
    return text;
}

span without_trailing_space(span text)
{
    while (text.size > 0 && is_space(character_before(text.data + text.size).code))
        text.size -= character_before(text.data + text.size).size;
    return text;
}

bool text_append(buffer *b, span text)
{
    uint8_t *room = text_room(b, text.size);
    if (room && text.size > 0) {
        memcpy(room, text.data, text.size);
        b->size += text.size;
    }
    return room != NULL;
}

bool text_append_spelled(buffer *b, span text)
{
    if (!text_room(b, 2 * text.size))
        return false;
    for (size_t i = 0; i < text.size; i++)
        b->size += character_write(byte_spelling(text.data[i]), b->data + b->size);
    return true;
}

bool text_append_unspelled(buffer *b, span text)
{
    if (!text_room(b, text.size))
        return false;
    for (size_t at = 0; at < text.size; at += character_at(text.data + at).size) {
        uint32_t code = character_at(text.data + at).code;
        b->data[b->size++] = (uint8_t)(code == 0x143   ? 0xad
                                       : code >= 0x121 ? code - 0x121 + 0x7f
                                                       : code);
    }
    return true;
}

/* Copies a whole block for each word, so it reads and writes up to one more. Gives the end. */
static uint8_t *replace_in_block(uint8_t *out, const uint8_t *block, uint8_t byte,
                                 uint32_t replacement, size_t size)
{
    size_t done = 0;
    for (uint64_t found = bytes_equal(block, byte); found; found &= found - 1) {
        memcpy(out, block + done, BLOCK);
        out += lowest_bit(found) - done;
        memcpy(out, &replacement, sizeof replacement);
        out += size;
        done = lowest_bit(found) + 1;
    }
    memcpy(out, block + done, BLOCK);
    return out + (BLOCK - done);
}

bool text_append_replacing(buffer *b, span text, uint8_t byte, span with)
{
    uint8_t *out = text_room(b, with.size * text.size + text.size);
    if (!out)
        return false;
    uint32_t replacement = 0;
    memcpy(&replacement, with.data, with.size);
    size_t i = 0;
    for (; text.size - i >= 2 * (size_t)BLOCK; i += BLOCK)
        out = replace_in_block(out, text.data + i, byte, replacement, with.size);
    /* With masks, since a branch would be guessed wrong at every word. */
    for (; i < text.size; i++) {
        uint32_t found = -(uint32_t)(text.data[i] == byte);
        uint32_t bytes = text.data[i] ^ (found & (replacement ^ byte));
        memcpy(out, &bytes, sizeof bytes);
        out += (uint32_t)(1 + (found & (with.size - 1)));
    }
    b->size = (size_t)(out - b->data);
    return true;
}

stoker_status check_text_size(size_t size, stoker_error *err)
{
    if (size <= MAX_TEXT_SIZE)
        return STOKER_OK;
    return FAIL(err, STOKER_ERROR_DATA, "the text is longer than the tokenizer's limit of %s",
                format_bytes(MAX_TEXT_SIZE).text);
}
