#include "pinmem/transfer.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

/* Slots that share a segment share its registration: the driver refuses ranges that overlap, and
 * it pins whole pages. */
struct registration {
    registration *next;
    segment *memory;
    int users;
    bool pageable; /* refused or undone, so that the segment's other slots need not try */
};

static stoker_status register_segment(transfer_context *all, segment *memory, registration **out,
                                      stoker_error *err)
{
    registration *made = malloc(sizeof *made);
    if (!made)
        return FAIL_MEMORY(err);
    /* Pages cannot change once they are pinned, and the driver has far fewer to pin. */
    for (size_t at = 0; segment_make_huge(memory, at);)
        at += HUGE_PAGE;
    device *d = all->device;
    stoker_status status = d->ops->register_host(d, memory->data, memory->size, err);
    if (status != STOKER_OK && !all->may_fall_back) {
        free(made);
        return status;
    }
    *made = (registration){all->registrations, memory, .pageable = status != STOKER_OK};
    *out = all->registrations = made;
    return STOKER_OK;
}

static stoker_status join_registration(transfer_context *all, transfer *t, stoker_error *err)
{
    registration *found = all->registrations;
    while (found && found->memory != t->memory)
        found = found->next;
    if (!found)
        TRY(register_segment(all, t->memory, &found, err));
    found->users++;
    t->registration = found;
    return STOKER_OK;
}

static void leave_registration(transfer_context *all, registration *left)
{
    if (--left->users > 0)
        return;
    if (!left->pageable)
        all->device->ops->unregister_host(all->device, left->memory->data);
    registration **link = &all->registrations;
    while (*link != left)
        link = &(*link)->next;
    *link = left->next;
    free(left);
}

void transfer_unregister_all(transfer_context *all)
{
    all->mode = STOKER_PIN_OFF;
    for (registration *each = all->registrations; each; each = each->next) {
        if (!each->pageable)
            all->device->ops->unregister_host(all->device, each->memory->data);
        each->pageable = true;
    }
}

/* The driver refuses to allocate nothing. */
static size_t allocation_size(const transfer *t)
{
    return t->size ? t->size : 1;
}

static stoker_status prepare_host(transfer_context *all, transfer *t, stoker_error *err)
{
    device *d = all->device;
    t->mode = all->mode;
    if (t->mode == STOKER_PIN_REGISTER) {
        TRY(join_registration(all, t, err));
        if (t->registration->pageable)
            t->mode = all->never_stages ? STOKER_PIN_OFF : STOKER_PIN_STAGING;
    }
    if (t->mode == STOKER_PIN_STAGING) {
        stoker_status status = d->ops->allocate_host(d, &t->staging, allocation_size(t), err);
        if (status != STOKER_OK && !all->may_fall_back)
            return status;
        if (status != STOKER_OK)
            t->mode = STOKER_PIN_OFF;
    }
    t->host_ready = true;
    return STOKER_OK;
}

static stoker_status make_room_to_finish(transfer_context *all, transfer *t, stoker_error *err)
{
    device *d = all->device;
    if (t->finished)
        d->ops->free(d, t->finished);
    t->finished = NULL;
    t->finished_size = 0;
    TRY(d->ops->allocate(d, &t->finished, all->finishing.bytes, err));
    t->finished_size = all->finishing.bytes;
    return STOKER_OK;
}

stoker_status transfer_prepare(transfer_context *all, transfer *t, stoker_error *err)
{
    device *d = all->device;
    if (!t->host_ready)
        TRY(prepare_host(all, t, err));
    if (all->to_device && !t->on_device)
        TRY(d->ops->allocate(d, &t->on_device, allocation_size(t), err));
    if (all->to_device && !t->copied)
        TRY(d->ops->create_event(d, &t->copied, err));
    return transfer_has_room(all, t) ? STOKER_OK : make_room_to_finish(all, t, err);
}

static void *host_bytes(const transfer *t)
{
    return t->staging ? t->staging : t->memory->data + t->offset;
}

void *transfer_destination(const transfer *t)
{
    return t->on_device ? t->on_device : host_bytes(t);
}

/* With no event to go by, only this shows that the GPU has stopped reading the slot. If it fails
 * too, the context is lost and runs nothing more. */
static stoker_status drain_after(transfer_context *all, stoker_status status)
{
    if (status < 0)
        all->device->ops->finish_stream(all->device, all->stream, NULL);
    return status;
}

static stoker_status queue_finishing(transfer_context *all, transfer *t, size_t used,
                                     stoker_error *err)
{
    device *d = all->device;
    const finishing *f = &all->finishing;
    if (used < f->slot_bytes) /* as in one that was dropped when the batch size grew */
        return FAIL(err, STOKER_ERROR_DEVICE, "the slot lacks the images that are to be finished");
    for (const finish_order *o = f->orders; o < f->orders + f->count; o++) {
        finish_job job = finish_job_for(o, host_bytes(t), t->on_device,
                                        (uint8_t *)t->finished + o->values_offset);
        TRY(d->ops->run_kernel(d, all->kernel, job, all->stream, err));
    }
    return STOKER_OK;
}

stoker_status transfer_send(transfer_context *all, transfer *t, size_t used, stoker_error *err)
{
    device *d = all->device;
    if (t->staging)
        memcpy(t->staging, t->memory->data + t->offset, used);
    if (!all->to_device)
        return STOKER_OK;
    if (used > 0)
        TRY(d->ops->copy_in(d, t->on_device, host_bytes(t), used, all->stream, err));
    TRY(drain_after(all, queue_finishing(all, t, used, err)));
    return drain_after(all, d->ops->record_event(d, t->copied, all->stream, err));
}

stoker_status transfer_poll(transfer_context *all, transfer *t, watchers *waiting,
                            stoker_error *err)
{
    return drain_after(all,
                       watchers_check_event(waiting, all->device, all->stream, t->copied, err));
}

void transfer_free(transfer_context *all, transfer *t)
{
    device *d = all->device;
    if (t->copied)
        d->ops->destroy_event(d, t->copied);
    if (t->on_device)
        d->ops->free(d, t->on_device);
    if (t->finished)
        d->ops->free(d, t->finished);
    if (t->staging)
        d->ops->free_host(d, t->staging);
    if (t->registration)
        leave_registration(all, t->registration);
}
