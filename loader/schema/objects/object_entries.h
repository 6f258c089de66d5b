/* Which entries of `transforms` hold objects, which image each of those follows, and with which
 * boxes it leaves. What the config leaves out is settled from kinds, flags and names. */
#ifndef STOKER_LOADER_SCHEMA_OBJECTS_OBJECT_ENTRIES_H
#define STOKER_LOADER_SCHEMA_OBJECTS_OBJECT_ENTRIES_H

#include "loader/schema/stages/transform_entries.h"

/* The entries have the links that were written. `fields` are those that they come from. It warns of
 * a field that seems to hold objects and will be left as it is. */
stoker_status object_entries_link(transform_entry *entries, int count, const stoker_field *fields,
                                  const stoker_hooks *hooks, stoker_error *err);

#endif
