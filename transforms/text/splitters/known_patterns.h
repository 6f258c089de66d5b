/* The regular expressions of the big models, which are matched without a library. */
#ifndef STOKER_TRANSFORMS_TEXT_SPLITTERS_KNOWN_PATTERNS_H
#define STOKER_TRANSFORMS_TEXT_SPLITTERS_KNOWN_PATTERNS_H

#include "transforms/text/splitters/block_splitters.h"

/* The first match, which is never empty; or a span with no data. */
typedef span finder(span text);

typedef struct known_pattern {
    const char *source;
    /* One of these. A splitter serves only where each match is to be a word. */
    finder *find;
    splitter *split;
} known_pattern;

const known_pattern *known_pattern_for(span source); /* or NULL */

/* One character of its kind; and Rust's \w+|[^\w\s]+. */
finder find_digit, find_punctuation, find_word_or_symbols;

/* The size of the 's, 'll or the like that the text begins with, or 0. */
size_t contraction_size(span text, bool any_case);

/* Whether a newline follows the other white space that the text begins with. */
bool blanks_end_in_newline(span text);

#endif
