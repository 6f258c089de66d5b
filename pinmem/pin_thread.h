/* What the calls of pinner.h share with the pin thread.
 *
 * Work is passed by putting a buffer on a list. `lock` guards the lists and every change of state,
 * and is never held across a driver call. Only the thread frees a buffer, and in the end the pinner
 * itself, so a thread that was stuck at close can still clean up. */
#ifndef STOKER_PINMEM_PIN_THREAD_H
#define STOKER_PINMEM_PIN_THREAD_H

#include <sys/queue.h>

#include "ipc/event.h"
#include "pinmem/fences.h"
#include "pinmem/transfer.h"

typedef TAILQ_HEAD(pin_list, pin_buffer) pin_list;

struct pin_buffer {
    TAILQ_ENTRY(pin_buffer) link;
    pin_list *list; /* NULL while it is the holder's turn */
    /* Stored after all that it vouches for, so that a reader of the state needs no lock. */
    _Atomic pin_state state;
    bool prepared;
    bool removed;
    size_t used;
    pin_moments moments;
    transfer transfer;
    fence_list fences;
    stoker_error error;
};

struct pinner {
    pin_options options;
    transfer_context transfers;
    pthread_t thread;
    watchers watchers;
    event changed;

    pthread_mutex_t lock;
    /* Both are on the monotonic clock. */
    pthread_cond_t wake;
    pthread_cond_t progress; /* for callers: settled, unpinned, or a copy is over */
    enum { UNPIN_NOT_ASKED, UNPIN_ASKED, UNPIN_DONE } unpinning;
    bool woken;
    bool closing;
    bool has_new_finishing; /* in `options`, for the thread to take over */
    pin_times times;
    int64_t last_landing;
    pin_list fresh;     /* to prepare when there is time */
    pin_list submitted; /* to send */
    pin_list copying;   /* in the order of our stream */
    pin_list releasing; /* no copy is under way, but fences may be */

    /* The thread's first job is to settle the mode, which fills these. */
    bool settled;
    stoker_status settle_status;
    stoker_error settle_error;
    char reason[PIN_REASON_MAX];
};

/* With the lock held. `list` may be NULL. */
void pin_buffer_move(pin_buffer *b, pin_list *list);

void pinner_wake_and_unlock(pinner *p);

void *pin_thread_run(void *user);

/* Frees a pinner that has no buffers, and no thread but perhaps the calling one. */
void pinner_free(pinner *p);

#endif
