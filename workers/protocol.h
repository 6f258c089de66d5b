/* What passes between a worker and its supervisor: messages, and one shared activity table.
 * docs/internals/architecture.md tells the order in which they come. */
#ifndef STOKER_WORKERS_PROTOCOL_H
#define STOKER_WORKERS_PROTOCOL_H

#include <stdalign.h>
#include <stdatomic.h>

#include "base/tally.h"
#include "stoker.h"

enum { PROTOCOL_VERSION = 3 };

enum {
    MESSAGE_HELLO = 1, /* to the worker: wire_hello; descriptors: activity table, done event */
    MESSAGE_TICKETS,   /* to the worker: a count and the ids of retired segments; wire_tickets */
    MESSAGE_RESULT,    /* from it: wire_result; the task's descriptors, then a grown slot's */
    MESSAGE_BREAKDOWN, /* from it, before it exits: a stoker_error of the runtime's own */
    MESSAGE_REFUSAL    /* likewise, but from the init hook, so a replacement would do no better */
};

/* MANY_MARKS stands for all of a ticket's pieces of work, done in one go. */
enum { NO_MARK = -1, MANY_MARKS = -2, NO_CPU = -1, WIRE_ALIGNMENT = 8 };

/* Written by one worker alone, and read even after its death. */
typedef struct worker_activity {
    alignas(64) atomic_uint_fast64_t beat; /* goes up with every sample and ticket */
    atomic_int_fast64_t mark;              /* the piece of work in hand, or NO_MARK */
    atomic_int_fast64_t sample;            /* the same, as people number it; or -1 */
    /* The last ticket finished; stored with release order, after any result for it was sent. */
    atomic_uint_fast64_t finished;
    atomic_int_fast64_t counts[TALLY_ITEMS]; /* of all who have sat in this seat */
    alignas(64) atomic_int cpu;              /* see vigil.h; apart from what changes all the time */
} worker_activity;

typedef struct activity_table {
    atomic_bool done;
    atomic_uint_fast64_t generation; /* tickets of an older one are no longer wanted */
    atomic_int host_cpu;             /* NO_CPU unless the host keeps vigil */
    bool never_spins;
    worker_activity workers[];
} activity_table;

/* A piece of work that kept killing workers, and must not be tried again. */
typedef struct fatal_work {
    int64_t mark;
    char cause[120];
} fatal_work;

typedef struct wire_hello {
    uint32_t version;
    int32_t id, count;
    uint32_t unused;
    uint64_t seed;
} wire_hello;

/* Followed by the work that it must skip, and its payload padded to WIRE_ALIGNMENT. */
typedef struct wire_ticket {
    uint64_t sequence, generation;
    uint64_t segment_id, offset, size;
    uint64_t grown_id, size_limit;
    int64_t first, count;
    uint64_t payload_size;
    int32_t fd_index; /* of the segment, the first time that this worker meets it; else -1 */
    uint32_t skip_count;
    bool careful, ends_round, new_slot;
    uint8_t unused[5];
} wire_ticket;

/* Also says that all earlier tickets are finished. Followed by a stoker_error if `failed`, and then
 * the reply. */
typedef struct wire_result {
    uint64_t sequence;
    uint64_t used;
    int64_t busy_time, busy_items; /* since the last result */
    bool failed, grew, slot_kept;
    uint8_t unused[5];
} wire_result;

_Static_assert(sizeof(worker_activity) == 256 && sizeof(wire_hello) == 24 &&
                   sizeof(fatal_work) == 128 && sizeof(wire_ticket) == 96 &&
                   sizeof(wire_result) == 40,
               "a change of layout needs a new PROTOCOL_VERSION");

#endif
