/* The parts of hf://[datasets/]OWNER/NAME[@REVISION][/PATH]. */
#ifndef STOKER_STORAGE_CLOUD_HUB_NAME_H
#define STOKER_STORAGE_CLOUD_HUB_NAME_H

#include "stoker.h"

#define HUB_NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-."

typedef struct hub_name {
    const char *kind; /* "datasets", "spaces" or "models" */
    char id[200];     /* OWNER/NAME; an old repository's may be NAME alone, if a revision follows */
    char revision[256];
    const char *file; /* within the path; empty for the top folder */
} hub_name;

stoker_status hub_name_parse(const char *path, hub_name *out, stoker_error *err);

#endif
