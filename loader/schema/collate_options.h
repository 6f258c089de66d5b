/* Reading the option `collate`. */
#ifndef STOKER_LOADER_SCHEMA_COLLATE_OPTIONS_H
#define STOKER_LOADER_SCHEMA_COLLATE_OPTIONS_H

#include "loader/config/settings.h"
#include "loader/schema/layout.h"
#include "loader/schema/stages/stages.h"

/* The first gives each field's collation, for making a layout; the second that layout's paddings.
 */
stoker_status collations_read(const settings *s, const stoker_field *fields, int count,
                              collation *collate, stoker_error *err);
stoker_status paddings_read(const value *map, const stages *s, layout *l, stoker_error *err);

#endif
