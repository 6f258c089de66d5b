/* Finding a file whose name a table spells in another way than the disk does. */
#ifndef STOKER_STORAGE_PATHS_PATH_SPELLING_H
#define STOKER_STORAGE_PATHS_PATH_SPELLING_H

#include "stoker.h"

/* For a path that leads nowhere. From `start` on, turns Windows' backslashes into slashes, and
 * gives each part the spelling of accents, composed or not, under which it exists. Fails only if
 * the store cannot tell. */
stoker_status path_respell(char *path, size_t start, size_t capacity, bool *changed,
                           stoker_error *err);

#endif
