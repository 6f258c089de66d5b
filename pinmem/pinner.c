#include "pinmem/pinner.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/thread.h"
#include "pinmem/exit_gate.h"
#include "pinmem/pin_thread.h"

/* How long a caller waits for what takes a healthy GPU a fraction of a second. */
#define DRIVER_PATIENCE (60 * SECOND)

/* `is_over` is called with the lock held. `what` is for the message. */
static stoker_status await(pinner *p, bool (*is_over)(const void *), const void *subject,
                           const char *what, stoker_error *err)
{
    int64_t waited = 0;
    pthread_mutex_lock(&p->lock);
    while (!is_over(subject) && waited <= DRIVER_PATIENCE) {
        int64_t since = clock_now();
        struct timespec until = ns_to_timespec(since + SECOND);
        pthread_cond_timedwait(&p->progress, &p->lock, &until);
        waited += clock_waited(since, clock_now(), SECOND);
    }
    bool over = is_over(subject);
    pthread_mutex_unlock(&p->lock);
    return over ? STOKER_OK
                : FAIL(err, STOKER_ERROR_DEVICE, "the GPU has not finished %s in %s", what,
                       format_duration(DRIVER_PATIENCE).text);
}

static pinner *pinner_new(const pin_options *options)
{
    pinner *p = malloc(sizeof *p);
    if (!p)
        return NULL;
    *p = (pinner){.options = *options,
                  .transfers = {.never_stages = options->never_stages,
                                .to_device = options->to_device,
                                .finishing = options->finishing},
                  .changed = EVENT_CLOSED,
                  .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&p->wake, &monotonic);
    pthread_cond_init(&p->progress, &monotonic);
    pthread_condattr_destroy(&monotonic);
    TAILQ_INIT(&p->fresh);
    TAILQ_INIT(&p->submitted);
    TAILQ_INIT(&p->copying);
    TAILQ_INIT(&p->releasing);
    return p;
}

static stoker_status start_thread(pinner *p, stoker_error *err)
{
    TRY(event_open(&p->changed, err));
    TRY(cuda_device_ops.open(&p->transfers.device, &p->options, err));
    return thread_start(&p->thread, "stoker-pin", pin_thread_run, p, err);
}

static bool is_settled(const void *subject)
{
    return ((const pinner *)subject)->settled;
}

static stoker_status collect_report(pinner *p, pin_report *report, stoker_error *err)
{
    TRY(await(p, is_settled, p, "a copy", err));
    if (p->settle_status != STOKER_OK)
        return error_copy(err, &p->settle_error);
    report->mode = p->transfers.mode;
    snprintf(report->reason, sizeof report->reason, "%s", p->reason);
    return STOKER_OK;
}

static stoker_status open_on_device(pinner **out, const pin_options *options, pin_report *report,
                                    stoker_error *err)
{
    pinner *p = pinner_new(options);
    if (!p)
        return FAIL_MEMORY(err);
    stoker_status status = start_thread(p, err);
    if (status != STOKER_OK) {
        pinner_free(p);
        return status;
    }
    const device *d = p->transfers.device;
    report->device_count = d->count;
    snprintf(report->description, sizeof report->description, "%s", d->description);
    status = collect_report(p, report, err);
    if (status != STOKER_OK || (report->mode == STOKER_PIN_OFF && !options->to_device)) {
        pinner_close(p, SECOND);
        return status;
    }
    report->device_index = d->index;
    report->numa_node = d->numa_node;
    report->ranks_on_node = d->ranks_on_node;
    *out = p;
    return STOKER_OK;
}

stoker_status pinner_open(pinner **out, const pin_options *options, pin_report *report,
                          stoker_error *err)
{
    *out = NULL;
    *report = (pin_report){
        .reason = "`pin` is off", .device_index = -1, .numa_node = -1, .ranks_on_node = 1};
    if (options->mode == PIN_OFF && !options->to_device)
        return STOKER_OK;
    stoker_error failure;
    stoker_status status = open_on_device(out, options, report, &failure);
    if (status == STOKER_OK)
        return STOKER_OK;
    snprintf(report->reason, sizeof report->reason, "%s", failure.message);
    if (status != STOKER_ERROR_DEVICE)
        return error_copy(err, &failure);
    if (options->to_device)
        return FAIL(err, STOKER_ERROR_DEVICE, "cannot put batches on a GPU: %s", failure.message);
    if (options->mode != PIN_AUTO)
        return FAIL(err, STOKER_ERROR_DEVICE,
                    "cannot pin batches: %s; `pin: auto` takes whatever works", failure.message);
    return STOKER_OK;
}

