/* `finish: device` on the CUDA double, where the C twin stands in for the kernel. The GPU kit's
 * finishing.py compares many more configs. */
#include <stdio.h>

#include "test/loader/device_rig.h"
#include "test/support/array_fixtures.h"

enum { IMAGES = 10, SIDE = 6, PIXELS = SIDE * SIDE, CHANNELS = 3, BATCHES = 3 };

typedef float image_values[ROWS][CHANNELS][PIXELS];

static char last_warning[1024];

static uint8_t level_at(int64_t image, int pixel, int channel)
{
    return (uint8_t)(image * 31 + pixel * 7 + channel * 101);
}

static void keep_warning(void *user, const stoker_event *event)
{
    (void)user;
    if (event->type == STOKER_EVENT_WARNING)
        snprintf(last_warning, sizeof last_warning, "%s", event->message);
}

static stoker_status try_open_images(stoker_loader **loader, const char *options)
{
    uint8_t levels[IMAGES][PIXELS][CHANNELS];
    for (int i = 0; i < IMAGES * PIXELS * CHANNELS; i++)
        ((uint8_t *)levels)[i] =
            level_at(i / (PIXELS * CHANNELS), i / CHANNELS % PIXELS, i % CHANNELS);
    write_npy_file("x.npy", "|u1", "(10, 6, 6, 3)", levels, sizeof levels);
    write_text("c.yaml", text("{dataset: {type: arrays, fields: {x: x.npy}}, batch_size: %d, "
                              "transforms: {x: [normalize: {mean: [0.5, 0, 1], std: 0.25}, "
                              "output: {layout: chw}]}, tail: pad, finish: device, timeout: 30s, "
                              "shutdown_grace: 30s, %s}",
                              ROWS, options));
    stoker_config *config;
    assert_ok(stoker_config_load(&config, "c.yaml", &err));
    assert_ok(stoker_config_set_hooks(
        config, &(stoker_hooks){sizeof(stoker_hooks), .log = keep_warning}, &err));
    stoker_status status = stoker_open(loader, config, &err);
    stoker_config_free(config);
    return status;
}

static stoker_loader *open_images(const char *options)
{
    stoker_loader *loader;
    assert_ok(try_open_images(&loader, options));
    return loader;
}

/* Rows past the last image are padding. */
static bool are_finished(image_values seen, int64_t step)
{
    static const double mean[] = {0.5, 0, 1};
    for (int i = 0; i < ROWS * CHANNELS * PIXELS; i++) {
        int row = i / (CHANNELS * PIXELS), channel = i / PIXELS % CHANNELS, pixel = i % PIXELS;
        int64_t image = step * ROWS + row;
        double wanted =
            image < IMAGES ? (level_at(image, pixel, channel) / 255.0 - mean[channel]) * 4 : 0;
        double error = seen[row][channel][pixel] - wanted;
        if (!(error > -1e-5 && error < 1e-5))
            return false;
    }
    return true;
}

static void check_epoch_and_close(stoker_loader *loader)
{
    for (int step = 0; step < BATCHES; step++) {
        image_values seen;
        const stoker_tensor *x;
        stoker_batch *batch = take(loader);
        assert_ok(stoker_batch_expect(batch, "x", STOKER_FLOAT32, 4,
                                      (int64_t[]){ROWS, CHANNELS, SIDE, SIDE}, &x, &err));
        fake->peek(seen, x->data, sizeof seen);
        ck_assert(x->bytes == sizeof seen && are_finished(seen, step));
        stoker_batch_release(batch);
    }
    stoker_close(loader);
}

static const char *const starts[] = {"workers: 0", "workers: 2", "workers: 1, start: spawn"};

START_TEST(levels_cross_the_bus_and_floats_arrive)
{
    use_fake_cuda();
    stoker_loader *loader = open_images(text("device: cuda, %s", starts[_i]));
    ck_assert_int_eq(stoker_get_info(loader)->finished_fields, 1);
    ck_assert_int_eq(stoker_schema(loader, 0)->dtype, STOKER_FLOAT32);
    check_epoch_and_close(loader);
    ck_assert_str_eq(last_warning, "");
    ck_assert_int_gt(fake->calls("cuLaunchKernel"), BATCHES);
}
END_TEST

