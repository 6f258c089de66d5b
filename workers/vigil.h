/* Passing cheap rounds between a host and its workers without waking another processor, which can
 * take as long as a round does.
 *
 * While the host keeps vigil, it and the workers show in the activity table which processor each is
 * on. One that has a processor to itself spins for a moment before it sleeps. Those that share one
 * take turns: the host sleeps until its neighbour's round ends, and the neighbour then gives way.
 *
 * All of this is only advice. Messages still travel on the channels, and every sleep is a poll that
 * a waiting message ends at once, so a stale or wrong entry can cost time but lose nothing. */
#ifndef STOKER_WORKERS_VIGIL_H
#define STOKER_WORKERS_VIGIL_H

#include "base/system/clock.h"
#include "workers/protocol.h"

/* The longest spin. Whoever last waited for longer than this does not spin at all. */
#define VIGIL_SPIN (200 * MICROSECOND)

/* Stores the calling thread's processor, or NO_CPU if that is not known, and returns it. */
int vigil_show(atomic_int *entry);

/* For a worker whose round is over: lets the host run, if it is on the same processor. */
void vigil_give_way(activity_table *table, int id);

/* For a worker with nothing to do: whether it would keep none of the others from running. */
bool vigil_may_spin(activity_table *table, int id, int count);

#endif
