/* A driver that fails or hangs, and a GPU that is slow. */
#include <pthread.h>

#include "test/pinmem/rig.h"

static void expect_device_error(stoker_status status)
{
    require(status == STOKER_OK ||
            (status == STOKER_ERROR_DEVICE && strstr(err.message, "CUDA_ERROR_UNKNOWN")));
}

/* Whatever fails, a batch that is handed over is right, and it is still right when it is read. */
static void use_one_batch(rig *r, cuda_stream stream, int byte)
{
    uint8_t seen[SLOT_BYTES];
    pin_buffer *b = rig_submit(r, 0, byte);
    while (pin_buffer_state(b) == PIN_QUEUED)
        poll_for(NULL, 0, 10 * MICROSECOND);
    stoker_status status = pinner_order_stream(r->pinner, b, stream, &err);
    expect_device_error(status);
    if (status == STOKER_OK) {
        fake->read_later(stream, seen, pin_buffer_data(b), SLOT_BYTES);
        expect_device_error(pinner_fence_now(r->pinner, b, stream, &err));
        assert_ok(pinner_fence_at_release(r->pinner, b, stream, &err));
    }
    pinner_release(r->pinner, b);
    await_state(r, b, PIN_IDLE);
    require(status != STOKER_OK || is_filled_with(seen, byte));
}

/* False once the run needs no more calls than pass. */
static bool survive(pin_options options, fake_fault fault)
{
    rig r;
    cuda_context before, after;
    cuda_stream stream = begin_trainer(0);
    assert_cuda(cuCtxGetCurrent(&before));
    fake->set_fault(fault);
    expect_device_error(rig_open(&r, options));
    for (int n = 0; n < 2 && r.pinner; n++)
        use_one_batch(&r, stream, n);
    rig_close_within(&r, 30 * SECOND);
    bool struck = fake->faults_struck() > 0;
    fake->set_fault((fake_fault){0});
    assert_cuda(cuCtxGetCurrent(&after));
    ck_assert_ptr_eq(after, before);
    end_trainer(stream);
    ck_assert_str_eq(fake->leaks(), "");
    return struck;
}

/* Counting each function's calls apart reaches all of them, however many polls come between. */
START_TEST(every_driver_call_may_fail)
{
#define NAME(name, ...) #name,
    static const char *const functions[] = {CUDA_FUNCTIONS(NAME)};
    static const pin_options options[] = {{PIN_REGISTER, true},
                                          {PIN_STAGING, true},
                                          {PIN_AUTO, true},
                                          {PIN_AUTO, false, PIN_LOCAL_DEVICE}};
    enum { MOST_POLLS = 12 };
    int faults = 0;
    use_fake_cuda();
    change_fake_machine(copy_time, 100 * MICROSECOND);
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        fake_fault fault = {functions[i], .lasting = _i % 2, .error = 999};
        bool is_poll = strcmp(functions[i], "cuEventQuery") == 0;
        while (survive(options[_i / 2], fault) && !(is_poll && fault.skip == MOST_POLLS))
            fault.skip++;
        faults += (int)fault.skip;
    }
    ck_assert_int_gt(faults, 50);
}
END_TEST

START_TEST(a_stuck_call_does_not_hold_up_close)
{
    static const char *const stuck[] = {"cuMemcpyHtoDAsync_v2", "cuEventQuery", "cuMemFree_v2",
                                        "cuMemHostUnregister", "cuDevicePrimaryCtxRelease_v2"};
    rig r;
    use_fake_cuda();
    assert_ok(rig_open(&r, every_transfer[0]));
    rig_land(&r, 1, 1);
    stall_driver(stuck[_i]);
    rig_submit(&r, 0, 1);
    if (_i < 2)
        await_fault();
    rig_close_within(&r, 20 * MILLISECOND);
    await_fault();
    ck_assert_int_ge(count_resources().threads, 1);
    end_stall();
}
END_TEST

/* Until the driver has had no call for a while, which polling would never allow. */
static void await_silence(void)
{
    for (int64_t before = -1, tries = 0; before != fake->calls(NULL); tries++) {
        require(tries < 100);
        before = fake->calls(NULL);
        linger();
    }
}

/* The rig's status interval is longer than its patience, so only a wake-up ends each wait. */
START_TEST(copies_and_fences_are_waited_for_and_not_polled)
{
    rig r;
    use_fake_cuda();
    cuda_stream stream = begin_trainer(0);
    assert_ok(rig_open(&r, every_transfer[0]));
    change_fake_machine(copies_held, true);
    for (size_t i = 0; i < RIG_SLOTS; i++)
        rig_submit(&r, i, 1);
    await_silence();
    change_fake_machine(copies_held, false);
    fake->hold(stream);
    for (size_t i = 0; i < RIG_SLOTS; i++) {
        await_state(&r, r.buffers[i], PIN_LANDED);
        assert_ok(pinner_fence_now(r.pinner, r.buffers[i], stream, &err));
        pinner_release(r.pinner, r.buffers[i]);
    }
    await_silence();
    ck_assert_int_le(count_resources().threads, 3); /* one waits for each stream, not each buffer */
    fake->let_go();
    for (size_t i = 0; i < RIG_SLOTS; i++)
        await_state(&r, r.buffers[i], PIN_IDLE);
    await_silence();
    rig_close(&r);
    end_trainer(stream);
}
END_TEST

static rig shared;

/* Releases each batch in whatever state it has reached. */
static void *churn(void *slot)
{
    pin_buffer *b = shared.buffers[(size_t)slot];
    for (int n = 0; n < 200; n++) {
        rig_submit(&shared, (size_t)slot, n);
        poll_for(NULL, 0, n % 4 * 40 * MICROSECOND);
        pin_state state = pin_buffer_state(b);
        require(state != PIN_LANDED || holds(b, n));
        if (state != PIN_QUEUED && n % 3)
            require((n % 2 ? pinner_fence_now : pinner_fence_at_release)(shared.pinner, b, NULL,
                                                                         NULL) == STOKER_OK);
        pinner_release(shared.pinner, b);
        while (pin_buffer_state(b) != PIN_IDLE)
            poll_for(NULL, 0, 20 * MICROSECOND);
        pinner_remove(shared.pinner, pinner_add(shared.pinner, shared.memory, 0, 256));
    }
    return NULL;
}

START_TEST(threads_may_release_and_remove_in_any_state)
{
    pthread_t threads[RIG_SLOTS];
    use_fake_cuda();
    change_fake_machine(copy_time, 20 * MICROSECOND);
    assert_ok(rig_open(&shared, every_transfer[_i]));
    for (size_t i = 0; i < RIG_SLOTS; i++)
        require(pthread_create(&threads[i], NULL, churn, (void *)i) == 0);
    for (size_t i = 0; i < RIG_SLOTS; i++)
        pthread_join(threads[i], NULL);
    rig_close(&shared);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_driver_call_may_fail, 0, 8);
    tcase_add_loop_test(tests, a_stuck_call_does_not_hold_up_close, 0, 5);
    tcase_add_test(tests, copies_and_fences_are_waited_for_and_not_polled);
    tcase_add_loop_test(tests, threads_may_release_and_remove_in_any_state, 0, ALL_TRANSFERS);
}
