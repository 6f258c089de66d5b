/* Nothing is read before it has arrived, or reused while the GPU may read it. Each test keeps the
 * GPU from running, so that a missing fence is sure to show: test/pinmem/remove-fences checks so.
 */
#include "test/pinmem/rig.h"

static rig r;
static cuda_stream stream;
static uint8_t seen[SLOT_BYTES];

static void begin(pin_options options)
{
    use_fake_cuda();
    stream = begin_trainer(0);
    assert_ok(rig_open(&r, options));
}

static void end(void)
{
    rig_close(&r);
    end_trainer(stream);
}

static pin_buffer *issue_held_copy(int byte)
{
    change_fake_machine(copies_held, true);
    pin_buffer *b = rig_submit(&r, 0, byte);
    await_either(&r, b, PIN_ISSUED, PIN_LANDED);
    return b;
}

static void read_slowly(const pin_buffer *b, cuda_stream on)
{
    fake->hold(on);
    fake->read_later(on, seen, pin_buffer_data(b), SLOT_BYTES);
}

/* Reuses the slot as soon as the pinner allows, and checks what the slow reader then sees. */
static void release_and_reuse(pin_buffer *b, int byte)
{
    pinner_release(r.pinner, b);
    linger();
    if (pin_buffer_state(b) == PIN_IDLE)
        rig_land(&r, 0, byte + 1);
    fake->let_go();
    assert_cuda(cuCtxSynchronize());
    ck_assert(is_filled_with(seen, byte));
    await_state(&r, b, PIN_IDLE);
}

START_TEST(a_batch_lands_only_after_its_copy)
{
    begin(every_transfer[_i]);
    pin_buffer *b = issue_held_copy(1);
    linger();
    ck_assert_int_eq(pin_buffer_state(b), PIN_ISSUED);
    change_fake_machine(copies_held, false);
    await_state(&r, b, PIN_LANDED);
    ck_assert(holds(b, 1));
    end();
}
END_TEST

START_TEST(the_trainer_s_stream_waits_for_the_copy)
{
    begin(every_transfer[_i]);
    pin_buffer *b = issue_held_copy(1);
    assert_ok(pinner_order_stream(r.pinner, b, stream, &err));
    fake->read_later(stream, seen, pin_buffer_data(b), SLOT_BYTES);
    linger();
    change_fake_machine(copies_held, false);
    assert_cuda(cuStreamSynchronize(stream));
    ck_assert(is_filled_with(seen, 1));
    end();
}
END_TEST

START_TEST(a_slot_is_not_reused_during_its_copy)
{
    begin(every_transfer[_i]);
    pin_buffer *b = issue_held_copy(1);
    pinner_release(r.pinner, b);
    linger();
    ck_assert_int_eq(pin_buffer_state(b), PIN_RELEASING);
    change_fake_machine(copies_held, false);
    await_state(&r, b, PIN_IDLE);
    end();
}
END_TEST

START_TEST(a_release_on_a_stream_waits_for_its_work)
{
    begin(every_transfer[_i]);
    pin_buffer *b = rig_land(&r, 0, 1);
    read_slowly(b, stream);
    assert_ok(pinner_fence_now(r.pinner, b, stream, &err));
    release_and_reuse(b, 1);
    end();
}
END_TEST

START_TEST(a_fence_at_release_covers_later_work_on_each_stream)
{
    cuda_stream side;
    begin(every_transfer[0]);
    assert_cuda(cuStreamCreate(&side, CUDA_STREAM_NON_BLOCKING));
    const cuda_stream streams[] = {stream, side, NULL};
    pin_buffer *b = rig_land(&r, 0, 1);
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        assert_ok(pinner_fence_at_release(r.pinner, b, streams[i], &err));
    read_slowly(b, streams[_i]);
    release_and_reuse(b, 1);
    assert_cuda(cuStreamDestroy_v2(side));
    end();
}
END_TEST