START_TEST(a_wrong_kernel_leaves_the_work_to_the_workers)
{
    use_fake_cuda();
    change_fake_machine(kernel_broken, true);
    stoker_loader *loader = open_images(text("device: cuda, %s", starts[_i]));
    ck_assert_int_eq(stoker_get_info(loader)->finished_fields, 0);
    ck_assert(strstr(stoker_get_info(loader)->finish_reason, "other values than the CPU"));
    ck_assert(strstr(last_warning, "other values than the CPU"));
    check_epoch_and_close(loader);
    ck_assert_int_eq(fake->calls("cuLaunchKernel"), 1);
}
END_TEST

START_TEST(so_does_a_driver_that_cannot_translate_it)
{
    use_fake_cuda();
    fake->set_fault((fake_fault){"cuModuleLoadData", .error = 221});
    check_epoch_and_close(open_images("device: cuda, workers: 1"));
    ck_assert(strstr(last_warning, "JIT_COMPILER_NOT_FOUND"));
}
END_TEST

START_TEST(without_a_gpu_the_same_config_gives_the_same_values)
{
    use_fake_cuda();
    stoker_loader *loader = open_images("workers: 1");
    ck_assert(strstr(stoker_get_info(loader)->finish_reason, "`device` is cpu"));
    check_epoch_and_close(loader);
    ck_assert_int_eq(fake->calls(NULL), 0);
}
END_TEST

START_TEST(a_named_stream_waits_for_the_kernel_too)
{
    image_values seen[BATCHES];
    use_fake_cuda();
    change_fake_machine(copy_time, 20 * MILLISECOND);
    cuda_stream stream = begin_trainer(0);
    stoker_loader *loader = open_images("device: cuda, workers: 1, prefetch: 1");
    stoker_set_stream(loader, stream);
    for (int step = 0; step < BATCHES; step++) {
        stoker_batch *batch = take(loader);
        fake->read_later(stream, seen[step], x_of(batch), sizeof seen[step]);
        assert_ok(stoker_batch_release_on(batch, stream, &err));
    }
    stoker_close(loader);
    end_trainer(stream);
    for (int step = 0; step < BATCHES; step++)
        ck_assert(are_finished(seen[step], step));
}
END_TEST

START_TEST(a_held_batch_outlasts_a_larger_batch_size)
{
    image_values seen;
    use_fake_cuda();
    stoker_loader *loader = open_images("device: cuda, workers: 2");
    stoker_batch *held = take(loader);
    assert_ok(stoker_set_batch_size(loader, 100, &err));
    stoker_batch_release(take(loader));
    fake->peek(seen, x_of(held), sizeof seen);
    ck_assert(are_finished(seen, 0));
    stoker_batch_release(held);
    stoker_close(loader);
}
END_TEST

/* False once the run needs no more calls than pass. */
static bool survive(fake_fault fault)
{
    stoker_loader *loader;
    fake->set_fault(fault);
    stoker_status status = try_open_images(&loader, "device: cuda, workers: 0");
    for (int step = 0; loader && step < BATCHES; step++) {
        image_values seen;
        stoker_batch *batch;
        if ((status = stoker_next(loader, &batch, &err)) != STOKER_OK)
            break;
        fake->peek(seen, x_of(batch), sizeof seen);
        require(are_finished(seen, step));
        stoker_batch_release(batch);
    }
    stoker_close(loader);
    require(status == STOKER_OK || status == STOKER_ERROR_DEVICE);
    ck_assert_str_eq(fake->leaks(), "");
    return fake->faults_struck() > 0;
}

START_TEST(each_driver_call_in_turn_may_fail)
{
    use_fake_cuda();
    change_fake_machine(copy_time, 100 * MICROSECOND);
    fake_fault fault = {.lasting = _i, .error = 999};
    while (survive(fault))
        fault.skip++;
    ck_assert_int_gt(fault.skip, 50);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, levels_cross_the_bus_and_floats_arrive, 0, COUNT_OF(starts));
    tcase_add_loop_test(tests, a_wrong_kernel_leaves_the_work_to_the_workers, 0, COUNT_OF(starts));
    tcase_add_test(tests, so_does_a_driver_that_cannot_translate_it);
    tcase_add_test(tests, without_a_gpu_the_same_config_gives_the_same_values);
    tcase_add_test(tests, a_named_stream_waits_for_the_kernel_too);
    tcase_add_test(tests, a_held_batch_outlasts_a_larger_batch_size);
    tcase_add_loop_test(tests, each_driver_call_in_turn_may_fail, 0, 2);
}
