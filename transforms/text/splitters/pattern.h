/* What a component searches for: a text, or a regular expression. */
#ifndef STOKER_TRANSFORMS_TEXT_SPLITTERS_PATTERN_H
#define STOKER_TRANSFORMS_TEXT_SPLITTERS_PATTERN_H

#include "transforms/text/splitters/known_patterns.h"
#include "transforms/text/splitters/regex.h"
#include "transforms/text/tree.h"

/* The first of these that is set counts. A zeroed one matches nothing. */
typedef struct pattern {
    finder *find;
    regex *regex;
    buffer literal;
} pattern;

/* Reads a component's `pattern`. Free it after a failure too. */
stoker_status pattern_read(pattern *p, const node *component, stoker_error *err);
void pattern_free(pattern *p);

/* Moves `*match` on to the next one. It has no data before the first, and after the last. */
stoker_status pattern_next(const pattern *p, span text, span *match, stoker_error *err);

/* What becomes of the matches, in the order of `behavior_names`. */
typedef enum behavior {
    BEHAVIOR_REMOVED,
    BEHAVIOR_ISOLATED,
    BEHAVIOR_WITH_PREVIOUS,
    BEHAVIOR_WITH_NEXT,
    BEHAVIOR_CONTIGUOUS
} behavior;

extern const char *const behavior_names[];

/* With `invert`, what lies between the matches counts as the matches. `out` arrives empty. */
stoker_status pattern_split(const pattern *p, behavior how, bool invert, span text, cuts *out,
                            stoker_error *err);

#endif
