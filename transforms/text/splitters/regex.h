/* Any regular expression of a tokenizer.json, through PCRE2. Files are written for Oniguruma. */
#ifndef STOKER_TRANSFORMS_TEXT_SPLITTERS_REGEX_H
#define STOKER_TRANSFORMS_TEXT_SPLITTERS_REGEX_H

#include "base/buffer.h"

typedef struct regex regex;

/* Free it after a failure too. */
stoker_status regex_new(regex **out, span source, stoker_error *err);
void regex_free(regex *r); /* NULL is fine */

/* The first match from `from` on, which may be empty; or a span with no data. */
stoker_status regex_find(regex *r, span text, size_t from, span *match, stoker_error *err);

const char *regex_library(void); /* NULL in a build without one */

/* Appends the pattern that means to PCRE2 what `source` means to Oniguruma, or refuses it. */
stoker_status regex_translate(span source, bool (*is_script)(span name), buffer *out,
                              stoker_error *err);

#endif
