/* The way of one slot's bytes to the GPU, and the memory that it takes:
 *
 *     slot, registered or not -> staging buffer, if any -> device buffer, if any
 *         -> finished values, if any
 *
 * For one thread, which has entered the device. */
#ifndef STOKER_PINMEM_TRANSFER_H
#define STOKER_PINMEM_TRANSFER_H

#include "pinmem/watchers.h"

typedef struct registration registration;

/* What all transfers of a loader share. */
typedef struct transfer_context {
    device *device;
    stoker_stream stream; /* for our copies */
    stoker_pin mode;
    bool may_fall_back; /* to a lesser mode, for a slot on which this one fails */
    bool never_stages;
    bool to_device;
    registration *registrations;
    finishing finishing;
    device_kernel kernel;
} transfer_context;

/* The owner sets the first three members, and zeroes the rest. */
typedef struct transfer {
    segment *memory;
    size_t offset;
    size_t size;

    bool host_ready;
    stoker_pin mode; /* what this slot got */
    registration *registration;
    void *staging;
    void *on_device;
    void *finished;
    size_t finished_size;
    device_event copied;
} transfer;

/* Gets whatever the transfer still lacks, so it may be called again after a failure. */
stoker_status transfer_prepare(transfer_context *all, transfer *t, stoker_error *err);

/* False once `finishing` has outgrown what the transfer was prepared for. */
static inline bool transfer_has_room(const transfer_context *all, const transfer *t)
{
    return t->finished_size >= all->finishing.bytes;
}

/* Starts the first `used` bytes on their way. With a device, `copied` then marks their arrival
 * and the end of their finishing. After a failure nothing is under way. */
stoker_status transfer_send(transfer_context *all, transfer *t, size_t used, stoker_error *err);

/* STOKER_AGAIN while the copy to the device is under way. After a failure it no longer is. */
stoker_status transfer_poll(transfer_context *all, transfer *t, watchers *waiting,
                            stoker_error *err);

void *transfer_destination(const transfer *t);

/* Makes every slot pageable for good. Only with neither staging nor a device. */
void transfer_unregister_all(transfer_context *all);

/* Once the GPU is done with it. */
void transfer_free(transfer_context *all, transfer *t);

/* Sets `mode` to the best that `request` allows and that passes a round trip through the device,
 * and says why in `reason`. */
stoker_status transfer_settle_mode(transfer_context *all, pin_request request, char *reason,
                                   size_t capacity, stoker_error *err);

/* Loads the kernel if there is `finishing` to do, and compares it with its twin on a test batch.
 * Gives PIN_KERNEL_FAILED if that goes wrong. `err` is not NULL. */
stoker_status transfer_settle_kernel(transfer_context *all, stoker_error *err);

#endif
