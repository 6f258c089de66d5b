/* One worker's place: its channel and the tickets that it owes. A seat outlives its workers, and
 * a replacement is sent every ticket that is still owed. */
#ifndef STOKER_WORKERS_SEAT_H
#define STOKER_WORKERS_SEAT_H

#include "ipc/channel.h"
#include "ipc/segment.h"
#include "workers/protocol.h"

/* Some items of a job, to be done in a slot. Whoever hands it out owns it, and keeps the payload
 * and the segment alive until it is finished. */
typedef struct ticket {
    void *job;
    span payload;
    int64_t first, count;
    segment *memory;
    size_t offset, size;
    bool new_slot;     /* nothing has touched it yet */
    uint64_t grown_id; /* the id of the segment that the worker makes if the slot is too small */
    size_t size_limit;
    uint64_t generation;
    bool ends_round; /* the worker reports after this one, and may keep quiet before it */

    struct ticket *next;
    uint64_t sequence;
    bool careful;
    buffer skips; /* of fatal_work */
} ticket;

typedef struct outcome {
    const stoker_error *error; /* or NULL */
    span reply;
    size_t used;    /* 0 unless the task said */
    segment *grown; /* or NULL; the listener takes it */
    int64_t busy_time, busy_items;
    buffer *fds; /* of int, or NULL; the listener may take them all, by emptying it */
    bool slot_kept;
} outcome;

typedef struct seat_listener {
    void *user;
    void (*finished)(void *user, ticket *t, const outcome *o);
} seat_listener;

typedef struct seat {
    int id;
    worker_activity *activity;
    channel channel;
    ticket *first, *last; /* owed, oldest first */
    ticket *unsent;       /* the first of those that this worker has not been sent */
    int rounds;           /* owed tickets that end one */
    uint64_t last_sequence;
    uint64_t finished_count;
    buffer mapped, retired; /* ids of segments that the worker has, and that it should unmap */
    bool refused;           /* the init hook failed */
    bool garbled;           /* a message was lost, so `activity` may claim more than is known */
    stoker_error trouble;   /* what this worker, or its channel, failed with; else STOKER_OK */
} seat;

void seat_assign(seat *s, ticket *t);

/* Notes that a segment is gone, for the next message. */
void seat_retire(seat *s, uint64_t segment_id);

/* These three return false when the worker is of no more use. */

/* Puts what is unsent into the channel's outgoing message, unless one is still on its way. */
bool seat_compose(seat *s);
bool seat_flush(seat *s);
/* Reads the results that have come. With `thorough`, also takes the activity table's word for
 * tickets that were finished in silence. */
bool seat_collect(seat *s, const seat_listener *listener, bool thorough);

/* Forgets the worker, and keeps the tickets. */
void seat_vacate(seat *s);

#endif
