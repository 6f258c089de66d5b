/* Supervision: keeps a worker in every seat, gives them tickets, and has a dead or stuck worker's
 * tickets done again. The crew starts no thread. Its owner goes round
 *
 *     crew_prepare, crew_flush, crew_fill_poll, poll, crew_attend
 *
 * on one thread at a time. If others use the crew too, a lock must cover all calls but crew_flush
 * and crew_fill_poll. Nothing but crew_close waits. */
#ifndef STOKER_WORKERS_CREW_H
#define STOKER_WORKERS_CREW_H

#include <poll.h>
#include <sys/types.h>

#include "workers/launcher.h"
#include "workers/seat.h"

typedef struct crew_options {
    int workers;
    uint64_t seed;
    int64_t max_restarts;   /* deaths in a row in one seat, with no progress between */
    int64_t sample_timeout; /* or 0 */
    int64_t status_interval;
    int64_t shutdown_grace;
    bool never_spins; /* for where a quota would charge for it */
} crew_options;

typedef struct crew_listener {
    seat_listener seat;
    void (*started)(void *user, pid_t pid);
    void (*restarted)(void *user, const stoker_error *why);
} crew_listener;

typedef struct crew crew;

/* Takes the launcher only if it succeeds. Workers start at the first crew_prepare. */
stoker_status crew_open(crew **out, launcher *l, const crew_options *options,
                        const crew_listener *listener, stoker_error *err);

/* Sets the done event, and returns when all processes are gone. Tickets still owed are given back
 * to the listener with a NULL outcome. */
void crew_close(crew *c);

/* The seat that owes the fewest rounds, or -1 if each has all that it needs. */
int crew_free_seat(const crew *c);
void crew_assign(crew *c, int id, ticket *t);

/* Tells workers to drop the tickets assigned so far. Each is still reported as finished. */
void crew_cancel(crew *c);
void crew_retire(crew *c, uint64_t segment_id);

/* The job as a whole has moved on. A seat with nothing to do can show no progress of its own. */
void crew_note_progress(crew *c);

/* An error from either of these is STOKER_ERROR_WORKER, and leaves the crew fit only to close. */
stoker_status crew_prepare(crew *c, stoker_error *err);
stoker_status crew_attend(crew *c, const struct pollfd *fds, stoker_error *err);

void crew_flush(crew *c);
/* Fills 1 + workers entries, and returns how long the poll may last. */
int64_t crew_fill_poll(const crew *c, struct pollfd *fds);

/* Begins or continues a vigil on the calling thread; see vigil.h. If busy workers share its
 * processor, takes the others out of what crew_fill_poll gave, and returns true. */
bool crew_keep_vigil(crew *c, struct pollfd *fds);
void crew_end_vigil(crew *c);

pid_t crew_pid(const crew *c, int id);
void crew_add_counts(const crew *c, tally *sum);

/* Appends to the message what each busy worker is on and for how long, the longest first. */
void crew_describe_work(const crew *c, stoker_error *err);

#endif
