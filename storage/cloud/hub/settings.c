#include "storage/cloud/hub/settings.h"

#include <stdio.h>

void hub_own_path(const char *variables, const char *name, char out[PATH_MAX])
{
    char usual[PATH_MAX];
    const char *home = variable("HF_HOME");
    snprintf(usual, sizeof usual, "%s/%s%s", home ?: variable("XDG_CACHE_HOME") ?: "~/.cache",
             home ? "" : "huggingface/", name);
    path_from_variable(variables, usual, out);
}
