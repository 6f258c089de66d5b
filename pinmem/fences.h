/* The work on callers' streams that must be over before one buffer is reused.
 *
 * While the buffer is held, any thread may add fences. From its release until it is reused, only
 * the pin thread touches them. Events are kept for the next round, so a warm list allocates
 * nothing. */
#ifndef STOKER_PINMEM_FENCES_H
#define STOKER_PINMEM_FENCES_H

#include <pthread.h>

#include "pinmem/watchers.h"

typedef struct fence {
    struct fence *next;
    enum { FENCE_SPARE, FENCE_WANTED, FENCE_RECORDED, FENCE_WHOLE_GPU } state;
    pin_reader reader;
    device_event event;
    device *event_device;
    bool gpu_finished;
} fence;

typedef struct fence_list {
    pthread_mutex_t adding;
    fence first;
} fence_list;

void fences_init(fence_list *fences);
bool fences_empty(const fence_list *fences);

/* Notes a reader for fences_poll. Does not call the driver, so the GPU must be named for a
 * default stream, and for one that may vanish. */
stoker_status fences_want(fence_list *fences, device *d, pin_reader reader, stoker_error *err);

/* The rest need the device entered. */

/* Makes the first event ahead of its use, if it can. */
void fences_prepare(fence_list *fences, device *d);
stoker_status fences_record(fence_list *fences, device *d, stoker_stream stream, stoker_error *err);
/* Records the fences that are wanted and drops those that are over. True once none is left. */
bool fences_poll(fence_list *fences, device *d, watchers *waiting);
void fences_free(fence_list *fences, device *d);

#endif
