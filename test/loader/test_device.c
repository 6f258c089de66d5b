/* Device and pinned batches through the public API, on the CUDA double. */
#include <sys/wait.h>
#include <unistd.h>

#include "test/loader/device_rig.h"

static const char *const setups[] = {"device=cuda",
                                     "device=cuda pin=staging",
                                     "device=cuda:0 pin=off",
                                     "device=cuda workers=0",
                                     "pin=auto",
                                     "pin=staging",
                                     "pin=register workers=0"};
enum { DEVICE_SETUPS = 4, ALL_SETUPS = COUNT_OF(setups) };

static void *fetch(const stoker_batch *batch, const char *name, stoker_device where)
{
    const stoker_tensor *t = stoker_batch_get(batch, name);
    require(t && t->device == where && (uintptr_t)t->data % 256 == 0);
    void *copy = malloc(t->bytes + 1);
    fake->peek(copy, t->data, t->bytes);
    return copy;
}

static void check_nested_fields(const stoker_batch *batch, stoker_device where)
{
    int64_t *ids = fetch(batch, "meta.id", where);
    int64_t *offsets = fetch(batch, "meta.text_offsets", where);
    uint8_t *letters = fetch(batch, "meta.text", where);
    for (int row = 0; row < ROWS; row++) {
        int64_t index = stoker_batch_step(batch) * ROWS + row;
        require(stoker_batch_indices(batch)[row] == index && ids[row] == -index);
        require(offsets[row + 1] - offsets[row] == index * TEXT_PER_INDEX);
        for (int64_t i = offsets[row]; i < offsets[row + 1]; i++)
            require(letters[i] == index);
    }
    free(ids);
    free(offsets);
    free(letters);
}

START_TEST(ragged_and_nested_fields_arrive_whole_as_slots_grow)
{
    stoker_loader *loader;
    stoker_device where = _i < DEVICE_SETUPS ? STOKER_DEVICE_CUDA : STOKER_DEVICE_CPU;
    use_fake_cuda();
    assert_ok(try_open_rows(&loader, true, setups[_i]));
    ck_assert_int_eq(stoker_get_info(loader)->device, where);
    int64_t first_bytes = stoker_get_stats(loader)->slot_bytes;
    for (int step = 0; step < STEPS; step++) {
        stoker_batch *batch = take(loader);
        require(stoker_batch_step(batch) == step && holds_its_step(batch));
        check_nested_fields(batch, where);
        stoker_batch_release(batch);
    }
    ck_assert_int_gt(stoker_get_stats(loader)->slot_bytes, first_bytes);
    stoker_close(loader);
}
END_TEST

START_TEST(without_a_gpu_auto_says_so_and_the_rest_fail)
{
    stoker_loader *loader;
    use_fake_cuda();
    change_fake_machine(devices, 0);
    assert_fails(try_open_rows(&loader, false, "device=cuda"), STOKER_ERROR_DEVICE, "no GPU");
    assert_fails(try_open_rows(&loader, false, "pin=staging"), STOKER_ERROR_DEVICE, "no GPU");
    loader = open_rows("pin=auto");
    const stoker_info *info = stoker_get_info(loader);
    ck_assert(info->pin == STOKER_PIN_OFF && strstr(info->pin_reason, "no GPU"));
    assert_ok(stoker_batch_release_on(take(loader), NULL, &err));
    stoker_close(loader);
}
END_TEST

START_TEST(with_no_stream_the_caller_waits_for_the_copy)
{
    stoker_batch *batch;
    use_fake_cuda();
    change_fake_machine(copy_time, 20 * MILLISECOND);
    stoker_loader *loader = open_rows(setups[_i]);
    for (int step = 0; step < 3; step++) {
        ck_assert(holds_its_step(batch = take(loader)));
        stoker_batch_release(batch);
    }
    stoker_close(loader);
}
END_TEST

START_TEST(a_named_stream_waits_in_the_caller_s_place)
{
    x_values seen;
    use_fake_cuda();
    cuda_stream stream = begin_trainer(0);
    stoker_loader *loader = open_rows(setups[_i]);
    stoker_set_stream(loader, stream);
    change_fake_machine(copies_held, true);
    assert_ok(stoker_seek(loader, 0, STEPS - 1, &err)); /* past what may have landed */
    stoker_batch *batch = take(loader);
    fake->read_later(stream, seen, x_of(batch), sizeof seen);
    poll_for(NULL, 0, 30 * MILLISECOND);
    change_fake_machine(copies_held, false);
    assert_cuda(cuStreamSynchronize(stream));
    ck_assert(are_step_s_values(seen, STEPS - 1));
    stoker_batch_release(batch);
    stoker_close(loader);
    end_trainer(stream);
}
END_TEST

START_TEST(a_batch_released_on_a_stream_lasts_for_its_work)
{
    x_values seen;
    use_fake_cuda();
    cuda_stream stream = begin_trainer(0);
    stoker_loader *loader = open_rows(text("%s workers=2", setups[_i]));
    stoker_batch *batch = take(loader);
    fake->hold(stream);
    fake->read_later(stream, seen, x_of(batch), sizeof seen);
    assert_ok(stoker_batch_release_on(batch, stream, &err));
    churn(loader);
    fake->let_go();
    assert_cuda(cuStreamSynchronize(stream));
    ck_assert(are_step_s_values(seen, 0));
    stoker_close(loader);
    end_trainer(stream);
}
END_TEST

