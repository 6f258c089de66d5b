/* One change that a normalizer makes. */
#ifndef STOKER_TRANSFORMS_TEXT_NORMALIZERS_CHANGE_H
#define STOKER_TRANSFORMS_TEXT_NORMALIZERS_CHANGE_H

#include "transforms/text/characters.h"
#include "transforms/text/splitters/pattern.h"

typedef struct change change;

/* Writes the changed text to `out`, which is empty, and brings `p->lead` up to date. */
typedef stoker_status change_function(change *c, piece *p, buffer *out, stoker_error *err);

/* Appends what a text becomes; false when memory runs out. */
typedef bool text_function(change *c, span text, buffer *out);

/* Writes what one character becomes, in at most MAX_RULE_OUTPUT bytes, and gives their count. */
typedef size_t character_rule(uint32_t code, uint8_t *out);

enum { MAX_RULE_OUTPUT = 8, ASCII_DROPPED = 0x80, ASCII_ODD = 0x81 };

struct change {
    /* One of these two. The second is for a change that treats the first character as any other. */
    change_function *apply;
    text_function *append;

    character_rule *rule;
    uint8_t ascii[128]; /* what a character of ASCII becomes */
    bool keeps_ascii;
    bool composes, is_compatible; /* a Unicode form */
    bool strips_left, strips_right;
    pattern pattern;
    buffer content; /* to put in; or Precompiled's tables */
    buffer scratch;
};

/* ---- character_rules.c ---- */

character_rule lower_case, drop_marks, drop_nonspacing_marks, clean_as_bert, space_out_chinese,
    clean_as_nmt;

change change_by_rule(character_rule *rule);

/* Makes the table for ASCII do what `next` does as well; and applies it to a text of ASCII. */
void follow_with_rule(change *c, const change *next);
bool append_mapped(const change *c, span text, buffer *out);

/* ---- forms.c ---- */

text_function append_in_form;

/* ---- precompiled.c ---- */

stoker_status precompiled_read(change *c, span base64, stoker_error *err);

#endif
