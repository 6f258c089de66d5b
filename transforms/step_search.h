/* Looking for a step in a config, before its list is read. */
#ifndef STOKER_TRANSFORMS_STEP_SEARCH_H
#define STOKER_TRANSFORMS_STEP_SEARCH_H

#include "transforms/step_list.h"

bool steps_begin_with(step_list steps, const char *name);

/* The first step of this name in a part of a config, at any depth; or NULL, as for no `tree`. */
const value *steps_find_within(const value *tree, const char *name);

#endif
