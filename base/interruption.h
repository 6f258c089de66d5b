/* Asking the caller's `interrupted` hook, no more often than it needs. On the caller's thread. */
#ifndef STOKER_BASE_INTERRUPTION_H
#define STOKER_BASE_INTERRUPTION_H

#include "base/system/clock.h"
#include "stoker.h"

#define ASKING_INTERVAL (20 * MILLISECOND)

typedef struct asker {
    const stoker_hooks *hooks; /* or NULL */
    int64_t next_time;
    bool interrupted; /* stays set until its owner clears it */
} asker;

static inline bool asker_has_hook(const asker *a)
{
    return a->hooks && a->hooks->interrupted;
}

/* Cheap enough for each sample. */
static inline bool asker_is_interrupted(asker *a)
{
    if (a->interrupted || !asker_has_hook(a))
        return a->interrupted;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    if (timespec_to_ns(now) >= a->next_time) {
        a->next_time = timespec_to_ns(now) + ASKING_INTERVAL;
        a->interrupted = a->hooks->interrupted(a->hooks->user);
    }
    return a->interrupted;
}

#endif
