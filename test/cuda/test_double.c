/* The double must be as strict as other tests assume. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ipc/segment.h"
#include "test/support/fake_cuda.h"
#include "test/support/support.h"

#define assert_refused(call, error)                                                                \
    do {                                                                                           \
        fake->expect_misuse();                                                                     \
        ck_assert_uint_eq(cuda.call, error);                                                       \
    } while (0)

static int wait_status_of(void (*child)(void))
{
    int status;
    pid_t pid = fork();
    if (pid == 0) {
        require(freopen("stderr.txt", "w", stderr));
        child();
        exit(0);
    }
    require(waitpid(pid, &status, 0) == pid);
    return status;
}

START_TEST(calls_need_initialisation_and_a_context)
{
    cuda_address address;
    use_fake_cuda();
    assert_refused(cuMemAlloc_v2(&address, 1), 3);
    assert_cuda(cuInit(0));
    assert_refused(cuMemAlloc_v2(&address, 1), 201);
}
END_TEST

static void initialise_again(void)
{
    _exit((int)cuda.cuInit(0));
}

START_TEST(a_forked_child_has_no_driver)
{
    use_fake_cuda();
    assert_cuda(cuInit(0));
    ck_assert_int_eq(WEXITSTATUS(wait_status_of(initialise_again)), 3);
}
END_TEST

START_TEST(ranges_may_not_overlap_or_be_partly_registered)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    segment *s;
    cuda_address address;
    use_fake_cuda();
    cuda_stream stream = begin_trainer(0);
    assert_ok(segment_create(&s, "test", 3 * page, &err));
    assert_cuda(cuMemAlloc_v2(&address, 3 * page));
    assert_cuda(cuMemHostRegister_v2(s->data, 2 * page, 0));
    assert_refused(cuMemHostRegister_v2(s->data + page, 2 * page, 0), 712);
    assert_refused(cuMemcpyHtoDAsync_v2(address, s->data + page, page + 1, stream), 1);
    assert_refused(cuMemcpyHtoDAsync_v2(address + 3 * page - 1, s->data, 2, stream), 1);
    assert_refused(cuMemHostUnregister(s->data + page), 713);
    assert_cuda(cuMemHostUnregister(s->data));
    assert_cuda(cuMemFree_v2(address));
    segment_release(s);
    end_trainer(stream);
}
END_TEST

START_TEST(early_reuse_corrupts_and_early_freeing_is_caught)
{
    char source[] = "first", arrived[sizeof source];
    cuda_address address;
    use_fake_cuda();
    cuda_stream stream = begin_trainer(0);
    assert_cuda(cuMemAlloc_v2(&address, sizeof source));
    fake->hold(stream);
    assert_cuda(cuMemcpyHtoDAsync_v2(address, source, sizeof source, stream));
    memcpy(source, "later", sizeof source);
    assert_refused(cuMemFree_v2(address), 700);
    fake->let_go();
    assert_cuda(cuStreamSynchronize(stream));
    fake->peek(arrived, (void *)address, sizeof arrived);
    ck_assert_str_eq(arrived, "later");
    assert_cuda(cuMemFree_v2(address));
    end_trainer(stream);
}
END_TEST

START_TEST(an_unsafe_call_breaks_a_capture)
{
    cuda_address address;
    cuda_graph graph;
    use_fake_cuda();
    cuda_stream stream = begin_trainer(0);
    begin_capture(stream);
    assert_refused(cuMemAlloc_v2(&address, 1), 900);
    ck_assert_uint_eq(cuda.cuStreamEndCapture(stream, &graph), 901);
    end_trainer(stream);
}
END_TEST

static void touch_device_memory(void)
{
    cuda_address address;
    signal(SIGSEGV, SIG_DFL);
    use_fake_cuda();
    begin_trainer(0);
    assert_cuda(cuMemAlloc_v2(&address, 1));
    _exit(*(volatile char *)address);
}

static void leak(void)
{
    use_fake_cuda();
    begin_trainer(0);
}

static void misuse_quietly(void)
{
    use_fake_cuda();
    cuda.cuCtxSynchronize();
}

static void use_destroyed_stream(void)
{
    use_fake_cuda();
    cuda_stream stream = begin_trainer(0);
    assert_cuda(cuStreamDestroy_v2(stream));
    _exit((int)cuda.cuStreamSynchronize(stream));
}

static void call_driver(void)
{
    _exit((int)cuda.cuCtxSynchronize());
}

static void call_during_exit(void)
{
    use_fake_cuda();
    require(atexit(call_driver) == 0);
    begin_trainer(0);
}

START_TEST(faults_end_the_process_badly)
{
    ck_assert_int_eq(WTERMSIG(wait_status_of(touch_device_memory)), SIGSEGV);
    ck_assert_int_eq(WTERMSIG(wait_status_of(use_destroyed_stream)), SIGABRT);
    ck_assert_int_eq(WTERMSIG(wait_status_of(call_during_exit)), SIGABRT);
    ck_assert_int_eq(WEXITSTATUS(wait_status_of(leak)), EXIT_FAILURE);
    ck_assert_int_eq(WEXITSTATUS(wait_status_of(misuse_quietly)), EXIT_FAILURE);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, calls_need_initialisation_and_a_context);
    tcase_add_test(tests, a_forked_child_has_no_driver);
    tcase_add_test(tests, ranges_may_not_overlap_or_be_partly_registered);
    tcase_add_test(tests, early_reuse_corrupts_and_early_freeing_is_caught);
    tcase_add_test(tests, an_unsafe_call_breaks_a_capture);
    tcase_add_test(tests, faults_end_the_process_badly);
}
