/* Which mode and device a pinner settles on, and that bytes arrive by each transfer. */
#include <sys/wait.h>
#include <unistd.h>

#include "test/pinmem/rig.h"

static void refuse_registration(void)
{
    fake->set_fault((fake_fault){"cuMemHostRegister_v2", .lasting = true, .error = 801});
}

static bool is_pinned(const void *data)
{
    unsigned type;
    return cuda.cuPointerGetAttribute(&type, CUDA_POINTER_MEMORY_TYPE, (uintptr_t)data) ==
               CUDA_OK &&
           type == CUDA_MEMORY_PINNED;
}

START_TEST(nothing_is_loaded_unless_asked_for)
{
    rig r;
    assert_ok(rig_open(&r, (pin_options){PIN_OFF}));
    ck_assert(!r.pinner && r.report.mode == STOKER_PIN_OFF && r.report.device_index == -1);
    ck_assert_ptr_null(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD));
}
END_TEST

static void check_without_gpu(const char *cause)
{
    rig r;
    assert_ok(rig_open(&r, (pin_options){PIN_AUTO}));
    ck_assert(!r.pinner && r.report.mode == STOKER_PIN_OFF && strstr(r.report.reason, cause));
    for (int i = 0; i < ALL_TRANSFERS; i++)
        assert_fails(rig_open(&r, every_transfer[i]), STOKER_ERROR_DEVICE, cause);
    assert_fails(rig_open(&r, (pin_options){PIN_AUTO, true}), STOKER_ERROR_DEVICE, cause);
}

START_TEST(with_no_gpu_only_auto_opens)
{
    use_fake_cuda();
    change_fake_machine(devices, 0);
    check_without_gpu("no GPU is visible");
}
END_TEST

START_TEST(with_no_driver_only_auto_opens)
{
    check_without_gpu("no CUDA driver");
}
END_TEST

/* Asked in a child, since a library that is loaded here would hide the double from the tests. */
static bool machine_has_driver(void)
{
    int status;
    pid_t child = fork();
    if (child == 0)
        _exit(dlopen("libcuda.so.1", RTLD_NOW) != NULL);
    return waitpid(child, &status, 0) == child && status != 0;
}

START_TEST(bytes_arrive_and_a_warm_round_makes_nothing)
{
    static const char *const costly[] = {
        "cuMemHostRegister_v2", "cuMemHostUnregister", "cuMemHostAlloc",
        "cuMemFreeHost",        "cuMemAlloc_v2",       "cuMemFree_v2",
        "cuEventCreate",        "cuStreamSynchronize", "cuCtxSynchronize"};
    int64_t warm[COUNT_OF(costly)];
    rig r;
    use_fake_cuda();
    cuda_stream stream = begin_trainer(0);
    assert_ok(rig_open(&r, every_transfer[_i]));
    for (int n = 0; n < 4 * RIG_SLOTS; n++) {
        for (size_t i = 0; i < COUNT_OF(costly) && n == RIG_SLOTS; i++)
            warm[i] = fake->calls(costly[i]);
        pin_buffer *b = rig_land(&r, n % RIG_SLOTS, n);
        require(holds(b, n) && is_pinned(pin_buffer_data(b)) != every_transfer[_i].to_device);
        assert_ok(pinner_fence_now(r.pinner, b, stream, &err));
        pinner_release(r.pinner, b);
        await_state(&r, b, PIN_IDLE);
    }
    for (size_t i = 0; i < COUNT_OF(costly); i++)
        ck_assert_int_eq(fake->calls(costly[i]), warm[i]);
    /* One for the round trip, and one for all the slots. */
    ck_assert_int_eq(warm[0], every_transfer[_i].mode == PIN_REGISTER ? 2 : 0);
    rig_close(&r);
    end_trainer(stream);
}
END_TEST

