/* What the `transforms` option asks for: for each field of the batch, where it comes from. */
#ifndef STOKER_LOADER_SCHEMA_STAGES_TRANSFORM_ENTRIES_H
#define STOKER_LOADER_SCHEMA_STAGES_TRANSFORM_ENTRIES_H

#include "transforms/objects/objects.h"

/* The keys of an entry that is a map, and not only a list of steps. */
extern const option transform_entry_table[];

typedef struct transform_entry {
    const char *name;
    const value *written; /* NULL for a field that `transforms` does not name */
    int from;             /* the field of the dataset that it goes back to */
    int source;           /* the entry that it is a view of; or -1 if it starts from that field */
    step_list steps;
    int count;      /* of its copies, which it may have from its source or its leader; or 0 */
    bool is_view;   /* it has another name than its field */
    bool keep;      /* in the batch */
    bool is_needed; /* it is kept, or leads to an entry that is */

    const value *follow; /* as written, unless it is `off`; or NULL */
    int leader;          /* the entry of the image that it follows, or -1 */
    int64_t fill;
    second_image second;
    bool is_framing; /* it tells how its leader was cropped, and its `from` means nothing */

    object_role role;
    object_rules rules;
    int boxes;  /* the entry with whose objects its own leave, or -1 */
    bool stays; /* under `follow: off` */
} transform_entry;

static inline bool entry_is_mask(const transform_entry *e)
{
    return e->follow && e->second.scale == 0 && !e->role;
}

/* Appends the entries: the dataset's fields in order, and then the views. A field that views are
 * made from is left out, unless it has an entry of its own. No entry rests on itself. */
stoker_status transform_entries_read(const value *transforms, const stoker_field *fields, int count,
                                     const stoker_hooks *hooks, buffer *entries, stoker_error *err);

#endif
