/* What stoker needs to know of Unicode, all of it from utf8proc. */
#ifndef STOKER_BASE_TEXT_UNICODE_H
#define STOKER_BASE_TEXT_UNICODE_H

#include "base/text/text.h"

/* The size of the character that a text begins with; 0 if that is not UTF-8. */
size_t character_read(span text, uint32_t *code);

bool text_is_utf8(span text);

typedef enum text_form {
    FORM_COMPOSED,   /* NFC, as people type */
    FORM_DECOMPOSED, /* NFD, as macOS names files */
    FORM_FOLDED      /* without case, width, and characters that do not show */
} text_form;

typedef struct name_room {
    int32_t characters[1024];
} name_room;

/* A name in another form, which may lie in `room`. One that is not UTF-8, or that is too long for
 * the room, stays as it is. */
span name_in_form(span name, text_form form, name_room *room);

#endif
