/* Reading and describing the items of a field's list of steps, for any kind of field. */
#ifndef STOKER_TRANSFORMS_STEP_LIST_H
#define STOKER_TRANSFORMS_STEP_LIST_H

#include "base/config/options.h"

/* A config's list of steps, or a run of neighbours in it. A zeroed one is empty. */
typedef struct step_list {
    const value *written; /* the whole list, for errors */
    value *const *items;
    size_t count;
} step_list;

/* Fails unless `written` is a list, a null or NULL. */
stoker_status step_list_read(const value *written, step_list *steps, stoker_error *err);

typedef struct step_syntax {
    const char *name;
    const char *help;
    const option *options;
    bool needs_keys; /* a bare value could as well be meant for another option than the first */
    bool is_random;  /* even with no option set to `random`, and no `p` below 1 */
} step_syntax;

/* Gives a family of steps one by one, from position 0 up to a NULL. */
typedef const step_syntax *step_table(size_t position);

/* The name in an item written `- name` or `- name: ...`; NULL if it is neither. */
const char *step_name(const value *item);

/* NULL unless the item names a step of this table. */
const step_syntax *step_find(step_table *table, const value *item);

/* Finds the item's step, and fills `options` by that step's own. `- name: 224` is short for its
 * first option. `what` is for errors: "image step". */
stoker_status step_read(const value *item, const char *what, step_table *table,
                        const step_syntax **found, void *options, stoker_error *err);

/* Whether the item is a step of this table that, as it is written, draws at random. */
bool step_is_random_in(step_table *table, const value *item);

/* Appends a "###" heading, the help and the options for each. */
bool steps_describe(step_table *table, buffer *out);

#endif
