/* A process that ends with a loader open. The double crashes on a call after its exit handler. */
#include <sys/wait.h>
#include <unistd.h>

#include "test/loader/device_rig.h"

static stoker_loader *loader;
static stoker_batch *held;
static cuda_stream stream;

static void begin(const char *options)
{
    unsetenv("FAKE_CUDA_FAIL_LEAKS");
    stream = begin_trainer(0);
    loader = open_rows(options);
    stoker_set_stream(loader, stream);
    held = take(loader);
}

static void release_behind_a_kernel(stoker_batch *batch)
{
    static x_values seen;
    cuda_module module;
    cuda_kernel spin;
    void *duration = &(int64_t){50 * MILLISECOND};
    assert_cuda(cuModuleLoadData(&module, ".entry spin("));
    assert_cuda(cuModuleGetFunction(&spin, module, "spin"));
    assert_cuda(cuLaunchKernel(spin, 1, 1, 1, 1, 1, 1, 0, stream, &duration, NULL));
    fake->read_later(stream, seen, x_of(batch), sizeof seen);
    assert_ok(stoker_batch_release_on(batch, stream, &err));
}

static void leave_copies_under_way(void)
{
    change_fake_machine(copy_time, 30 * MILLISECOND);
    begin("device=cuda");
}

static void leave_a_fence(void)
{
    begin("device=cuda");
    release_behind_a_kernel(held);
}

static void close_without_waiting(void)
{
    begin("pin=auto shutdown_grace=1ms");
    release_behind_a_kernel(held);
    stoker_close(loader);
}

/* As the destructor of a static object does, which was made before the driver started. */
static void clean_up(void)
{
    stoker_batch *batch;
    stoker_status status;
    while ((status = stoker_next(loader, &batch, &err)) == STOKER_OK)
        stoker_batch_release(batch);
    bool told = status == STOKER_ERROR_DEVICE && strstr(err.message, "shutting down");
    if (!told || stoker_batch_release_on(held, stream, &err) != STOKER_ERROR_DEVICE)
        _exit(EXIT_FAILURE);
    stoker_batch_release(held);
    stoker_close(loader);
}

static void close_in_an_exit_handler(void)
{
    require(atexit(clean_up) == 0);
    begin("device=cuda shutdown_grace=1000s");
    release_behind_a_kernel(take(loader));
}

START_TEST(the_driver_is_left_alone_once_it_goes)
{
    static void (*const programs[])(void) = {leave_copies_under_way, leave_a_fence,
                                             close_without_waiting, close_in_an_exit_handler};
    int status;
    use_fake_cuda();
    pid_t child = fork();
    if (child == 0) {
        programs[_i]();
        exit(EXIT_SUCCESS);
    }
    require(waitpid(child, &status, 0) == child);
    ck_assert_int_eq(status, 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_driver_is_left_alone_once_it_goes, 0, 4);
}
