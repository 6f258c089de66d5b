/* Threads that sleep in the driver on the pin thread's behalf, and wake it when the GPU is done.
 *
 * A thread in the driver cannot be woken, so the pin thread must not wait there itself. Nor should
 * it poll, since under gVisor the shortest sleep outlasts a batch's copy. A stream's events end in
 * order, so one watcher serves a stream at a time. They are started as they are needed.
 *
 * The calls are for the pin thread, with its device entered and no lock held. */
#ifndef STOKER_PINMEM_WATCHERS_H
#define STOKER_PINMEM_WATCHERS_H

#include <pthread.h>

#include "pinmem/device.h"

enum { MAX_WATCHERS = 8 };

typedef struct awaited {
    device *device;
    stoker_stream stream; /* only compared, so it may be gone */
    device_event event;   /* or NULL for all that is queued on the device, */
    bool *finished;       /* in which case this is set */
} awaited;

typedef struct watcher {
    struct watchers *all;
    pthread_t thread;
    pthread_cond_t called;
    bool busy;
    awaited what;
} watcher;

typedef struct watchers {
    void (*wake)(void *user); /* after each wait, on the watcher's thread */
    void *user;
    /* Set when something was not over and no wake-up will tell of its end. The owner clears it. */
    bool must_poll;

    pthread_mutex_t lock;
    bool closing;
    bool broken; /* a wait has failed, so no more are tried */
    int count;
    watcher each[MAX_WATCHERS];
} watchers;

void watchers_init(watchers *all, void (*wake)(void *user), void *user);

/* STOKER_AGAIN while the work before the event is not over; ask again when woken. Until another
 * answer, the event must be neither recorded nor destroyed. */
stoker_status watchers_check_event(watchers *all, device *d, stoker_stream stream, device_event e,
                                   stoker_error *err);

/* The same for all that is queued on a device at the first call, or soon after. `*finished` starts
 * as false, and belongs to the watchers until this returns true. It may break a graph capture. */
bool watchers_check_device(watchers *all, device *d, bool *finished);

/* Once nothing is awaited. */
void watchers_close(watchers *all);

#endif