static void check_auto(bool to_device, stoker_pin mode, const char *reason)
{
    rig r;
    assert_ok(rig_open(&r, (pin_options){PIN_AUTO, to_device}));
    ck_assert_int_eq(r.report.mode, mode);
    ck_assert_msg(strstr(r.report.reason, reason), "%s", r.report.reason);
    ck_assert((r.pinner != NULL) == (to_device || mode != STOKER_PIN_OFF));
    ck_assert(!r.pinner || holds(rig_land(&r, 1, 7), 7));
    rig_close(&r);
}

START_TEST(auto_takes_the_best_mode_that_works)
{
    use_fake_cuda();
    check_auto(_i, STOKER_PIN_REGISTER, "directly");
    change_fake_machine(registration_broken, true);
    check_auto(_i, STOKER_PIN_STAGING, "other bytes came back");
    refuse_registration();
    check_auto(_i, STOKER_PIN_STAGING, "cuMemHostRegister_v2 gave CUDA_ERROR_NOT_SUPPORTED");
    change_fake_machine(staging_refused, true);
    check_auto(_i, STOKER_PIN_OFF, "cannot use staging buffers");
}
END_TEST

START_TEST(a_named_mode_fails_with_the_reason)
{
    rig r;
    use_fake_cuda();
    refuse_registration();
    change_fake_machine(staging_refused, true);
    assert_fails(rig_open(&r, (pin_options){PIN_REGISTER}), STOKER_ERROR_DEVICE, "NOT_SUPPORTED");
    assert_fails(rig_open(&r, (pin_options){PIN_STAGING}), STOKER_ERROR_DEVICE, "OUT_OF_MEMORY");
}
END_TEST

static pin_buffer *submit_grown_slot(rig *r)
{
    segment *grown;
    assert_ok(segment_create(&grown, "grown", SLOT_BYTES, &err));
    memset(grown->data, 9, SLOT_BYTES);
    pin_buffer *b = pinner_add(r->pinner, grown, 0, SLOT_BYTES);
    segment_release(grown);
    pinner_submit(r->pinner, b, SLOT_BYTES);
    return b;
}

START_TEST(auto_falls_back_for_one_segment)
{
    rig r;
    use_fake_cuda();
    cuda_stream stream = begin_trainer(0);
    assert_ok(rig_open(&r, (pin_options){PIN_AUTO}));
    ck_assert_ptr_eq(pin_buffer_data(rig_land(&r, 0, 1)), r.memory->data);
    refuse_registration();
    for (int refused = 0; refused < 2; refused++) {
        change_fake_machine(staging_refused, refused);
        pin_buffer *b = submit_grown_slot(&r);
        await_state(&r, b, PIN_LANDED);
        ck_assert(holds(b, 9) && is_pinned(pin_buffer_data(b)) == !refused);
        pinner_remove(r.pinner, b);
    }
    rig_close(&r);
    end_trainer(stream);
}
END_TEST

START_TEST(a_named_mode_fails_the_batch_and_tries_again)
{
    rig r;
    use_fake_cuda();
    assert_ok(rig_open(&r, every_transfer[0]));
    refuse_registration();
    pin_buffer *b = submit_grown_slot(&r);
    await_state(&r, b, PIN_FAILED);
    ck_assert(strstr(pin_buffer_error(b)->message, "to cuda:0: cuMemHostRegister_v2"));
    fake->set_fault((fake_fault){0});
    pinner_release(r.pinner, b);
    pinner_submit(r.pinner, b, SLOT_BYTES);
    await_state(&r, b, PIN_LANDED);
    ck_assert(holds(b, 9));
    pinner_remove(r.pinner, b);
    rig_close(&r);
}
END_TEST

START_TEST(an_empty_batch_lands)
{
    rig r;
    use_fake_cuda();
    assert_ok(rig_open(&r, every_transfer[_i]));
    pin_buffer *b = pinner_add(r.pinner, r.memory, 0, 0);
    pinner_submit(r.pinner, b, 0);
    ck_assert_int_eq(await_either(&r, b, PIN_LANDED, PIN_FAILED), PIN_LANDED);
    pinner_remove(r.pinner, b);
    rig_close(&r);
}
END_TEST

