#include "pinmem/pin_thread.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "pinmem/exit_gate.h"

/* For what no watcher can wait for, which is chiefly the end of a graph capture. */
#define POLLING_INTERVAL (2 * MILLISECOND)
#define SHORTEST_REST (10 * MILLISECOND)

void pin_buffer_move(pin_buffer *b, pin_list *list)
{
    if (b->list)
        TAILQ_REMOVE(b->list, b, link);
    b->list = list;
    if (list)
        TAILQ_INSERT_TAIL(list, b, link);
}

void pinner_wake_and_unlock(pinner *p)
{
    p->woken = true;
    pthread_cond_signal(&p->wake);
    pthread_mutex_unlock(&p->lock);
}

/* From here to serve(), each function is called with the lock held, and drops it for the driver. */

/* The buffer's copy is over, for better or worse. */
static void finish_copy(pinner *p, pin_buffer *b, stoker_status status)
{
    if (b->state == PIN_RELEASING) {
        pin_buffer_move(b, &p->releasing);
        return;
    }
    if (status != STOKER_OK)
        error_prefix(&b->error, "cannot bring a batch of %s to cuda:%d",
                     format_bytes((int64_t)b->used).text, p->transfers.device->index);
    pin_buffer_move(b, NULL);
    b->state = status == STOKER_OK ? PIN_LANDED : PIN_FAILED;
    event_set(&p->changed);
    pthread_cond_broadcast(&p->progress);
}

static stoker_status prepare(pinner *p, pin_buffer *b, stoker_error *err)
{
    if (p->has_new_finishing)
        p->transfers.finishing = p->options.finishing;
    p->has_new_finishing = false;
    if (b->prepared && transfer_has_room(&p->transfers, &b->transfer))
        return STOKER_OK;
    int64_t start = clock_now();
    pthread_mutex_unlock(&p->lock);
    fences_prepare(&b->fences, p->transfers.device);
    stoker_status status = transfer_prepare(&p->transfers, &b->transfer, err);
    pthread_mutex_lock(&p->lock);
    p->times.pin += clock_now() - start;
    b->prepared = status == STOKER_OK;
    return status;
}

/* A failure is met again at the buffer's first use, which has a batch to report it with. */
static bool prepare_one_ahead(pinner *p)
{
    pin_buffer *b = TAILQ_FIRST(&p->fresh);
    if (!b)
        return false;
    prepare(p, b, NULL);
    if (b->list == &p->fresh)
        pin_buffer_move(b, NULL);
    return true;
}

static stoker_status send(pinner *p, pin_buffer *b)
{
    b->moments.begun = clock_now();
    TRY(prepare(p, b, &b->error));
    int64_t start = clock_now();
    pthread_mutex_unlock(&p->lock);
    stoker_status status = transfer_send(&p->transfers, &b->transfer, b->used, &b->error);
    pthread_mutex_lock(&p->lock);
    b->moments.sent = clock_now();
    p->times.pin += b->moments.sent - start;
    return status;
}

static bool send_one(pinner *p)
{
    pin_buffer *b = TAILQ_FIRST(&p->submitted);
    if (!b)
        return false;
    bool wanted = b->state != PIN_RELEASING;
    stoker_status status = wanted ? send(p, b) : STOKER_OK;
    if (!wanted || status != STOKER_OK || !p->transfers.to_device) {
        finish_copy(p, b, status);
        return true;
    }
    pin_buffer_move(b, &p->copying);
    if (b->state == PIN_QUEUED) {
        b->state = PIN_ISSUED;
        event_set(&p->changed);
    }
    return true;
}

static void land_copies(pinner *p)
{
    for (pin_buffer *b; (b = TAILQ_FIRST(&p->copying));) {
        pthread_mutex_unlock(&p->lock);
        stoker_status status = transfer_poll(&p->transfers, &b->transfer, &p->watchers, &b->error);
        pthread_mutex_lock(&p->lock);
        if (status == STOKER_AGAIN)
            break;
        b->moments.landed = clock_now();
        b->moments.copy_begun = max_i64(b->moments.sent, p->last_landing);
        p->times.copy += b->moments.landed - b->moments.copy_begun;
        p->last_landing = b->moments.landed;
        finish_copy(p, b, status);
    }
}

