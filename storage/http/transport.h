/* Many HTTP requests at once, over connections that are kept and used again. A transport belongs to
 * one thread, which is inside the network's fork gate. Nothing here retries or follows a redirect.
 */
#ifndef STOKER_STORAGE_HTTP_TRANSPORT_H
#define STOKER_STORAGE_HTTP_TRANSPORT_H

#include "storage/http/body_pool.h"
#include "storage/http/message.h"

typedef enum transfer_end {
    TRANSFER_ANSWERED,
    TRANSFER_TOO_LONG,   /* the reply has its status and headers, but the body passed the limit */
    TRANSFER_BROKEN,     /* another try may succeed */
    TRANSFER_NO_ADDRESS, /* likewise, if the host's name is right */
    TRANSFER_REFUSED     /* another try would not: a certificate, say */
} transfer_end;

enum { BODY_PIECE = 256 << 10 };

/* One request on its way. Zero it and set the first group; it must not move until it is stopped. */
typedef struct transfer {
    const http_request *request;
    int64_t offset, size; /* the range to ask for, unless the size is 0 */
    const char *if_match; /* or NULL */
    size_t limit;         /* of the body of a success */
    /* Optional. Is offered a long body in pieces of BODY_PIECE, all but the last, while they are
     * still in the processor's cache. True takes the piece out of the reply; after false the rest
     * stays there. */
    bool (*drain)(struct transfer *x);
    void *user;

    int64_t started, last_arrival; /* clock_now() */
    http_reply reply;
    int64_t drained;
    transfer_end end;
    char cause[512]; /* unless there is a reply */

    struct transport *transport; /* NULL unless it is under way */
    void *handle, *header_list;
} transfer;

typedef struct transport {
    int poller, wake_fd;
    int connections;
    body_pool *bodies;
    void *multi;
    buffer idle_handles;
    int64_t timer; /* when libcurl wants its turn, or 0 */
} transport;

/* `wake_fd` ends a wait by being readable. Close it after a failure too, once no transfer is under
 * way. */
stoker_status transport_open(transport *t, int wake_fd, int connections, body_pool *bodies,
                             stoker_error *err);
void transport_close(transport *t);

/* Sleeps until something happens or `timeout` passes, and moves the transfers on. True if `wake_fd`
 * is readable. */
bool transport_wait(transport *t, int64_t timeout);

/* The next transfer that has ended, and is stopped; or NULL. */
transfer *transport_take_ended(transport *t);

stoker_status transfer_start(transport *t, transfer *x, stoker_error *err);
void transfer_stop(transfer *x); /* leaves the reply; fine for one that is not under way */

/* Aims a request at a Location. Unless the scheme, host and port stay, its headers are dropped. */
stoker_status http_redirect(http_request *r, const char *location, stoker_error *err);

#endif
