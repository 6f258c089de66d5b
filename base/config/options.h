/* Tables of options. One table checks a map's keys, fills a struct and writes its own reference. */
#ifndef STOKER_BASE_CONFIG_OPTIONS_H
#define STOKER_BASE_CONFIG_OPTIONS_H

#include "base/config/value.h"

typedef enum option_type {                  /* the member that it fills: */
                           OPTION_BOOL,     /* bool */
                           OPTION_INT,      /* int64_t */
                           OPTION_REAL,     /* double */
                           OPTION_DURATION, /* int64_t nanoseconds, from "5s" or "200ms" */
                           OPTION_BYTES,    /* int64_t, from "8GiB" */
                           OPTION_CHOICE,   /* int: the position among `words` */
                           OPTION_DTYPE,    /* stoker_dtype */
                           OPTION_TEXT,     /* const char *, into the tree */
                           OPTION_VALUE /* const value *, into the tree, for the table's owner to
                                           read */
} option_type;

/* A table ends with a row that has no name. */
typedef struct option {
    const char *name;
    option_type type;
    size_t offset;
    /* The default, as a user would write it. Without one, an absent option leaves its member alone.
     * An absent OPTION_VALUE always does, and its default is only shown in the reference. */
    const char *fallback;
    const char *help;
    bool required;
    /* "a|b|c": the choices. Numeric types take them too, as -1, -2 and so on ("auto|off"). */
    const char *words;
    double min, max; /* for numbers; when both are 0, any that is not negative */
} option;

#define OPTION_FIRST_WORD (-1)

/* Fills `out` from a map, or with defaults from NULL or a null. An unknown key is an error that
 * names the nearest known one. */
stoker_status options_read(const option *table, const value *map, void *out, stoker_error *err);

/* Reads one value by a row's rules into `member`; the row's name and offset play no part. */
stoker_status option_read(const option *row, const value *v, void *member, stoker_error *err);

/* Shorthands for the items of lists. */
stoker_status value_to_int(const value *v, int64_t min, int64_t max, int64_t *out,
                           stoker_error *err);
stoker_status value_to_real(const value *v, double min, double max, double *out, stoker_error *err);

/* Fails at `where` with "unknown <what> '<word>'", and the nearest of `known` or else all of them.
 */
stoker_status fail_unknown(const value *where, const char *what, const char *word,
                           const char *const *known, size_t count, stoker_error *err);

/* Appends the table as Markdown; false when memory runs out. */
bool options_describe(const option *table, buffer *out);

#endif
