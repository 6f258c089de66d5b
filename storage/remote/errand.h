/* An errand is a number of looks or of a service's own asks, which a thread waits for. */
#ifndef STOKER_STORAGE_REMOTE_ERRAND_H
#define STOKER_STORAGE_REMOTE_ERRAND_H

#include <sys/queue.h>

#include "storage/remote/service.h"

typedef struct client client;

typedef struct errand {
    size_t count;
    remote_ask *asks;         /* or NULL for looks: */
    const char *const *paths; /* of these, */
    object_info *infos;       /* each whose entry here is OBJECT_ABSENT */

    stoker_error error;
    const char *failed_path;
    size_t next, running;
    bool is_cancelled, is_over;
    TAILQ_ENTRY(errand) link;
} errand;

/* Ends at the first failure, which is not named; except that among many looks, an object that is
 * absent just stays so. */
stoker_status errand_run(errand *e, stoker_error *err);

/* For the network's thread, without the lock: starts asks, and ends the errands that are over. */
void errands_tend(client *c);

#endif
