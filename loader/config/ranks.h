/* This process's place in a job: from the options, and from what a launcher put in the
 * environment. */
#ifndef STOKER_LOADER_CONFIG_RANKS_H
#define STOKER_LOADER_CONFIG_RANKS_H

#include "loader/config/settings.h"

typedef struct ranks {
    int rank, world_size;
    int local_rank, local_size; /* on this machine, by the launcher; else 0 and 1 */
    bool may_be_bound;          /* the launcher is one that gives each rank CPUs of its own */
} ranks;

stoker_status ranks_resolve(ranks *out, const settings *s, const stoker_hooks *hooks,
                            stoker_error *err);

#endif
