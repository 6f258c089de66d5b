#include "transforms/step_search.h"

#include <string.h>

static bool is_called(const value *item, const char *name)
{
    return step_name(item) && strcmp(step_name(item), name) == 0;
}

bool steps_begin_with(step_list steps, const char *name)
{
    return steps.count > 0 && is_called(steps.items[0], name);
}

const value *steps_find_within(const value *tree, const char *name)
{
    const value *found = tree && !tree->key && is_called(tree, name) ? tree : NULL;
    for (size_t i = 0; tree && !found && i < tree->count; i++)
        found = steps_find_within(tree->items[i], name);
    return found;
}
