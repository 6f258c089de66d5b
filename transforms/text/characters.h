/* Characters, for texts that are known to be UTF-8. Their properties come from utf8proc. */
#ifndef STOKER_TRANSFORMS_TEXT_CHARACTERS_H
#define STOKER_TRANSFORMS_TEXT_CHARACTERS_H

#include "base/text/text.h"

/* Every text that is being tokenized has so many readable bytes after its end. */
enum { TEXT_SLACK = 72 };

enum { MAX_TEXT_SIZE = 1 << 30, MAX_CHARACTER_SIZE = 4 };

#define SPACE_MARK "\xe2\x96\x81" /* SentencePiece's stand-in for a space */

/* Each character is of exactly one class. */
enum {
    CLASS_UPPER = 1, /* and title case */
    CLASS_LOWER = 2,
    CLASS_CASELESS = 4,
    CLASS_MARK = 8,
    CLASS_NUMBER = 16,
    CLASS_PUNCTUATION = 32,
    CLASS_SYMBOL = 64,
    CLASS_NEWLINE = 128, /* \r and \n */
    CLASS_BLANK = 256,   /* all other white space */
    CLASS_OTHER = 512,

    CLASS_LETTER = CLASS_UPPER | CLASS_LOWER | CLASS_CASELESS,
    CLASS_SPACE = CLASS_NEWLINE | CLASS_BLANK
};

typedef struct character {
    uint32_t code, size;
} character;

static inline bool is_continuation(uint8_t byte)
{
    return (byte & 0xc0) == 0x80;
}

static inline character character_at(const uint8_t *p)
{
    if (p[0] < 0x80)
        return (character){p[0], 1};
    if (p[0] < 0xe0)
        return (character){(p[0] & 31U) << 6 | (p[1] & 63), 2};
    if (p[0] < 0xf0)
        return (character){(p[0] & 15U) << 12 | (p[1] & 63U) << 6 | (p[2] & 63), 3};
    return (character){(p[0] & 7U) << 18 | (p[1] & 63U) << 12 | (p[2] & 63U) << 6 | (p[3] & 63), 4};
}

static inline character character_before(const uint8_t *p)
{
    while (is_continuation(*--p))
        ;
    return character_at(p);
}

size_t character_write(uint32_t code, uint8_t *out); /* gives the size */

extern const uint16_t ascii_classes[128];
unsigned class_beyond_ascii(uint32_t code);

static inline unsigned class_of(uint32_t code)
{
    return code < 0x80 ? ascii_classes[code] : class_beyond_ascii(code);
}

static inline bool is_space(uint32_t code)
{
    return class_of(code) & CLASS_SPACE;
}

bool is_word_character(uint32_t code); /* \w, as Unicode defines it */
bool is_punctuation(uint32_t code);    /* as for BERT: with the symbols of ASCII */

/* The character that stands for a byte in a byte-level vocabulary. */
uint32_t byte_spelling(uint8_t byte);

/* How many bytes the text begins with that are ASCII, or that are well-formed UTF-8. */
size_t ascii_prefix(span text);
size_t utf8_prefix(span text);

/* The text without the white space at its start, or at its end. */
span without_leading_space(span text);
span without_trailing_space(span text);

static inline span text_between(span text, size_t start, size_t end)
{
    return (span){text.data + start, end - start};
}

static inline span text_in(const buffer *b)
{
    return (span){b->data, b->size};
}

/* Room for so many bytes and the slack at a buffer's end; NULL when memory runs out. */
static inline uint8_t *text_room(buffer *b, size_t size)
{
    size_t needed = b->size + size + TEXT_SLACK;
    return needed <= b->capacity || buffer_reserve(b, needed) ? b->data + b->size : NULL;
}

/* These append, and keep the slack. The last replaces each `byte` with a short text. */
bool text_append(buffer *b, span text);
bool text_append_spelled(buffer *b, span text);
bool text_append_unspelled(buffer *b, span text);
bool text_append_replacing(buffer *b, span text, uint8_t byte, span with);

/* Fails past MAX_TEXT_SIZE, so that offsets fit 32 bits. */
stoker_status check_text_size(size_t size, stoker_error *err);

static inline bool text_begins(span text, span start)
{
    return text.size >= start.size && text_equals((span){text.data, start.size}, start);
}

/* A part of the text on its way to the model. */
typedef struct piece {
    span text;
    /* How many of its bytes stem from the whole text's first character. Metaspace's scheme `first`
     * marks only a piece that begins with such a byte. */
    size_t lead;
} piece;

static inline piece piece_part(piece whole, span part)
{
    size_t start = (size_t)(part.data - whole.text.data);
    size_t lead = whole.lead > start ? whole.lead - start : 0;
    return (piece){part, lead < part.size ? lead : part.size};
}

#endif
