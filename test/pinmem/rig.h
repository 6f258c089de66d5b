/* A pinner on the CUDA double, with a few slots in one segment, driven as the engine drives it. */
#ifndef STOKER_TEST_PINMEM_RIG_H
#define STOKER_TEST_PINMEM_RIG_H

#include <string.h>

#include "base/sizes.h"
#include "base/system/clock.h"
#include "pinmem/pinner.h"
#include "test/support/fake_cuda.h"
#include "test/support/support.h"

/* Not a whole number of pages, so that slots share pages. */
enum { RIG_SLOTS = 3, SLOT_BYTES = 5120 };

typedef struct rig {
    pinner *pinner;
    pin_report report;
    segment *memory;
    pin_buffer *buffers[RIG_SLOTS];
} rig;

static const pin_options every_transfer[] = {
    {PIN_REGISTER, true}, {PIN_STAGING, true}, {PIN_OFF, true}, {PIN_REGISTER}, {PIN_STAGING}};
enum { DEVICE_TRANSFERS = 3, ALL_TRANSFERS = COUNT_OF(every_transfer) };

static inline stoker_status rig_open(rig *r, pin_options options)
{
    *r = (rig){0};
    options.status_interval = 60 * SECOND; /* so that a lost wake-up fails the test */
    stoker_status status = pinner_open(&r->pinner, &options, &r->report, &err);
    if (!r->pinner)
        return status;
    assert_ok(segment_create(&r->memory, "test", RIG_SLOTS * SLOT_BYTES, &err));
    for (size_t i = 0; i < RIG_SLOTS; i++)
        require(r->buffers[i] = pinner_add(r->pinner, r->memory, i * SLOT_BYTES, SLOT_BYTES));
    return status;
}

static inline void rig_close_within(rig *r, int64_t patience)
{
    for (size_t i = 0; i < RIG_SLOTS && r->pinner; i++)
        pinner_remove(r->pinner, r->buffers[i]);
    segment_release(r->memory);
    pinner_close(r->pinner, patience);
}

static inline void rig_close(rig *r)
{
    rig_close_within(r, 30 * SECOND);
}

static inline pin_buffer *rig_submit(rig *r, size_t slot, int byte)
{
    require(r->pinner && pin_buffer_state(r->buffers[slot]) == PIN_IDLE);
    memset(r->memory->data + slot * SLOT_BYTES, byte, SLOT_BYTES);
    pinner_submit(r->pinner, r->buffers[slot], SLOT_BYTES);
    return r->buffers[slot];
}

/* Waits on the descriptor alone for one of two states, and returns which. */
static inline pin_state await_either(rig *r, pin_buffer *b, pin_state one, pin_state other)
{
    for (;;) {
        pinner_acknowledge(r->pinner);
        pin_state state = pin_buffer_state(b);
        if (state == one || state == other)
            return state;
        require(poll_for(&(struct pollfd){pinner_fd(r->pinner), POLLIN}, 1, 20 * SECOND) == 1);
    }
}

static inline void await_state(rig *r, pin_buffer *b, pin_state state)
{
    await_either(r, b, state, state);
}

static inline pin_buffer *rig_land(rig *r, size_t slot, int byte)
{
    pin_buffer *b = rig_submit(r, slot, byte);
    await_state(r, b, PIN_LANDED);
    return b;
}

static inline bool is_filled_with(const uint8_t bytes[SLOT_BYTES], int byte)
{
    return bytes[0] == byte && memcmp(bytes, bytes + 1, SLOT_BYTES - 1) == 0;
}

static inline bool holds(const pin_buffer *b, int byte)
{
    uint8_t bytes[SLOT_BYTES];
    fake->peek(bytes, pin_buffer_data(b), sizeof bytes);
    return is_filled_with(bytes, byte);
}

/* Time for the pin thread and the double to do what they must not. */
static inline void linger(void)
{
    poll_for(NULL, 0, 30 * MILLISECOND);
}

#endif
