/* Choosing the pin mode by trying it: a driver may accept memory that it then cannot read. */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "pinmem/transfer.h"

enum { TRIP_BYTES = 8192 };

static const char *const mode_names[] = {[STOKER_PIN_OFF] = "pageable memory",
                                         [STOKER_PIN_REGISTER] = "registered slots",
                                         [STOKER_PIN_STAGING] = "staging buffers"};

static stoker_status send_and_compare(transfer_context *trial, transfer *t, stoker_error *err)
{
    device *d = trial->device;
    uint8_t back[TRIP_BYTES];
    TRY(transfer_prepare(trial, t, err));
    /* Written after pinning, as a batch is, and unlike what another mode's trip left behind. */
    for (size_t i = 0; i < TRIP_BYTES; i++)
        t->memory->data[i] = (uint8_t)(i % 251 + 1 + trial->mode);
    TRY(transfer_send(trial, t, TRIP_BYTES, err));
    stoker_status status = d->ops->copy_out(d, back, t->on_device, TRIP_BYTES, trial->stream, err);
    TRY(d->ops->finish_stream(d, trial->stream, status == STOKER_OK ? err : NULL));
    TRY(status);
    if (memcmp(back, t->memory->data, TRIP_BYTES) != 0)
        return FAIL(err, STOKER_ERROR_DEVICE, "other bytes came back from the GPU than were sent");
    return STOKER_OK;
}

static stoker_status try_mode(transfer_context *all, stoker_pin mode, stoker_error *err)
{
    transfer_context trial = {all->device, all->stream, mode, .to_device = true};
    transfer t = {.size = TRIP_BYTES};
    TRY(segment_create(&t.memory, "probe", TRIP_BYTES, err));
    stoker_status status = send_and_compare(&trial, &t, err);
    transfer_free(&trial, &t);
    segment_release(t.memory);
    if (status == STOKER_OK)
        all->mode = mode;
    else
        error_prefix(err, "cannot use %s", mode_names[mode]);
    return status;
}

static stoker_status settle_automatically(transfer_context *all, char *reason, size_t capacity,
                                          stoker_error *err)
{
    stoker_error registering, staging;
    all->may_fall_back = true;
    if (try_mode(all, STOKER_PIN_REGISTER, &registering) == STOKER_OK) {
        snprintf(reason, capacity, "the GPU reads the slots directly");
        return STOKER_OK;
    }
    if (registering.status != STOKER_ERROR_DEVICE)
        return error_copy(err, &registering);
    snprintf(reason, capacity, "%s", registering.message);
    if (!all->never_stages) {
        if (try_mode(all, STOKER_PIN_STAGING, &staging) == STOKER_OK)
            return STOKER_OK;
        snprintf(reason, capacity, "%s; %s", registering.message, staging.message);
    }
    all->mode = STOKER_PIN_OFF;
    return all->to_device ? try_mode(all, STOKER_PIN_OFF, err) : STOKER_OK;
}

stoker_status transfer_settle_mode(transfer_context *all, pin_request request, char *reason,
                                   size_t capacity, stoker_error *err)
{
    static const stoker_pin modes[] = {[PIN_OFF] = STOKER_PIN_OFF,
                                       [PIN_REGISTER] = STOKER_PIN_REGISTER,
                                       [PIN_STAGING] = STOKER_PIN_STAGING};
    if (request == PIN_AUTO)
        return settle_automatically(all, reason, capacity, err);
    snprintf(reason, capacity, "as `pin` asks");
    return try_mode(all, modes[request], err);
}