START_TEST(the_per_thread_stream_is_the_caller_s)
{
    begin(every_transfer[0]);
    pin_buffer *b = rig_land(&r, 0, 1);
    assert_ok(pinner_fence_at_release(r.pinner, b, CUDA_PER_THREAD_STREAM, &err));
    read_slowly(b, CUDA_PER_THREAD_STREAM);
    release_and_reuse(b, 1);
    end();
}
END_TEST

/* The trainer is on the second GPU, and the pinner on the first. */
static void begin_across_gpus(bool to_device)
{
    use_fake_cuda();
    change_fake_machine(devices, 2);
    stream = begin_trainer(1);
    assert_ok(rig_open(&r, (pin_options){PIN_REGISTER, to_device}));
}

START_TEST(a_stream_of_another_gpu_is_fenced_there)
{
    begin_across_gpus(false);
    pin_buffer *b = rig_land(&r, 0, 1);
    read_slowly(b, stream);
    assert_ok((_i ? pinner_fence_now : pinner_fence_at_release)(r.pinner, b, stream, &err));
    release_and_reuse(b, 1);
    b = rig_land(&r, 0, 3); /* the same fence then serves the pinner's own GPU */
    assert_ok(pinner_fence_now(r.pinner, b, NULL, &err));
    end();
}
END_TEST

START_TEST(the_default_stream_is_that_of_the_gpu_named)
{
    begin_across_gpus(true);
    pin_buffer *b = rig_land(&r, 0, 1);
    assert_ok(pinner_fence_at_release(r.pinner, b, NULL, &err));
    assert_ok(pinner_fence_for(r.pinner, b, (pin_reader){NULL, 1}, &err));
    assert_fails(pinner_fence_for(r.pinner, b, (pin_reader){NULL, 2}, &err), STOKER_ERROR_ARGUMENT,
                 "no cuda:2");
    read_slowly(b, NULL);
    release_and_reuse(b, 1);
    end();
}
END_TEST

START_TEST(a_host_batch_is_fenced_on_every_default_stream)
{
    begin_across_gpus(false);
    pin_buffer *b = rig_land(&r, 0, 1);
    assert_ok(pinner_fence_at_release(r.pinner, b, NULL, &err));
    read_slowly(b, NULL);
    release_and_reuse(b, 1);
    end();
}
END_TEST

START_TEST(a_fence_does_not_start_a_gpu_that_nobody_uses)
{
    use_fake_cuda();
    change_fake_machine(devices, 2);
    assert_ok(rig_open(&r, (pin_options){PIN_REGISTER}));
    pin_buffer *b = rig_land(&r, 0, 1);
    assert_ok(pinner_fence_for(r.pinner, b, (pin_reader){NULL, 1}, &err));
    pinner_release(r.pinner, b);
    await_state(&r, b, PIN_IDLE);
    ck_assert_int_eq(fake->calls("cuDevicePrimaryCtxRetain"), 1);
    rig_close(&r);
}
END_TEST

START_TEST(a_stream_that_may_vanish_is_fenced_without_its_handle)
{
    cuda_stream brief;
    if (_i)
        begin_across_gpus(false);
    else
        begin(every_transfer[0]);
    assert_cuda(cuStreamCreate(&brief, CUDA_STREAM_NON_BLOCKING));
    pin_buffer *b = rig_land(&r, 0, 1);
    assert_ok(pinner_fence_for(r.pinner, b, (pin_reader){brief, PIN_UNNAMED_GPU, true}, &err));
    read_slowly(b, brief);
    assert_cuda(cuStreamDestroy_v2(brief));
    release_and_reuse(b, 1);
    end();
}
END_TEST

START_TEST(a_stream_is_counted_as_used_until_its_fence_is_recorded)
{
    atomic_int uses = 0;
    begin(every_transfer[0]);
    pin_buffer *b = rig_land(&r, 0, 1);
    for (int i = 0; i < 2; i++)
        assert_ok(pinner_fence_for(r.pinner, b, (pin_reader){stream, 0, .uses = &uses}, &err));
    begin_capture(stream);
    pinner_release(r.pinner, b);
    linger();
    ck_assert_int_eq(uses, 1);
    end_capture(stream);
    await_state(&r, b, PIN_IDLE);
    ck_assert_int_eq(uses, 0);
    end();
}
END_TEST

