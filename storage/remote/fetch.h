/* A fetch is a range of an object that is wanted, on its way, or here in memory. An object's
 * fetches never overlap, begin at a multiple of client_grain, and each lies within one stretch, so
 * one request can bring it. All is under the client's lock, except where it says otherwise. */
#ifndef STOKER_STORAGE_REMOTE_FETCH_H
#define STOKER_STORAGE_REMOTE_FETCH_H

#include "storage/remote/known_objects.h"

enum { STRETCH = 4 << 20, FETCH_BUCKETS = 1 << 13 };

typedef struct client client;

/* There is a list for each, with the oldest first. */
typedef enum fetch_state {
    FETCH_HINTED,
    FETCH_URGENT, /* a reader wants it now, so it goes first and beyond the limits */
    FETCH_ACTIVE, /* the network's thread has it, and nobody else changes or ends it */
    FETCH_READY,
    FETCH_SPENT, /* ready, but read already or on the disk too */
    FETCH_ENDED, /* only its waiters keep it */
    FETCH_STATES
} fetch_state;

typedef struct fetch {
    known_object *object;
    byte_range range;
    fetch_state state;
    int64_t since;  /* it came into that state, or was last read */
    int64_t unread; /* of the bytes that were asked for */
    int64_t weight; /* what it counts for in the memory */
    int waiters;
    bool wants_rest; /* of an object whose size is not known yet */
    bool is_forced;  /* whatever the disk cache says */
    buffer bytes;
    stoker_error *failure; /* or NULL */

    /* The network's thread's, which needs no lock for them. */
    cache_file file;
    int64_t claimed_since; /* by another process */

    LIST_ENTRY(fetch) in_bucket;
    TAILQ_ENTRY(fetch) in_state;
} fetch;

typedef struct fetch_table {
    LIST_HEAD(, fetch) buckets[FETCH_BUCKETS];
    TAILQ_HEAD(, fetch) lists[FETCH_STATES];
    int64_t weights[FETCH_STATES];
    int count;
    bool is_short_of_memory; /* so that hints wait for readers */
} fetch_table;

void fetch_table_init(fetch_table *zeroed);
void fetch_table_free(client *c); /* once the thread has stopped */

fetch *fetch_at(client *c, const known_object *o, int64_t offset); /* or NULL */

/* Queues what no fetch holds yet of a range, as FETCH_HINTED or FETCH_URGENT. When memory or the
 * queue runs out, it does less. */
void fetches_want(client *c, known_object *o, byte_range range, fetch_state state);

void fetch_move(client *c, fetch *f, fetch_state state);
/* Makes it FETCH_URGENT if anyone waits, and otherwise the first hint. */
void fetch_requeue(client *c, fetch *f);
/* Gives all from `offset` on to another fetch, which is requeued. */
void fetch_split(client *c, fetch *f, int64_t offset);
/* `failure` is for its waiters. With NULL they look again. */
void fetch_end(client *c, fetch *f, const stoker_error *failure);
void fetch_stop_waiting(client *c, fetch *f);

/* Copies what a ready one has from `offset` on, which is at least a byte. */
size_t fetch_read(client *c, fetch *f, int64_t offset, void *data, size_t size);

/* Whether that fetch may start. For an urgent one it may, at the cost of those that are ready. */
bool fetches_make_room(client *c, const fetch *f);

void fetches_forget_hints(client *c);
/* Those that reach into the range, unless they are under way or awaited. */
void fetches_forget(client *c, const known_object *o, byte_range range);

/* ---- fetching.c, for the network's thread, without the lock ---- */

/* Starts what it can, and tells when to call again. */
int64_t fetches_start(client *c);

#endif
