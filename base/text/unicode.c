#include "base/text/unicode.h"

#include <utf8proc.h>

#include "base/sizes.h"

/* How many bytes the text begins with that are ASCII. */
static size_t ascii_size(span text)
{
    size_t size = 0;
    while (size < text.size && text.data[size] < 0x80)
        size++;
    return size;
}

size_t character_read(span text, uint32_t *code)
{
    return max_i64(utf8proc_iterate(text.data, (utf8proc_ssize_t)text.size, (int32_t *)code), 0);
}

bool text_is_utf8(span text)
{
    uint32_t code;
    for (size_t size = 1; size > 0; text = text_from(text, size)) {
        text = text_from(text, ascii_size(text));
        size = character_read(text, &code);
    }
    return text.size == 0;
}

span name_in_form(span name, text_form form, name_room *room)
{
    static const utf8proc_option_t options[] = {
        [FORM_COMPOSED] = UTF8PROC_COMPOSE,
        [FORM_DECOMPOSED] = UTF8PROC_DECOMPOSE,
        [FORM_FOLDED] = UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE};
    if (name.size >= sizeof *room || (form != FORM_FOLDED && ascii_size(name) == name.size))
        return name;
    utf8proc_ssize_t most = COUNT_OF(room->characters) - 1; /* it adds a terminator */
    utf8proc_ssize_t count = utf8proc_decompose(name.data, (utf8proc_ssize_t)name.size,
                                                room->characters, most, options[form]);
    utf8proc_ssize_t size =
        count < 0 || count > most ? -1 : utf8proc_reencode(room->characters, count, options[form]);
    return size < 0 ? name : (span){(const uint8_t *)room->characters, (size_t)size};
}