START_TEST(a_fence_holds_even_if_its_watcher_fails)
{
    begin(every_transfer[0]);
    pin_buffer *b = rig_land(&r, 0, 1);
    read_slowly(b, stream);
    assert_ok(pinner_fence_for(r.pinner, b, (pin_reader){stream, 0, .may_vanish = _i}, &err));
    fake->set_fault((fake_fault){_i ? "cuCtxPushCurrent_v2" : "cuEventSynchronize", .error = 999});
    release_and_reuse(b, 1);
    end();
}
END_TEST

START_TEST(a_slow_stream_holds_up_no_other_buffer)
{
    begin(every_transfer[0]);
    pin_buffer *slow = rig_land(&r, 0, 1);
    read_slowly(slow, stream);
    assert_ok(pinner_fence_now(r.pinner, slow, stream, &err));
    pinner_release(r.pinner, slow);
    pin_buffer *quick = rig_land(&r, 1, 2);
    assert_ok(pinner_fence_now(r.pinner, quick, NULL, &err));
    pinner_release(r.pinner, quick);
    await_state(&r, quick, PIN_IDLE);
    fake->let_go();
    end();
}
END_TEST

START_TEST(a_fence_holds_even_if_its_event_fails)
{
    begin(every_transfer[0]);
    pin_buffer *b = rig_land(&r, 0, 1);
    read_slowly(b, stream);
    assert_ok(pinner_fence_at_release(r.pinner, b, stream, &err));
    fake->set_fault((fake_fault){_i ? "cuEventQuery" : "cuEventRecord", .error = 999});
    release_and_reuse(b, 1);
    end();
}
END_TEST

START_TEST(a_copy_whose_event_fails_is_waited_for)
{
    begin(every_transfer[0]);
    change_fake_machine(copies_held, true);
    fake->set_fault((fake_fault){_i ? "cuEventQuery" : "cuEventRecord", .error = 999});
    pin_buffer *b = rig_submit(&r, 0, 1);
    await_fault();
    linger();
    ck_assert_int_ne(pin_buffer_state(b), PIN_FAILED);
    change_fake_machine(copies_held, false);
    await_state(&r, b, PIN_FAILED);
    end();
}
END_TEST

START_TEST(memory_outlives_close_while_the_gpu_reads_it)
{
    begin(every_transfer[_i]);
    pin_buffer *b = rig_land(&r, 0, 1);
    assert_ok(pinner_fence_at_release(r.pinner, b, stream, &err));
    read_slowly(b, stream);
    rig_close_within(&r, 0);
    linger();
    fake->let_go();
    end_trainer(stream);
    ck_assert(is_filled_with(seen, 1));
}
END_TEST

START_TEST(the_caller_s_context_and_capture_mode_are_left_as_found)
{
    cuda_context before, after;
    unsigned mode = 1;
    use_fake_cuda();
    change_fake_machine(devices, 2);
    stream = begin_trainer(1);
    assert_cuda(cuCtxGetCurrent(&before));
    assert_cuda(cuThreadExchangeStreamCaptureMode(&mode));
    assert_ok(rig_open(&r, every_transfer[0]));
    pin_buffer *b = issue_held_copy(1);
    assert_ok(pinner_order_stream(r.pinner, b, NULL, &err));
    assert_ok(pinner_fence_now(r.pinner, b, NULL, &err));
    assert_ok(pinner_fence_now(r.pinner, b, stream, &err));
    change_fake_machine(copies_held, false);
    rig_close(&r);
    assert_cuda(cuCtxGetCurrent(&after));
    assert_cuda(cuThreadExchangeStreamCaptureMode(&mode));
    ck_assert(after == before && mode == 1);
    end_trainer(stream);
}
END_TEST

