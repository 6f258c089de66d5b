/* Who dispatches. While rounds are brief, a caller that would otherwise wait for the dispatcher
 * borrows its helm, and sends tickets and reads results itself. That saves waking a third thread
 * twice in each round.
 *
 * No wake-up is lost, because:
 *  - Only the dispatcher lends the helm, with the lock held and between two of its polls, and it
 *    takes it back only while the caller is not polling. So one thread at a time reads the
 *    channels.
 *  - `news` is set when the helm is lent, and is cleared only once it is back. So a caller who was
 *    about to sleep on `news`, or who polls engine_fd, comes and looks again.
 *  - Whoever gets the helm deals before it polls, and a poll reports messages that were there
 *    already. So nothing that happened in between has to be remembered.
 *  - A caller that stays away loses the helm within two leases, whatever it does. One that is left
 *    waiting for a lease, or will not wait, gives it back and sets `work`.
 *
 * All of these need the engine's lock. */
#ifndef STOKER_ENGINE_HELM_H
#define STOKER_ENGINE_HELM_H

#include "engine/engine.h"

typedef struct helm {
    bool is_wanted; /* the caller is waiting for a job */
    bool is_lent;
    bool is_polling; /* the caller is, without the lock */
    uint64_t polls;
    int64_t last_wait;
} helm;

/* For the dispatcher. It sleeps, without the lock, until the helm is back or the engine closed. */
void helm_lend_if_wanted(engine *e);

/* For a caller that found no job: whether it has the helm and should go on steering. */
bool helm_keep(engine *e);

/* While the helm is lent. The first is for any thread. The second also waits for results, without
 * the lock, until some come, `interruption` is set or at most `timeout` has passed. */
void helm_send(engine *e);
void helm_steer(engine *e, int64_t timeout);

#endif
