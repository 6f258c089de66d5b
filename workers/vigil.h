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

/* A worker's part in it. */
typedef struct vigil {
    activity_table *table;
    int id, count;
    int64_t last_wait; /* for a message; its owner measures that */
    int64_t next_move;
} vigil;

/* When a round is over: leaves a processor that another worker is on, if there is one with no
 * worker, and lets the host run if it is on the same. */
void vigil_give_way(vigil *v);

/* With nothing to do: whether spinning is likely to pay, and keeps none of the others waiting. */
bool vigil_may_spin(const vigil *v);

#endif
