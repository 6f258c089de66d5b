/* The pin thread: makes filled slots reachable by the GPU, and says when they may be reused.
 *
 * Each slot has one pin_buffer, which owns whatever the mode needs for it: a staging buffer, a
 * device buffer, events. A buffer goes round
 *
 *     IDLE -submit-> QUEUED -> ISSUED -> LANDED or FAILED -release-> RELEASING -> IDLE
 *
 * where ISSUED exists only with a device, and a release is allowed from QUEUED onwards. All calls
 * are safe on any thread. Only those that take a stream call the driver on the caller's thread, and
 * they leave its context as they found it; the others never block on the driver, unless they
 * say that they wait. */
#ifndef STOKER_PINMEM_PINNER_H
#define STOKER_PINMEM_PINNER_H

#include <stdatomic.h>

#include "base/finish.h"
#include "ipc/segment.h"
#include "pinmem/placement.h"

typedef enum pin_request { PIN_OFF, PIN_AUTO, PIN_REGISTER, PIN_STAGING } pin_request;

enum { PIN_LOCAL_DEVICE = -1, PIN_REASON_MAX = 512, PIN_DESCRIPTION_MAX = 160 };

#define PIN_KERNEL_FAILED STOKER_AGAIN

typedef struct pin_options {
    pin_request mode;
    bool to_device; /* also copy each batch into device memory */
    /* Or PIN_LOCAL_DEVICE: local_rank, modulo the devices that are visible; but for host batches,
     * the calling thread's current device if it has one. */
    int device_index;
    int local_rank;
    int local_ranks; /* on this machine */
    int64_t status_interval;
    bool never_stages;   /* PIN_AUTO registers or does nothing, as pinner_unpin needs */
    finishing finishing; /* what a kernel does to each batch after its copy */
} pin_options;

typedef struct pin_report {
    stoker_pin mode;
    char reason[PIN_REASON_MAX]; /* why this mode, and not a better one */
    int device_index;            /* -1 if no driver is in use */
    int numa_node;               /* the one nearest the device, or -1 */
    int ranks_on_node;           /* local ranks whose devices are on that node, this one included */
    /* These two are set once the driver has started, even if opening then fails. */
    int device_count;
    char description[PIN_DESCRIPTION_MAX];
} pin_report;

typedef enum pin_state {
    PIN_IDLE,
    PIN_QUEUED,
    PIN_ISSUED, /* the copy is queued, so a stream may wait for it */
    PIN_LANDED,
    PIN_FAILED,
    PIN_RELEASING
} pin_state;

typedef struct pinner pinner;
typedef struct pin_buffer pin_buffer;

/* Loads the driver unless there is nothing to do, settles the mode with one round trip, and starts
 * the thread. Succeeds with a NULL `*out` when batches stay unpinned on the host. Gives
 * PIN_KERNEL_FAILED, and the cause, if only `finishing` cannot be done. */
stoker_status pinner_open(pinner **out, const pin_options *options, pin_report *report,
                          stoker_error *err);

/* Once every buffer is removed. Waits up to `patience` for the GPU and the driver; past that, the
 * thread finishes and frees everything on its own. NULL is fine. */
void pinner_close(pinner *p, int64_t patience);

/* Moves the thread to the node. Call it before pinner_add: pinning is the first touch of a page,
 * and so decides where the page lies when mbind is refused. NULL is fine. */
void pinner_place(pinner *p, const placement *where);

/* For the buffers that are submitted from now on. Only rows and places may differ from before.
 * NULL is fine. */
void pinner_set_finishing(pinner *p, const finishing *wanted);

/* Readable after a buffer became ISSUED, LANDED or FAILED, or left RELEASING. Acknowledge first,
 * then look at the states. */
int pinner_fd(const pinner *p);
void pinner_acknowledge(pinner *p);

/* An IDLE buffer for a slot, which the thread prepares ahead of its first use. It keeps a reference
 * to `memory`, which is registered once however many slots lie in it. NULL when memory runs out. */
pin_buffer *pinner_add(pinner *p, segment *memory, size_t offset, size_t size);

/* In any state. The thread frees the buffer once the GPU is done with it. */
void pinner_remove(pinner *p, pin_buffer *b);

/* The slot's first `used` bytes are filled. Buffers are taken in the order of submission. */
void pinner_submit(pinner *p, pin_buffer *b, size_t used);

/* The host is done with the buffer. It is IDLE once its copy and all its fences are over, which may
 * be before this returns. */
void pinner_release(pinner *p, pin_buffer *b);

/* Nanoseconds since the start. The first is the thread's own work: registering, staging and
 * queueing. The second is the time with a copy to the device under way, as far as the host sees it.
 */
typedef struct pin_times {
    int64_t pin, copy;
} pin_times;

pin_times pinner_times(pinner *p); /* NULL is fine */

/* When the thread took the buffer up and when it had sent it; when the copy's turn came and when it
 * was seen to be over. 0 for what did not happen, or has not yet. */
typedef struct pin_moments {
    int64_t begun, sent, copy_begun, landed;
} pin_moments;

pin_moments pinner_moments(pinner *p, const pin_buffer *b);

pin_state pin_buffer_state(const pin_buffer *b);
/* From ISSUED or LANDED: the batch's bytes, in the slot, the staging buffer or the device. */
void *pin_buffer_data(const pin_buffer *b);
void *pin_buffer_finished(const pin_buffer *b);            /* likewise: what the kernel made */
const stoker_error *pin_buffer_error(const pin_buffer *b); /* when FAILED */

/* Waits for the buffer's copy, and gives its error if it failed. */
stoker_status pinner_await_copy(pinner *p, pin_buffer *b, stoker_error *err);

/* Makes `stream` wait for the buffer's copy. If the stream is in a graph capture, the caller waits
 * instead. */
stoker_status pinner_order_stream(pinner *p, pin_buffer *b, stoker_stream stream,
                                  stoker_error *err);

/* Each keeps the buffer from becoming IDLE before some work on `stream` is over: what is queued
 * now, or all that is queued by the time of pinner_release. From ISSUED or LANDED. The first
 * refuses a stream in a graph capture. The second calls no driver function; the thread uses the
 * stream after the release, when no capture is in the way. The stream may be any GPU's. */
stoker_status pinner_fence_now(pinner *p, pin_buffer *b, stoker_stream stream, stoker_error *err);
stoker_status pinner_fence_at_release(pinner *p, pin_buffer *b, stoker_stream stream,
                                      stoker_error *err);

enum { PIN_UNNAMED_GPU = -1 };

/* A stream that reads a buffer, and what is known of it. */
typedef struct pin_reader {
    stoker_stream stream;
    /* If unnamed, the driver is asked. A default stream is then that of the pinner's GPU, and for a
     * host batch that of every GPU. */
    int gpu;
    /* Its owner may destroy it at any time, and a destroyed stream crashes the driver. So it is not
     * used later, and the fence waits for its whole GPU, which breaks a graph capture there. */
    bool may_vanish;
    atomic_int *uses; /* or NULL: counts the fences that have yet to use the stream */
} pin_reader;

/* As pinner_fence_at_release, but it may ask the driver about a stream that may vanish. */
stoker_status pinner_fence_for(pinner *p, pin_buffer *b, pin_reader reader, stoker_error *err);

/* Makes all slots pageable for good, and waits for that. For host batches under `never_stages`,
 * while no copy from them is queued. */
stoker_status pinner_unpin(pinner *p, stoker_error *err);

/* Fails once the process is exiting: from then on, released buffers stay so. NULL is fine. */
stoker_status pinner_check_alive(const pinner *p, stoker_error *err);

#endif
