/* Trusting the finishing kernel only after it has given what its twin gives. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "pinmem/transfer.h"

/* More pixels than one block takes, and not a round number. */
enum { ROWS = 3, IMAGES_PER_ROW = 2, PIXELS = 2311, UNWRITTEN = 0xaa };
enum { LEVELS = ROWS * IMAGES_PER_ROW * PIXELS * MAX_FINISH_CHANNELS };

typedef struct test_batch {
    int64_t indices[ROWS];
    float values[LEVELS];
    uint8_t levels[LEVELS];
} test_batch;

typedef struct trial {
    test_batch sent, expected, back;
    test_batch *on_device;
} trial;

/* Each channel gets every level, and the second row is padding. */
static void make_batch(test_batch *b)
{
    memset(b, UNWRITTEN, sizeof *b);
    b->indices[1] = -1;
    for (size_t i = 0; i < LEVELS; i++)
        b->levels[i] = (uint8_t)(i + i / 768);
}

static finish_job job_on(test_batch *b, pixel_ending ending)
{
    ending.images_per_row = IMAGES_PER_ROW;
    return (finish_job){b->levels, b->values, b->indices, ROWS, PIXELS, ending};
}

static stoker_status queue_trial(transfer_context *all, trial *t, pixel_ending ending,
                                 stoker_error *err)
{
    device *d = all->device;
    TRY(d->ops->copy_in(d, t->on_device, &t->sent, sizeof t->sent, all->stream, err));
    TRY(d->ops->run_kernel(d, all->kernel, job_on(t->on_device, ending), all->stream, err));
    return d->ops->copy_out(d, &t->back, t->on_device, sizeof t->back, all->stream, err);
}

static stoker_status try_ending(transfer_context *all, trial *t, pixel_ending ending,
                                stoker_error *err)
{
    device *d = all->device;
    make_batch(&t->sent);
    make_batch(&t->expected);
    finish_job twin = job_on(&t->expected, ending);
    finish_pixels(&twin);
    stoker_status status = queue_trial(all, t, ending, err);
    TRY(d->ops->finish_stream(d, all->stream, status == STOKER_OK ? err : NULL));
    TRY(status);
    if (memcmp((const uint8_t *)&t->back, (const uint8_t *)&t->expected, sizeof t->back) != 0)
        return FAIL(err, STOKER_ERROR_DEVICE, "it gave other values than the CPU for a test batch");
    return STOKER_OK;
}

static stoker_status try_endings(transfer_context *all, trial *t, stoker_error *err)
{
    device *d = all->device;
    TRY(d->ops->load_kernel(d, &all->kernel, err));
    TRY(d->ops->allocate(d, (void **)&t->on_device, sizeof *t->on_device, err));
    for (int i = 0; i < all->finishing.count; i++)
        TRY(try_ending(all, t, all->finishing.orders[i].ending, err));
    return STOKER_OK;
}

stoker_status transfer_settle_kernel(transfer_context *all, stoker_error *err)
{
    if (all->finishing.count == 0)
        return STOKER_OK;
    trial *t = calloc(1, sizeof *t);
    if (!t)
        return FAIL_MEMORY(err);
    stoker_status status = try_endings(all, t, err);
    if (t->on_device)
        all->device->ops->free(all->device, t->on_device);
    free(t);
    return status == STOKER_OK ? STOKER_OK : (err->status = PIN_KERNEL_FAILED);
}