static void recycle(pinner *p, pin_buffer *b)
{
    pin_buffer_move(b, NULL);
    if (!b->removed) {
        b->state = PIN_IDLE;
        event_set(&p->changed);
        return;
    }
    pthread_mutex_unlock(&p->lock);
    fences_free(&b->fences, p->transfers.device);
    transfer_free(&p->transfers, &b->transfer);
    segment_release(b->transfer.memory); /* only now that it is unregistered */
    free(b);
    pthread_mutex_lock(&p->lock);
}

/* Others only append to this list, so `next` stays on it while the lock is dropped. */
static void recycle_released(pinner *p)
{
    for (pin_buffer *b = TAILQ_FIRST(&p->releasing), *next; b; b = next) {
        pthread_mutex_unlock(&p->lock);
        bool over = fences_poll(&b->fences, p->transfers.device, &p->watchers);
        pthread_mutex_lock(&p->lock);
        next = TAILQ_NEXT(b, link);
        /* Without the driver, nothing shows that the GPU is done, so the memory stays as it is. */
        if (over && !exit_gate_is_closed())
            recycle(p, b);
    }
}

static bool waits_for_device(const pinner *p)
{
    return !TAILQ_EMPTY(&p->copying) || !TAILQ_EMPTY(&p->releasing);
}

static void unpin_if_asked(pinner *p)
{
    if (p->unpinning != UNPIN_ASKED)
        return;
    pthread_mutex_unlock(&p->lock);
    transfer_unregister_all(&p->transfers);
    pthread_mutex_lock(&p->lock);
    p->unpinning = UNPIN_DONE;
    pthread_cond_broadcast(&p->progress);
}

static void rest(pinner *p)
{
    int64_t length = p->watchers.must_poll ? POLLING_INTERVAL
                                           : max_i64(p->options.status_interval, SHORTEST_REST);
    struct timespec until = ns_to_timespec(clock_now() + length);
    pthread_cond_timedwait(&p->wake, &p->lock, &until);
}

static void serve(pinner *p)
{
    while (!p->closing || waits_for_device(p) || !TAILQ_EMPTY(&p->submitted)) {
        p->woken = p->watchers.must_poll = false;
        /* Landings are looked for between sends, which take long when they copy on the CPU. */
        bool sent;
        do {
            sent = send_one(p);
            land_copies(p);
        } while (sent);
        recycle_released(p);
        unpin_if_asked(p);
        bool prepared = prepare_one_ahead(p);
        bool done = p->closing && !waits_for_device(p);
        if (!prepared && !p->woken && !done)
            rest(p);
    }
}

static void wake_after_wait(void *user)
{
    pinner *p = user;
    pthread_mutex_lock(&p->lock);
    pinner_wake_and_unlock(p);
}

static stoker_status settle(pinner *p)
{
    transfer_context *all = &p->transfers;
    TRY(all->device->ops->create_stream(all->device, &all->stream, &p->settle_error));
    TRY(transfer_settle_mode(all, p->options.mode, p->reason, sizeof p->reason, &p->settle_error));
    return transfer_settle_kernel(all, &p->settle_error);
}

void *pin_thread_run(void *user)
{
    pinner *p = user;
    device *d = p->transfers.device;
    device_scope scope;
    watchers_init(&p->watchers, wake_after_wait, p);
    stoker_status entering = d->ops->enter(d, &scope, &p->settle_error);
    stoker_status status = entering == STOKER_OK ? settle(p) : entering;

    pthread_mutex_lock(&p->lock);
    p->settle_status = status;
    p->settled = true;
    pthread_cond_broadcast(&p->progress);
    serve(p);
    pthread_mutex_unlock(&p->lock);

    watchers_close(&p->watchers);
    if (p->transfers.kernel)
        d->ops->unload_kernel(d, p->transfers.kernel);
    if (p->transfers.stream)
        d->ops->destroy_stream(d, p->transfers.stream);
    if (entering == STOKER_OK)
        d->ops->leave(d, scope);
    pinner_free(p);
    return NULL;
}

void pinner_free(pinner *p)
{
    event_close(&p->changed);
    if (p->transfers.device)
        p->transfers.device->ops->close(p->transfers.device);
    pthread_cond_destroy(&p->wake);
    pthread_cond_destroy(&p->progress);
    pthread_mutex_destroy(&p->lock);
    free(p);
}
