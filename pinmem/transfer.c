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

static stoker_status join_registration(transfer_context *all, transfer *r, stoker_error *err)
{
    registration *found = all->registrations;
    while (found && found->memory != r->memory)
        found = found->next;
    if (!found)
        TRY(register_segment(all, r->memory, &found, err));
    found->users++;
    r->registration = found;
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

void transferr_unregister(transfer_context *all)
{
    all->mode = STOKER_PIN_OFF;
    for (registration *each = all->registrations; each; each = each->next) {
        if (!each->pageable)
            all->device->ops->unregister_host(all->device, each->memory->data);
        each->pageable = true;
    }
}

/* The driver refuses to allocate nothing. */
static size_t allocation_size(const transfer *r)
{
    return r->size ? r->size : 1;
}

static stoker_status prepare_host(transfer_context *all, transfer *r, stoker_error *err)
{
    device *d = all->device;
    r->mode = all->mode;
    if (r->mode == STOKER_PIN_REGISTER) {
        TRY(join_registration(all, r, err));
        if (r->registration->pageable)
            r->mode = all->never_stages ? STOKER_PIN_OFF : STOKER_PIN_STAGING;
    }
    if (r->mode == STOKER_PIN_STAGING) {
        stoker_status status = d->ops->allocate_host(d, &r->staging, allocation_size(r), err);
        if (status != STOKER_OK && !all->may_fall_back)
            return status;
        if (status != STOKER_OK)
            r->mode = STOKER_PIN_OFF;
    }
    r->host_ready = true;
    return STOKER_OK;
}

stoker_status transfer_prepare(transfer_context *all, transfer *r, stoker_error *err)
{
    device *d = all->device;
    if (!r->host_ready)
        TRY(prepare_host(all, r, err));
    if (all->to_device && !r->on_device)
        TRY(d->ops->allocate(d, &r->on_device, allocation_size(r), err));
    if (all->to_device && !r->copied)
        TRY(d->ops->create_event(d, &r->copied, err));
    return STOKER_OK;
}

static void *host_bytes(const transfer *r)
{
    return r->staging ? r->staging : r->memory->data + r->offset;
}

void *transfer_destination(const transfer *r)
{
    return r->on_device ? r->on_device : host_bytes(r);
}

/* With no event to go by, only this shows that the GPU has stopped reading the slot. If it fails
 * too, the context is lost and runs nothing more. */
static stoker_status drain_after(transfer_context *all, stoker_status status)
{
    if (status < 0)
        all->device->ops->finish_stream(all->device, all->stream, NULL);
    return status;
}

stoker_status transfer_send(transfer_context *all, transfer *r, size_t used, stoker_error *err)
{
    device *d = all->device;
    if (r->staging)
        memcpy(r->staging, r->memory->data + r->offset, used);
    if (!all->to_device)
        return STOKER_OK;
    if (used > 0)
        TRY(d->ops->copy_in(d, r->on_device, host_bytes(r), used, all->stream, err));
    return drain_after(all, d->ops->record_event(d, r->copied, all->stream, err));
}

stoker_status transfer_poll(transfer_context *all, transfer *r, watchers *waiting,
                            stoker_error *err)
{
    return drain_after(all,
                       watchers_check_event(waiting, all->device, all->stream, r->copied, err));
}

void transfer_free(transfer_context *all, transfer *r)
{
    device *d = all->device;
    if (r->copied)
        d->ops->destroy_event(d, r->copied);
    if (r->on_device)
        d->ops->free(d, r->on_device);
    if (r->staging)
        d->ops->free_host(d, r->staging);
    if (r->registration)
        leave_registration(all, r->registration);
}