void pinner_close(pinner *p, int64_t patience)
{
    if (!p)
        return;
    pthread_t thread = p->thread;
    pthread_mutex_lock(&p->lock);
    p->closing = true;
    pinner_wake_and_unlock(p); /* from here the thread may free `p` */

    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct timespec until = ns_to_timespec(timespec_to_ns(now) + patience);
    if (patience <= 0 || exit_gate_is_closed() || pthread_timedjoin_np(thread, NULL, &until) != 0)
        pthread_detach(thread);
}

void pinner_place(pinner *p, const placement *where)
{
    if (p && where->node >= 0)
        pthread_setaffinity_np(p->thread, sizeof where->cpus, &where->cpus);
}

void pinner_set_finishing(pinner *p, const finishing *wanted)
{
    if (!p)
        return;
    pthread_mutex_lock(&p->lock);
    p->options.finishing = *wanted;
    p->has_new_finishing = true;
    pthread_mutex_unlock(&p->lock);
}

int pinner_fd(const pinner *p)
{
    return p->changed.fd;
}

void pinner_acknowledge(pinner *p)
{
    event_clear(&p->changed);
}

pin_buffer *pinner_add(pinner *p, segment *memory, size_t offset, size_t size)
{
    pin_buffer *b = calloc(1, sizeof *b);
    if (!b)
        return NULL;
    b->transfer = (transfer){.memory = segment_retain(memory), .offset = offset, .size = size};
    fences_init(&b->fences);
    pthread_mutex_lock(&p->lock);
    pin_buffer_move(b, &p->fresh);
    pinner_wake_and_unlock(p);
    return b;
}

void pinner_submit(pinner *p, pin_buffer *b, size_t used)
{
    pthread_mutex_lock(&p->lock);
    b->used = used;
    b->moments = (pin_moments){0};
    if (b->prepared && !p->transfers.to_device && !b->transfer.staging) {
        b->state = PIN_LANDED; /* the bytes are already where they are wanted */
        event_set(&p->changed);
        pthread_mutex_unlock(&p->lock);
        return;
    }
    b->state = PIN_QUEUED;
    pin_buffer_move(b, &p->submitted);
    pinner_wake_and_unlock(p);
}

/* A buffer that the thread is sending joins the releasing list when its copy is over. */
static void start_releasing_and_unlock(pinner *p, pin_buffer *b)
{
    b->state = PIN_RELEASING;
    if (!b->list || b->list == &p->fresh)
        pin_buffer_move(b, &p->releasing);
    pinner_wake_and_unlock(p);
}

void pinner_remove(pinner *p, pin_buffer *b)
{
    pthread_mutex_lock(&p->lock);
    b->removed = true;
    start_releasing_and_unlock(p, b);
}

void pinner_release(pinner *p, pin_buffer *b)
{
    pthread_mutex_lock(&p->lock);
    if (b->list || !fences_empty(&b->fences)) {
        start_releasing_and_unlock(p, b);
        return;
    }
    b->state = PIN_IDLE;
    pthread_mutex_unlock(&p->lock);
}

pin_times pinner_times(pinner *p)
{
    if (!p)
        return (pin_times){0};
    pthread_mutex_lock(&p->lock);
    pin_times times = p->times;
    pthread_mutex_unlock(&p->lock);
    return times;
}

pin_moments pinner_moments(pinner *p, const pin_buffer *b)
{
    pthread_mutex_lock(&p->lock);
    pin_moments moments = b->moments;
    pthread_mutex_unlock(&p->lock);
    return moments;
}

pin_state pin_buffer_state(const pin_buffer *b)
{
    return b->state;
}

void *pin_buffer_data(const pin_buffer *b)
{
    return transfer_destination(&b->transfer);
}

void *pin_buffer_finished(const pin_buffer *b)
{
    return b->transfer.finished;
}

