/* Where huggingface_hub keeps its files, and whether it may use the network. */
#ifndef STOKER_STORAGE_CLOUD_HUB_SETTINGS_H
#define STOKER_STORAGE_CLOUD_HUB_SETTINGS_H

#include "storage/cloud/environment.h"

/* The path that a variable holds, or else `name` in HF_HOME. */
void hub_own_path(const char *variables, const char *name, char out[PATH_MAX]);

static inline bool hub_is_offline(void)
{
    return variable_is_true("HF_HUB_OFFLINE");
}

#endif
