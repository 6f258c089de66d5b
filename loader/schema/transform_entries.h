/* What the `transforms` option asks for: for each field of the batch, where it comes from. */
#ifndef STOKER_LOADER_SCHEMA_TRANSFORM_ENTRIES_H
#define STOKER_LOADER_SCHEMA_TRANSFORM_ENTRIES_H

#include "transforms/step_list.h"

/* The keys of an entry that is a map, and not only a list of steps. */
extern const option transform_entry_table[];

typedef struct transform_entry {
    const char *name;
    int from; /* a field of the dataset */
    step_list steps;
    const value *follow; /* for a mask; else NULL */
    int leader;          /* the entry that it names, or -1 */
    int64_t fill;
} transform_entry;

/* Appends the entries: the dataset's fields in order, and then the views. A field that views are
 * made from is left out, unless it has an entry of its own. */
stoker_status transform_entries_read(const value *transforms, const stoker_field *fields, int count,
                                     buffer *entries, stoker_error *err);

#endif
