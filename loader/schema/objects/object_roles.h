/* What a field's kind, name and shape say of the objects that it may hold. */
#ifndef STOKER_LOADER_SCHEMA_OBJECTS_OBJECT_ROLES_H
#define STOKER_LOADER_SCHEMA_OBJECTS_OBJECT_ROLES_H

#include "transforms/objects/objects.h"

bool fits_role(object_role role, const stoker_field *field);

/* Each gives ROLE_NONE if it cannot tell. */
object_role declared_role(const stoker_field *field);
object_role role_by_name(const stoker_field *field);
object_role role_of_follower(const stoker_field *field); /* that is said to follow an image */

/* Whether their names agree up to the last dot, or have none. */
bool are_nested_together(const stoker_field *a, const stoker_field *b);

/* Whether a field beside some boxes is called as their labels and the like are. */
bool is_named_as_entries(const stoker_field *field);

#endif
