/* Loading a user's shared library. */
#ifndef STOKER_DATASETS_PLUGIN_PLUGIN_LIBRARY_H
#define STOKER_DATASETS_PLUGIN_PLUGIN_LIBRARY_H

#include "base/config/value.h"

/* Finds `symbol` in the one library that `path` names, which stays loaded for good. An error is
 * located at `path`. */
stoker_status plugin_library_find(const value *path, const char *symbol, void **address,
                                  stoker_error *err);

#endif