START_TEST(a_whole_life_inside_a_capture_does_not_break_it)
{
    use_fake_cuda();
    stream = begin_trainer(0);
    begin_capture(stream);
    assert_ok(rig_open(&r, every_transfer[_i]));
    change_fake_machine(copy_time, 20 * MILLISECOND);
    pin_buffer *b = rig_submit(&r, 0, 1);
    await_either(&r, b, PIN_ISSUED, PIN_LANDED);
    assert_ok(pinner_order_stream(r.pinner, b, stream, &err));
    ck_assert(holds(b, 1));
    assert_fails(pinner_fence_now(r.pinner, b, stream, &err), STOKER_ERROR_ARGUMENT, "capture");
    rig_close(&r);
    end_capture(stream);
    end_trainer(stream);
}
END_TEST

/* The legacy stream is out of bounds too while a blocking stream is captured. */
START_TEST(a_fence_at_release_waits_for_a_capture_to_end)
{
    cuda_stream blocking;
    begin(every_transfer[0]);
    assert_cuda(cuStreamCreate(&blocking, 0));
    cuda_stream reader = _i ? NULL : blocking;
    pin_buffer *b = rig_land(&r, 0, 1);
    assert_ok(pinner_fence_at_release(r.pinner, b, reader, &err));
    begin_capture(blocking);
    pinner_release(r.pinner, b);
    linger();
    ck_assert_int_eq(pin_buffer_state(b), PIN_RELEASING);
    end_capture(blocking);
    await_state(&r, b, PIN_IDLE);
    assert_cuda(cuStreamDestroy_v2(blocking));
    end();
}
END_TEST

START_TEST(a_capture_may_begin_just_before_the_thread_records)
{
    begin(every_transfer[0]);
    pin_buffer *b = rig_land(&r, 0, 1);
    assert_ok(pinner_fence_at_release(r.pinner, b, stream, &err));
    stall_driver("cuEventRecord");
    pinner_release(r.pinner, b);
    await_fault();
    begin_capture(stream);
    end_stall();
    linger();
    end_capture(stream);
    await_state(&r, b, PIN_IDLE);
    end();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_batch_lands_only_after_its_copy, 0, DEVICE_TRANSFERS);
    tcase_add_loop_test(tests, the_trainer_s_stream_waits_for_the_copy, 0, DEVICE_TRANSFERS);
    tcase_add_loop_test(tests, a_slot_is_not_reused_during_its_copy, 0, DEVICE_TRANSFERS);
    tcase_add_loop_test(tests, a_release_on_a_stream_waits_for_its_work, 0, ALL_TRANSFERS);
    tcase_add_loop_test(tests, a_fence_at_release_covers_later_work_on_each_stream, 0, 3);
    tcase_add_test(tests, the_per_thread_stream_is_the_caller_s);
    tcase_add_loop_test(tests, a_stream_of_another_gpu_is_fenced_there, 0, 2);
    tcase_add_test(tests, the_default_stream_is_that_of_the_gpu_named);
    tcase_add_test(tests, a_host_batch_is_fenced_on_every_default_stream);
    tcase_add_test(tests, a_fence_does_not_start_a_gpu_that_nobody_uses);
    tcase_add_loop_test(tests, a_stream_that_may_vanish_is_fenced_without_its_handle, 0, 2);
    tcase_add_test(tests, a_stream_is_counted_as_used_until_its_fence_is_recorded);
    tcase_add_loop_test(tests, a_fence_holds_even_if_its_watcher_fails, 0, 2);
    tcase_add_test(tests, a_slow_stream_holds_up_no_other_buffer);
    tcase_add_loop_test(tests, a_fence_holds_even_if_its_event_fails, 0, 2);
    tcase_add_loop_test(tests, a_copy_whose_event_fails_is_waited_for, 0, 2);
    tcase_add_loop_test(tests, memory_outlives_close_while_the_gpu_reads_it, 0, ALL_TRANSFERS);
    tcase_add_test(tests, the_caller_s_context_and_capture_mode_are_left_as_found);
    tcase_add_loop_test(tests, a_whole_life_inside_a_capture_does_not_break_it, 0, ALL_TRANSFERS);
    tcase_add_loop_test(tests, a_fence_at_release_waits_for_a_capture_to_end, 0, 2);
    tcase_add_test(tests, a_capture_may_begin_just_before_the_thread_records);
}
