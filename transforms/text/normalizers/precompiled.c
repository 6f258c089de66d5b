/* SentencePiece's table of replacements: the size of a double-array trie, its units, and then the
 * replacements, each with a NUL after it. */
#include <endian.h>
#include <utf8proc.h>

#include "base/sizes.h"
#include "base/text/base64.h"
#include "transforms/text/normalizers/change.h"

/* `tokenizers` looks up a longer grapheme by its characters only. */
enum { MAX_WHOLE_GRAPHEME = 5 };

static uint32_t number_at(const change *c, size_t index)
{
    uint32_t number;
    memcpy(&number, c->content.data + index * sizeof number, sizeof number);
    return le32toh(number);
}

static uint32_t unit_at(const change *c, uint32_t place)
{
    return place < number_at(c, 0) / 4 ? number_at(c, 1 + (size_t)place) : 0;
}

static span replacements(const change *c)
{
    return text_from(text_in(&c->content), 4 + (size_t)number_at(c, 0) / 4 * 4);
}

static uint32_t offset_of(uint32_t unit)
{
    return unit >> 10 << (unit & 0x200 ? 8 : 0);
}

static span replacement_at(const change *c, size_t start)
{
    span all = replacements(c);
    if (start >= all.size || is_continuation(all.data[start]))
        return (span){0};
    return (span){all.data + start, strnlen((const char *)all.data + start, all.size - start)};
}

/* The shortest start of the text that is in the table decides for all of it. No data if none is. */
static span look_up(const change *c, span text)
{
    uint32_t place = offset_of(unit_at(c, 0));
    for (size_t i = 0; i < text.size && text.data[i] != 0; i++) {
        uint32_t unit = unit_at(c, place ^= text.data[i]);
        if ((unit & 0x800000ff) != text.data[i])
            break;
        place ^= offset_of(unit);
        if (unit & 0x100)
            return replacement_at(c, unit_at(c, place) & INT32_MAX);
    }
    return (span){0};
}

static size_t grapheme_size(span text)
{
    int32_t state = 0;
    character last = character_at(text.data), next;
    size_t size = last.size;
    for (; size < text.size; size += next.size, last = next) {
        next = character_at(text.data + size);
        if (utf8proc_grapheme_break_stateful((int32_t)last.code, (int32_t)next.code, &state))
            break;
    }
    return size;
}

static bool append_grapheme(const change *c, span grapheme, buffer *out)
{
    span found = grapheme.size <= MAX_WHOLE_GRAPHEME ? look_up(c, grapheme) : (span){0};
    if (found.data)
        return text_append(out, found);
    while (grapheme.size > 0) {
        span one = {grapheme.data, character_at(grapheme.data).size};
        found = look_up(c, one);
        if (!text_append(out, found.data ? found : one))
            return false;
        grapheme = text_from(grapheme, one.size);
    }
    return true;
}

/* Maps characters of ASCII while each is a grapheme and becomes one byte. Gives their count. */
static size_t map_ascii(const change *c, span text, size_t ascii, uint8_t *restrict out)
{
    size_t count = 0, most = ascii > 0 ? ascii - 1 : 0;
#pragma GCC unroll 4
    for (; count < most; count++)
        if ((out[count] = c->ascii[text.data[count]]) == ASCII_ODD)
            break;
    return count;
}

static bool append_precompiled(change *c, span text, buffer *out)
{
    for (const uint8_t *ascii_end = text.data; text.size > 0;) {
        if (ascii_end <= text.data)
            ascii_end = text.data + ascii_prefix(text);
        uint8_t *room = text_room(out, text.size);
        if (!room)
            return false;
        size_t mapped = map_ascii(c, text, (size_t)(ascii_end - text.data), room);
        out->size += mapped;
        span grapheme = {text.data + mapped, grapheme_size(text_from(text, mapped))};
        if (!append_grapheme(c, grapheme, out))
            return false;
        text = text_from(text, mapped + grapheme.size);
    }
    return true;
}

/* In `tokenizers`, what follows a dropped first character takes its place. */
static stoker_status apply_precompiled(change *c, piece *p, buffer *out, stoker_error *err)
{
    if (p->lead > 0 && !append_precompiled(c, text_between(p->text, 0, p->lead), out))
        return FAIL_MEMORY(err);
    size_t lead = out->size;
    out->size = 0;
    if (!append_precompiled(c, p->text, out))
        return FAIL_MEMORY(err);
    p->lead = p->lead > 0 ? (size_t)max_i64((int64_t)lead, 1) : 0;
    return STOKER_OK;
}

stoker_status precompiled_read(change *c, span base64, stoker_error *err)
{
    if (!text_room(&c->content, base64.size))
        return FAIL_MEMORY(err);
    if (base64_decode(base64, &c->content) != STOKER_OK)
        return FAIL_FILE(err, "`precompiled_charsmap` is not base64");
    if (c->content.size < 8 || number_at(c, 0) > c->content.size - 4 ||
        utf8_prefix(replacements(c)) < replacements(c).size)
        return FAIL_FILE(err, "`precompiled_charsmap` is damaged");
    c->apply = apply_precompiled;
    for (uint8_t code = 0; code < 0x80; code++) {
        span found = look_up(c, (span){&code, 1});
        bool is_odd = code == '\r' || (found.data && found.size != 1);
        c->ascii[code] = is_odd ? ASCII_ODD : found.data ? found.data[0] : code;
    }
    return STOKER_OK;
}