START_TEST(a_trainer_may_run_far_ahead_of_its_gpu)
{
    static x_values seen[STEPS];
    cuda_module module;
    cuda_kernel spin;
    use_fake_cuda();
    cuda_stream stream = begin_trainer(0);
    assert_cuda(cuModuleLoadData(&module, ".entry spin("));
    assert_cuda(cuModuleGetFunction(&spin, module, "spin"));
    stoker_loader *loader = open_rows(setups[_i]);
    stoker_set_stream(loader, stream);
    for (int step = 0; step < STEPS; step++) {
        stoker_batch *batch = take(loader);
        void *duration = &(int64_t){5 * MILLISECOND};
        assert_cuda(cuLaunchKernel(spin, 1, 1, 1, 1, 1, 1, 0, stream, &duration, NULL));
        fake->read_later(stream, seen[step], x_of(batch), sizeof seen[step]);
        assert_ok(stoker_batch_release_on(batch, stream, &err));
    }
    ck_assert_int_le(stoker_get_stats(loader)->slots, 4);
    stoker_close(loader);
    end_trainer(stream);
    for (int step = 0; step < STEPS; step++)
        ck_assert(are_step_s_values(seen[step], step));
}
END_TEST

START_TEST(held_batches_outlive_the_loader)
{
    stoker_batch *held[STEPS];
    use_fake_cuda();
    stoker_loader *loader = open_rows(text("%s shutdown_grace=30s", setups[_i]));
    for (int step = 0; step < STEPS; step++)
        held[step] = take(loader);
    stoker_close(loader);
    for (int step = 0; step < STEPS; step++) {
        ck_assert(holds_its_step(held[step]));
        assert_ok(stoker_batch_release_on(held[step], NULL, &err));
    }
    ck_assert_str_eq(fake->leaks(), "");
}
END_TEST

START_TEST(a_graph_capture_is_not_disturbed)
{
    stoker_loader *loader;
    use_fake_cuda();
    cuda_stream stream = begin_trainer(0);
    begin_capture(stream);
    assert_ok(try_open_rows(&loader, true, setups[_i]));
    stoker_set_stream(loader, stream);
    for (int step = 0; step < STEPS; step++) {
        stoker_batch *batch = take(loader);
        ck_assert(holds_its_step(batch));
        assert_fails(stoker_batch_release_on(batch, stream, &err), STOKER_ERROR_ARGUMENT, "graph");
        stoker_batch_release(batch);
    }
    stoker_close(loader);
    end_capture(stream);
    end_trainer(stream);
}
END_TEST

START_TEST(a_forked_child_s_release_does_nothing)
{
    int status;
    use_fake_cuda();
    stoker_loader *loader = open_rows("device=cuda");
    stoker_batch *batch = take(loader);
    pid_t child = fork();
    if (child == 0)
        _exit(stoker_batch_release_on(batch, NULL, &err) != STOKER_OK);
    require(waitpid(child, &status, 0) == child);
    churn(loader);
    ck_assert(status == 0 && holds_its_step(batch));
    stoker_batch_release(batch);
    stoker_close(loader);
}
END_TEST

START_TEST(each_loader_keeps_to_its_device)
{
    use_fake_cuda();
    change_fake_machine(devices, 2);
    stoker_loader *loaders[] = {open_rows("device=cuda:0"), open_rows("device=cuda:1")};
    for (int i = 0; i < 2; i++) {
        stoker_batch *batch = take(loaders[i]);
        ck_assert(stoker_batch_get(batch, "x")->device_index == i && holds_its_step(batch));
        stoker_batch_release(batch);
        stoker_close(loaders[i]);
    }
}
END_TEST

START_TEST(auto_prefetch_is_deep_enough_to_keep_a_link_busy)
{
    /* A row has 1208 bytes, so these are batches of 38 MB. */
    static const struct {
        const char *options;
        int prefetch;
    } cases[] = {{"batch_size=32000 device=cuda", 8},
                 {"batch_size=32000", 3},
                 {"batch_size=32000 device=cuda memory_limit=200MiB", 4}};
    use_fake_cuda();
    stoker_loader *loader = open_rows(text("prefetch=auto %s", cases[_i].options));
    ck_assert_int_eq(stoker_get_info(loader)->prefetch, cases[_i].prefetch);
    stoker_close(loader);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, ragged_and_nested_fields_arrive_whole_as_slots_grow, 0, ALL_SETUPS);
    tcase_add_test(tests, without_a_gpu_auto_says_so_and_the_rest_fail);
    tcase_add_loop_test(tests, with_no_stream_the_caller_waits_for_the_copy, 0, DEVICE_SETUPS);
    tcase_add_loop_test(tests, a_named_stream_waits_in_the_caller_s_place, 0, 3);
    tcase_add_loop_test(tests, a_batch_released_on_a_stream_lasts_for_its_work, 0, ALL_SETUPS - 1);
    tcase_add_loop_test(tests, a_trainer_may_run_far_ahead_of_its_gpu, 0, ALL_SETUPS);
    tcase_add_loop_test(tests, held_batches_outlive_the_loader, 0, ALL_SETUPS);
    tcase_add_loop_test(tests, a_graph_capture_is_not_disturbed, 0, ALL_SETUPS);
    tcase_add_test(tests, a_forked_child_s_release_does_nothing);
    tcase_add_test(tests, each_loader_keeps_to_its_device);
    tcase_add_loop_test(tests, auto_prefetch_is_deep_enough_to_keep_a_link_busy, 0, 3);
}