static int device_chosen(pin_options options)
{
    rig r;
    assert_ok(rig_open(&r, options));
    rig_close(&r);
    return r.report.device_index;
}

START_TEST(the_device_is_the_named_one_or_the_local_rank_s)
{
    rig r;
    use_fake_cuda();
    change_fake_machine(devices, 4);
    ck_assert_int_eq(device_chosen((pin_options){PIN_AUTO, true, 3, .local_rank = 1}), 3);
    ck_assert_int_eq(device_chosen((pin_options){PIN_AUTO, true, PIN_LOCAL_DEVICE, 6}), 2);
    ck_assert_int_eq(device_chosen((pin_options){PIN_AUTO, false, PIN_LOCAL_DEVICE, 6}), 2);
    assert_fails(rig_open(&r, (pin_options){PIN_AUTO, true, 4}), STOKER_ERROR_DEVICE,
                 "there is no cuda:4: the driver shows 4 GPUs");

    cuda_stream stream = begin_trainer(1);
    ck_assert_int_eq(device_chosen((pin_options){PIN_AUTO, true, PIN_LOCAL_DEVICE, 6}), 2);
    ck_assert_int_eq(device_chosen((pin_options){PIN_AUTO, false, PIN_LOCAL_DEVICE, 6}), 1);
    end_trainer(stream);
}
END_TEST

static void check_node(int local_rank, int local_ranks, int node, int ranks_on_node)
{
    rig r;
    assert_ok(
        rig_open(&r, (pin_options){PIN_AUTO, true, PIN_LOCAL_DEVICE, local_rank, local_ranks}));
    ck_assert_int_eq(r.report.numa_node, node);
    ck_assert_int_eq(r.report.ranks_on_node, ranks_on_node);
    rig_close(&r);
}

START_TEST(the_report_tells_the_node_and_how_many_ranks_share_it)
{
    use_fake_cuda();
    check_node(0, 1, -1, 1);
    change_fake_machine(devices, 8);
    change_fake_machine(devices_per_node, 4);
    check_node(0, 1, 0, 1);
    check_node(2, 8, 0, 4);
    check_node(5, 6, 1, 2);
}
END_TEST

START_TEST(a_child_forked_after_cuda_started_is_told_why)
{
    int status;
    use_fake_cuda();
    assert_cuda(cuInit(0));
    pid_t child = fork();
    if (child == 0) {
        rig r;
        _exit(rig_open(&r, every_transfer[0]) != STOKER_ERROR_DEVICE ||
              !strstr(err.message, "fork"));
    }
    require(waitpid(child, &status, 0) == child);
    ck_assert_int_eq(status, 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, nothing_is_loaded_unless_asked_for);
    tcase_add_test(tests, with_no_gpu_only_auto_opens);
    if (!machine_has_driver())
        tcase_add_test(tests, with_no_driver_only_auto_opens);
    tcase_add_loop_test(tests, bytes_arrive_and_a_warm_round_makes_nothing, 0, ALL_TRANSFERS);
    tcase_add_loop_test(tests, auto_takes_the_best_mode_that_works, 0, 2);
    tcase_add_test(tests, a_named_mode_fails_with_the_reason);
    tcase_add_test(tests, auto_falls_back_for_one_segment);
    tcase_add_test(tests, a_named_mode_fails_the_batch_and_tries_again);
    tcase_add_loop_test(tests, an_empty_batch_lands, 0, ALL_TRANSFERS);
    tcase_add_test(tests, the_device_is_the_named_one_or_the_local_rank_s);
    tcase_add_test(tests, the_report_tells_the_node_and_how_many_ranks_share_it);
    tcase_add_test(tests, a_child_forked_after_cuda_started_is_told_why);
}
