/* Changes that look at one character at a time. */
#include <utf8proc.h>

#include "base/sizes.h"
#include "transforms/text/normalizers/change.h"

static bool is_between(uint32_t code, uint32_t low, uint32_t high)
{
    return code >= low && code <= high;
}

size_t lower_case(uint32_t code, uint8_t *out)
{
    if (code != 0x130)
        return character_write((uint32_t)utf8proc_tolower((int32_t)code), out);
    out[0] = 'i'; /* the one letter that becomes two: it keeps its dot */
    return 1 + character_write(0x307, out + 1);
}

size_t drop_marks(uint32_t code, uint8_t *out)
{
    return class_of(code) == CLASS_MARK ? 0 : character_write(code, out);
}

size_t drop_nonspacing_marks(uint32_t code, uint8_t *out)
{
    return utf8proc_category((int32_t)code) == UTF8PROC_CATEGORY_MN ? 0
                                                                    : character_write(code, out);
}

size_t clean_as_bert(uint32_t code, uint8_t *out)
{
    utf8proc_category_t category = utf8proc_category((int32_t)code);
    bool is_control =
        category >= UTF8PROC_CATEGORY_CC && code != '\t' && code != '\n' && code != '\r';
    return is_control || code == 0xfffd ? 0 : character_write(is_space(code) ? ' ' : code, out);
}

size_t space_out_chinese(uint32_t code, uint8_t *out)
{
    static const uint32_t ranges[][2] = {{0x4e00, 0x9fff},   {0x3400, 0x4dbf},   {0xf900, 0xfaff},
                                         {0x20000, 0x2a6df}, {0x2a700, 0x2b81f}, {0x2b920, 0x2ceaf},
                                         {0x2f800, 0x2fa1f}};
    for (size_t i = 0; code >= 0x3400 && i < COUNT_OF(ranges); i++)
        if (is_between(code, ranges[i][0], ranges[i][1])) {
            size_t size = character_write(code, out + 1);
            out[0] = out[size + 1] = ' ';
            return size + 2;
        }
    return character_write(code, out);
}

size_t clean_as_nmt(uint32_t code, uint8_t *out)
{
    bool is_gap = code == '\t' || code == '\n' || code == '\f' || code == '\r' || code == 0x1680 ||
                  is_between(code, 0x200b, 0x200f) || code == 0x2028 || code == 0x2029 ||
                  code == 0x2581 || code == 0xfeff || code == 0xfffd;
    bool is_control = is_between(code, 1, 0x1f) || code == 0x7f || code == 0x8f || code == 0x9f;
    return is_control && !is_gap ? 0 : character_write(is_gap ? ' ' : code, out);
}

bool append_mapped(const change *c, span text, buffer *out)
{
    if (c->keeps_ascii)
        return text_append(out, text);
    uint8_t *room = text_room(out, text.size), *next = room, all = 0;
    if (!room)
        return false;
#pragma GCC unroll 8
    for (size_t i = 0; i < text.size; i++)
        all |= room[i] = c->ascii[text.data[i]];
    for (size_t i = 0; all & ASCII_DROPPED && i < text.size; i++)
        if (room[i] != ASCII_DROPPED)
            *next++ = room[i];
    out->size += all & ASCII_DROPPED ? (size_t)(next - room) : text.size;
    return true;
}

static bool append_by_rule(change *c, span text, buffer *out)
{
    for (size_t size; text.size > 0; text = text_from(text, size)) {
        if (text.data[0] < 0x80) {
            size = ascii_prefix(text);
            if (!append_mapped(c, (span){text.data, size}, out))
                return false;
            continue;
        }
        character next = character_at(text.data);
        if (!text_room(out, MAX_RULE_OUTPUT))
            return false;
        out->size += c->rule(next.code, out->data + out->size);
        size = next.size;
    }
    return true;
}

void follow_with_rule(change *c, const change *next)
{
    for (size_t code = 0; code < COUNT_OF(c->ascii); code++)
        if (c->ascii[code] != ASCII_DROPPED)
            c->ascii[code] = next->ascii[c->ascii[code]];
    c->keeps_ascii &= next->keeps_ascii;
}

change change_by_rule(character_rule *rule)
{
    change c = {.append = append_by_rule, .rule = rule, .keeps_ascii = true};
    for (uint32_t code = 0; code < COUNT_OF(c.ascii); code++) {
        uint8_t out[MAX_RULE_OUTPUT];
        c.ascii[code] = rule(code, out) > 0 ? out[0] : ASCII_DROPPED;
        c.keeps_ascii &= c.ascii[code] == code;
    }
    return c;
}
