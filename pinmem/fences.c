#include "pinmem/fences.h"

#include <stdlib.h>

#include "base/error.h"

void fences_init(fence_list *fences)
{
    *fences = (fence_list){.adding = PTHREAD_MUTEX_INITIALIZER};
}

bool fences_empty(const fence_list *fences)
{
    for (const fence *f = &fences->first; f; f = f->next)
        if (f->state != FENCE_SPARE)
            return false;
    return true;
}

/* NULL when memory runs out. */
static fence *find_spare(fence_list *fences)
{
    fence *f = &fences->first;
    while (f && f->state != FENCE_SPARE) {
        if (!f->next)
            f->next = calloc(1, sizeof *f);
        f = f->next;
    }
    return f;
}

/* The default stream has the same handle on every GPU. */
static bool has_fence_for(const fence_list *fences, pin_reader reader, bool is_default)
{
    for (const fence *f = &fences->first; f; f = f->next) {
        bool same_gpu = f->reader.gpu == reader.gpu;
        if (f->state == FENCE_WHOLE_GPU && same_gpu)
            return true;
        if (f->state == FENCE_WANTED && f->reader.stream == reader.stream &&
            (same_gpu || !is_default))
            return true;
    }
    return false;
}

static stoker_status add_wanted(fence_list *fences, pin_reader reader, stoker_error *err)
{
    fence *f = find_spare(fences);
    if (!f)
        return FAIL_MEMORY(err);
    f->state = reader.may_vanish ? FENCE_WHOLE_GPU : FENCE_WANTED;
    f->reader = reader;
    f->gpu_finished = false;
    if (f->state == FENCE_WANTED && reader.uses)
        atomic_fetch_add(reader.uses, 1);
    return STOKER_OK;
}

stoker_status fences_want(fence_list *fences, device *d, pin_reader reader, stoker_error *err)
{
    reader.stream = d->ops->for_any_thread(reader.stream);
    bool is_default = reader.stream == d->ops->for_any_thread(NULL);
    pthread_mutex_lock(&fences->adding);
    bool is_covered = has_fence_for(fences, reader, is_default);
    stoker_status status = is_covered ? STOKER_OK : add_wanted(fences, reader, err);
    pthread_mutex_unlock(&fences->adding);
    return status;
}

/* An event can be recorded only on the GPU that it was made on. */
static stoker_status ensure_event(fence *f, device *d, stoker_error *err)
{
    if (f->event && f->event_device != d) {
        d->ops->destroy_event(d, f->event);
        f->event = NULL;
    }
    f->event_device = d;
    return f->event ? STOKER_OK : d->ops->create_event(d, &f->event, err);
}

void fences_prepare(fence_list *fences, device *d)
{
    ensure_event(&fences->first, d, NULL);
}

/* STOKER_AGAIN while a capture is in the way. An event recorded inside a capture marks no real
 * work, and to query it would break the capture. Another thread may begin one between our look and
 * the record, hence the second look. */
static stoker_status record(fence *f, device *d, stoker_error *err)
{
    stoker_stream stream = f->reader.stream;
    bool capturing;
    TRY(d->ops->is_capturing(d, stream, &capturing, err));
    if (capturing)
        return STOKER_AGAIN;
    TRY(ensure_event(f, d, err));
    TRY(d->ops->record_event(d, f->event, stream, err));
    TRY(d->ops->is_capturing(d, stream, &capturing, err));
    if (capturing)
        return STOKER_AGAIN;
    f->state = FENCE_RECORDED;
    return STOKER_OK;
}

static stoker_status record_on_its_gpu(fence *f, device *d, stoker_error *err)
{
    device *other;
    device_scope scope;
    if (f->reader.gpu == PIN_UNNAMED_GPU)
        TRY(d->ops->find_gpu(d, f->reader.stream, &f->reader.gpu, err));
    if (f->reader.gpu == d->index)
        return record(f, d, err);
    TRY(d->ops->reach(d, f->reader.gpu, &other, err));
    if (!other) {
        f->state = FENCE_SPARE;
        return STOKER_OK;
    }
    TRY(other->ops->enter(other, &scope, err));
    stoker_status status = record(f, other, err);
    other->ops->leave(other, scope);
    return status;
}

stoker_status fences_record(fence_list *fences, device *d, stoker_stream stream, stoker_error *err)
{
    pthread_mutex_lock(&fences->adding);
    fence *f = find_spare(fences);
    if (f)
        f->reader = (pin_reader){stream, PIN_UNNAMED_GPU};
    stoker_status status = f ? record_on_its_gpu(f, d, err) : FAIL_MEMORY(err);
    pthread_mutex_unlock(&fences->adding);
    if (status == STOKER_AGAIN)
        return FAIL(err, STOKER_ERROR_ARGUMENT,
                    "a batch cannot be released on a stream that a graph capture is using; release "
                    "it after the capture");
    return status;
}

/* After a failure nobody is left to tell, and the fence must hold all the same. If the context is
 * lost, it runs nothing more, and the trainer hears of that from the next copy. */
static void widen(fence *f)
{
    f->state = FENCE_WHOLE_GPU;
    f->gpu_finished = false;
}

static void poll_wanted(fence *f, device *d, watchers *waiting)
{
    stoker_status status = record_on_its_gpu(f, d, NULL);
    if (status == STOKER_AGAIN) {
        waiting->must_poll = true; /* nothing tells of a capture's end */
        return;
    }
    if (f->reader.uses)
        atomic_fetch_sub(f->reader.uses, 1);
    if (status != STOKER_OK)
        widen(f);
}

static void poll_recorded(fence *f, watchers *waiting)
{
    stoker_status status =
        watchers_check_event(waiting, f->event_device, f->reader.stream, f->event, NULL);
    if (status == STOKER_OK)
        f->state = FENCE_SPARE;
    else if (status != STOKER_AGAIN)
        widen(f);
}

static void poll_whole_gpu(fence *f, device *d, watchers *waiting)
{
    if (f->reader.gpu != PIN_UNNAMED_GPU)
        d->ops->reach(d, f->reader.gpu, &d, NULL);
    if (!d || watchers_check_device(waiting, d, &f->gpu_finished))
        f->state = FENCE_SPARE;
}

bool fences_poll(fence_list *fences, device *d, watchers *waiting)
{
    for (fence *f = &fences->first; f; f = f->next) {
        if (f->state == FENCE_WANTED)
            poll_wanted(f, d, waiting);
        if (f->state == FENCE_RECORDED)
            poll_recorded(f, waiting);
        if (f->state == FENCE_WHOLE_GPU)
            poll_whole_gpu(f, d, waiting);
    }
    return fences_empty(fences);
}

void fences_free(fence_list *fences, device *d)
{
    pthread_mutex_destroy(&fences->adding);
    for (fence *f = &fences->first, *next; f; f = next) {
        next = f->next;
        if (f->event)
            d->ops->destroy_event(d, f->event);
        if (f != &fences->first)
            free(f);
    }
}