const stoker_error *pin_buffer_error(const pin_buffer *b)
{
    return &b->error;
}

static bool copy_is_over(const void *subject)
{
    pin_state state = pin_buffer_state(subject);
    return state != PIN_QUEUED && state != PIN_ISSUED;
}

stoker_status pinner_await_copy(pinner *p, pin_buffer *b, stoker_error *err)
{
    if (!copy_is_over(b))
        TRY(await(p, copy_is_over, b, "a copy", err));
    return b->state == PIN_FAILED ? error_copy(err, &b->error) : STOKER_OK;
}

/* STOKER_AGAIN for a stream in a capture, which waiting for an outside event would break. */
static stoker_status wait_on_stream(device *d, pin_buffer *b, stoker_stream stream,
                                    stoker_error *err)
{
    device_scope scope;
    bool capturing;
    TRY(d->ops->enter(d, &scope, err));
    stoker_status status = d->ops->is_capturing(d, stream, &capturing, err);
    if (status == STOKER_OK)
        status = capturing ? STOKER_AGAIN : d->ops->stream_wait(d, stream, b->transfer.copied, err);
    d->ops->leave(d, scope);
    return status;
}

stoker_status pinner_order_stream(pinner *p, pin_buffer *b, stoker_stream stream, stoker_error *err)
{
    if (b->state == PIN_ISSUED) {
        stoker_status status = wait_on_stream(p->transfers.device, b, stream, err);
        if (status != STOKER_AGAIN)
            return status;
    }
    return pinner_await_copy(p, b, err);
}

stoker_status pinner_fence_now(pinner *p, pin_buffer *b, stoker_stream stream, stoker_error *err)
{
    device *d = p->transfers.device;
    device_scope scope;
    TRY(d->ops->enter(d, &scope, err));
    stoker_status status = fences_record(&b->fences, d, stream, err);
    d->ops->leave(d, scope);
    return status;
}

static stoker_status name_gpu(device *d, pin_reader *reader, stoker_error *err)
{
    device_scope scope;
    TRY(d->ops->enter(d, &scope, err));
    stoker_status status = d->ops->find_gpu(d, reader->stream, &reader->gpu, err);
    d->ops->leave(d, scope);
    return status;
}

stoker_status pinner_fence_for(pinner *p, pin_buffer *b, pin_reader reader, stoker_error *err)
{
    device *d = p->transfers.device;
    if (reader.gpu < PIN_UNNAMED_GPU || reader.gpu >= d->count)
        return FAIL(err, STOKER_ERROR_ARGUMENT, "there is no cuda:%d", reader.gpu);
    if (reader.may_vanish && reader.gpu == PIN_UNNAMED_GPU)
        TRY(name_gpu(d, &reader, err));
    bool is_default = d->ops->for_any_thread(reader.stream) == d->ops->for_any_thread(NULL);
    if (!is_default || reader.gpu != PIN_UNNAMED_GPU)
        return fences_want(&b->fences, d, reader, err);
    bool any_gpu_may_read = !p->transfers.to_device;
    for (reader.gpu = 0; reader.gpu < d->count; reader.gpu++)
        if (reader.gpu == d->index || any_gpu_may_read)
            TRY(fences_want(&b->fences, d, reader, err));
    return STOKER_OK;
}

stoker_status pinner_fence_at_release(pinner *p, pin_buffer *b, stoker_stream stream,
                                      stoker_error *err)
{
    return pinner_fence_for(p, b, (pin_reader){stream, PIN_UNNAMED_GPU}, err);
}

static bool is_unpinned(const void *subject)
{
    return ((const pinner *)subject)->unpinning == UNPIN_DONE;
}

stoker_status pinner_unpin(pinner *p, stoker_error *err)
{
    pthread_mutex_lock(&p->lock);
    if (p->unpinning == UNPIN_NOT_ASKED)
        p->unpinning = UNPIN_ASKED;
    pinner_wake_and_unlock(p);
    return await(p, is_unpinned, p, "unregistering memory", err);
}

stoker_status pinner_check_alive(const pinner *p, stoker_error *err)
{
    if (p && exit_gate_is_closed())
        return FAIL(err, STOKER_ERROR_DEVICE,
                    "the process is exiting, and the GPU's driver is shutting down");
    return STOKER_OK;
}
