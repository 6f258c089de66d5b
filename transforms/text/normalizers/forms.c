/* NFC, NFD, NFKC and NFKD. utf8proc decomposes and composes, but its own sorting of marks takes
 * quadratic time. */
#include <stdlib.h>
#include <utf8proc.h>

#include "transforms/text/normalizers/change.h"

enum { MAX_DECOMPOSITION = 32, CODE_BITS = 21, PLACE_BITS = 35 };

/* A vowel that utf8proc takes for a Hangul syllable's missing last consonant, and would swallow. */
enum { HANGUL_O_YAE = 0x11a7 };

static unsigned combining_class(int32_t code)
{
    return code < 0x300 ? 0 : (unsigned)utf8proc_get_property(code)->combining_class;
}

static int compare_keys(const void *a, const void *b)
{
    return *(const uint64_t *)a < *(const uint64_t *)b ? -1 : 1;
}

static bool sort_marks(int32_t *marks, size_t count)
{
    uint64_t *keys = malloc(count * sizeof *keys);
    if (!keys)
        return false;
    for (size_t i = 0; i < count; i++)
        keys[i] = ((uint64_t)combining_class(marks[i]) << PLACE_BITS | i) << CODE_BITS | marks[i];
    qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 0; i < count; i++)
        marks[i] = (int32_t)(keys[i] & ((1 << CODE_BITS) - 1));
    free(keys);
    return true;
}

static bool order_marks(int32_t *codes, size_t count)
{
    for (size_t start = 0, end; start < count; start = end + 1) {
        bool in_order = true;
        unsigned last = 0, next;
        for (end = start; end < count && (next = combining_class(codes[end])) > 0; end++) {
            in_order &= next >= last;
            last = next;
        }
        if (!in_order && !sort_marks(codes + start, end - start))
            return false;
    }
    return true;
}

static bool append_codes(change *c, buffer *out)
{
    int32_t *codes = (int32_t *)c->scratch.data;
    size_t count = c->scratch.size / sizeof *codes;
    c->scratch.size = 0;
    if (!order_marks(codes, count) || !text_room(out, count * MAX_CHARACTER_SIZE))
        return false;
    if (c->composes)
        count = (size_t)utf8proc_normalize_utf32(codes, (utf8proc_ssize_t)count,
                                                 UTF8PROC_COMPOSE | UTF8PROC_STABLE);
    for (size_t i = 0; i < count; i++)
        out->size += character_write((uint32_t)codes[i], out->data + out->size);
    return true;
}

static bool decompose(change *c, uint32_t code)
{
    int unused = 0;
    int32_t *room = (int32_t *)text_room(&c->scratch, MAX_DECOMPOSITION * sizeof *room);
    utf8proc_option_t options = UTF8PROC_DECOMPOSE | (c->is_compatible ? UTF8PROC_COMPAT : 0);
    if (room)
        c->scratch.size +=
            sizeof *room * (size_t)utf8proc_decompose_char((int32_t)code, room, MAX_DECOMPOSITION,
                                                           options, &unused);
    return room != NULL;
}

/* Of a run of ASCII, only the last character can take part. */
bool append_in_form(change *c, span text, buffer *out)
{
    c->scratch.size = 0;
    while (text.size > 0) {
        size_t ascii = ascii_prefix(text), kept = ascii - (ascii > 0 && ascii < text.size);
        if (!text_append(out, (span){text.data, kept}))
            return false;
        text = text_from(text, kept);
        for (bool first = true; text.size > 0; first = false) {
            character next = character_at(text.data);
            if (!first && (next.code < 0x80 || next.code == HANGUL_O_YAE))
                break;
            if (!decompose(c, next.code))
                return false;
            text = text_from(text, next.size);
        }
        if (!append_codes(c, out))
            return false;
    }
    return true;
}
