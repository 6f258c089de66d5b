/* Workers that die, hang or will not leave: real processes and real signals. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/sizes.h"
#include "base/system/clock.h"
#include "test/support/toy.h"

static struct {
    atomic_int strikes, inits, exits, stuck, release;
    stoker_worker_info infos[3];
} * shared;

enum { VICTIM = 21, EXITS = -1, HANGS = -2 };
static int fate, strikes_left;

static void prepare(int how, int times)
{
    shared = shared_memory(sizeof *shared);
    fate = how;
    strikes_left = times;
}

static stoker_status strike(int64_t number, stoker_error *error)
{
    (void)error;
    if (number != VICTIM || shared->strikes++ >= strikes_left)
        return STOKER_OK;
    if (fate == EXITS)
        exit(3);
    while (fate == HANGS && !shared->release)
        sleep_ms(1);
    if (fate > 0)
        raise(fate);
    return STOKER_OK;
}

static stoker_status note_init(void *user, const stoker_worker_info *info, stoker_error *error)
{
    (void)user, (void)error;
    shared->infos[info->id] = *info;
    shared->inits++;
    return STOKER_OK;
}

static void note_exit(void *user, const stoker_worker_info *info)
{
    (void)user;
    if (info->done_fd < 0 || poll_for(&(struct pollfd){info->done_fd, POLLIN, 0}, 1, 0) == 1)
        shared->exits++;
}

START_TEST(workers_have_names_info_and_hooks)
{
    prepare(0, 0);
    toy t = {10, .hooks = {.worker_init = note_init, .worker_exit = note_exit}};
    stoker_loader *loader = open_toy(&t, "workers=3 shutdown_grace=1h");
    await(shared->inits == 3);
    for (int id = 0; id < 3; id++) {
        ck_assert_str_eq(process_name(stoker_worker_pid(loader, id)), text("stoker-w%d", id));
        ck_assert(shared->infos[id].id == id && shared->infos[id].count == 3);
        ck_assert_uint_ne(shared->infos[id].seed, shared->infos[(id + 1) % 3].seed);
    }
    ck_assert_str_eq(process_name(process_parent(stoker_worker_pid(loader, 0))), "stoker-server");
    ck_assert_int_eq(count_resources().threads, 1);
    stoker_close(loader);
    ck_assert_int_eq(shared->exits, 3);

    loader = open_toy(&t, "workers=0");
    assert_ok(skip_batch(loader));
    ck_assert(count_resources().children == 0 && count_resources().threads == 0);
    stoker_close(loader);
    ck_assert(shared->inits == 4 && shared->exits == 4);
}
END_TEST

static stoker_status refuse_init(void *user, const stoker_worker_info *info, stoker_error *error)
{
    (void)user, (void)info;
    return stoker_fail(error, STOKER_ERROR_IO, "no database");
}

START_TEST(a_failed_init_hook_is_final)
{
    toy t = {10, .hooks.worker_init = refuse_init};
    stoker_loader *loader = open_toy(&t, text("workers=%d", _i));
    assert_fails(skip_batch(loader), STOKER_ERROR_WORKER, "worker_init: no database");
    assert_fails(skip_batch(loader), STOKER_ERROR_WORKER, "worker_init: no database");
    ck_assert(err.sample == -1 && !strstr(err.message, "sample"));
    ck_assert_int_eq(stoker_get_stats(loader)->restarts, 0);
    stoker_close(loader);
}
END_TEST

static const struct {
    int fate;
    const char *words;
} fates[] = {{SIGKILL, "was killed by SIGKILL"}, {SIGSEGV, "was killed by SIGSEGV"},
             {SIGBUS, "was killed by SIGBUS"},   {EXITS, "exited with status 3"},
             {HANGS, "overran sample_timeout"},  {SIGSTOP, "overran sample_timeout"}};

static const toy kinds[] = {
    {40}, {40, .text_scale = 9000}, {40, .lanes = 2, .tells = true}, {40, .lanes = 3}};

START_TEST(a_dead_workers_batches_come_all_the_same)
{
    toy t = kinds[_i % COUNT_OF(kinds)];
    uint64_t expected = digest_run(&t, "batch_size=4 workers=0", 25);
    int which = _i / (int)COUNT_OF(kinds);
    prepare(fates[which].fate, 1);
    t.trap = strike;
    /* With more prefetch, the first to meet the victim might be filling a far later epoch. */
    stoker_loader *loader = open_toy(&t, "batch_size=4 workers=2 prefetch=4 sample_timeout=500ms");
    ck_assert_uint_eq(digest_next(loader, 25), expected);
    ck_assert_int_ge(stoker_get_stats(loader)->restarts, 1);
    ck_assert_msg(strstr(toy_log, fates[which].words) && strstr(toy_log, "on sample 21"), "%s",
                  toy_log);
    stoker_close(loader);
}
END_TEST

START_TEST(a_sample_that_keeps_killing_is_named_and_follows_on_error)
{
    prepare(_i == 2 ? HANGS : SIGSEGV, 1000);
    toy t = {40, .trap = strike, .fills_many = _i == 1};
    const char *options = _i == 2 ? "batch_size=4 workers=2 prefetch=2 sample_timeout=300ms"
                                  : "batch_size=4 workers=2 prefetch=2";
    stoker_loader *loader = open_toy(&t, options);
    digest_next(loader, 5);
    assert_fails(skip_batch(loader), STOKER_ERROR_DATA,
                 "toy/21.bin: 3 workers in a row died on it");
    ck_assert(err.sample == VICTIM && strstr(err.message, _i == 2 ? "sample_timeout" : "SIGSEGV"));
    assert_ok(skip_batch(loader));
    stoker_close(loader);

    loader = open_toy(&t, text("%s on_error=replace", options));
    digest_next(loader, 5);
    stoker_batch *batch = next_batch(loader);
    check_toy_batch(batch, &t);
    ck_assert_mem_eq(stoker_batch_valid(batch), "\1\0\1\1", 4);
    stoker_batch_release(batch);
    stoker_close(loader);
}
END_TEST

START_TEST(the_fewest_restarts_are_enough_to_name_a_killer)
{
    prepare(SIGBUS, 1000);
    toy t = {40, .trap = strike, .fills_many = _i % 2};
    int restarts = 1 + _i / 2;
    stoker_loader *loader = open_toy(&t, text("batch_size=4 workers=1 max_restarts=%d", restarts));
    digest_next(loader, 5);
    assert_fails(skip_batch(loader), STOKER_ERROR_DATA,
                 text("toy/21.bin: %d workers in a row died on it", restarts + 1));
    stoker_close(loader);
}
END_TEST

START_TEST(a_stream_says_when_it_cannot_go_on)
{
    prepare(SIGSEGV, _i ? 1 : 1000);
    toy t = {40, .lanes = 1, .single_pass = _i, .trap = strike};
    stoker_loader *loader = open_toy(&t, "batch_size=4 workers=1");
    digest_next(loader, 5);
    if (_i)
        assert_fails(skip_batch(loader), STOKER_ERROR_WORKER, "cannot recover its place");
    else
        assert_fails(skip_batch(loader), STOKER_ERROR_DATA, "cannot get past sample 21");
    ck_assert_int_eq(skip_batch(loader), _i ? STOKER_ERROR_WORKER : STOKER_END);
    stoker_close(loader);
}
END_TEST

static stoker_status die_in_init(void *user, const stoker_worker_info *info, stoker_error *error)
{
    note_init(user, info, error);
    abort();
}

START_TEST(past_max_restarts_the_error_says_who_died_of_what)
{
    prepare(SIGBUS, 1);
    toy t = {40, .hooks.worker_init = die_in_init};
    stoker_loader *loader = open_toy(&t, "workers=1 max_restarts=2");
    assert_fails(skip_batch(loader), STOKER_ERROR_WORKER, "was killed by SIGABRT; that is death 3");
    ck_assert(err.worker == 0 && shared->inits == 3);
    stoker_close(loader);

    t = (toy){40, .trap = strike};
    loader = open_toy(&t, "workers=1 max_restarts=0");
    digest_next(loader, VICTIM);
    assert_fails(skip_batch(loader), STOKER_ERROR_WORKER, "SIGBUS on sample 21");
    ck_assert(strstr(err.message, "toy/21.bin"));
    stoker_close(loader);
}
END_TEST

START_TEST(all_workers_may_die_at_once)
{
    toy t = {40};
    stoker_loader *loader = open_toy(&t, "workers=8 batch_size=8");
    for (int id = 0; id < 8; id++) {
        await(stoker_worker_pid(loader, id));
        kill(stoker_worker_pid(loader, id), SIGKILL);
    }
    ck_assert_uint_eq(digest_next(loader, 600), digest_run(&t, "workers=0 batch_size=8", 600));
    await(stoker_get_stats(loader)->restarts == 8);
    stoker_close(loader);
}
END_TEST

START_TEST(an_idle_worker_may_die_often_while_batches_keep_coming)
{
    toy t = {40, .lanes = 1};
    stoker_loader *loader = open_toy(&t, "workers=2");
    for (int deaths = 1; deaths <= 10; deaths++) {
        digest_next(loader, 1);
        await(stoker_worker_pid(loader, 1));
        kill(stoker_worker_pid(loader, 1), SIGKILL);
        await(stoker_get_stats(loader)->restarts == deaths);
    }
    digest_next(loader, 100);
    stoker_close(loader);
}
END_TEST

/* A busy machine may use up a timeout on any batch. */
static int64_t next_index_however_late(stoker_loader *loader)
{
    stoker_batch *batch;
    stoker_status status;
    while ((status = stoker_next(loader, &batch, &err)) == STOKER_ERROR_TIMEOUT)
        continue;
    assert_ok(status);
    int64_t index = stoker_batch_indices(batch)[0];
    stoker_batch_release(batch);
    return index;
}

/* These batches are so cheap that they travel many to a message, yet none is held back. */
START_TEST(a_timeout_says_who_is_on_what_and_loses_nothing)
{
    prepare(HANGS, 1);
    toy t = {4000, .trap = strike};
    stoker_loader *loader = open_toy(&t, "workers=2 timeout=1s subset=[0]");
    int64_t indices[2000] = {[1500] = VICTIM};
    assert_ok(stoker_set_indices(loader, indices, COUNT_OF(indices), &err));
    for (int i = 0; i < 1500; i++)
        require(next_index_however_late(loader) == 0);
    await(shared->strikes > 0);
    assert_fails(skip_batch(loader), STOKER_ERROR_TIMEOUT, "has been on sample 21 for ");
    ck_assert(err.sample == VICTIM && strstr(err.message, "toy/21.bin"));
    ck_assert(strstr(err.message, text("worker %d (pid %d)", err.worker,
                                       stoker_worker_pid(loader, err.worker))));
    shared->release = true;
    ck_assert_int_eq(next_index_however_late(loader), VICTIM);
    stoker_close(loader);
}
END_TEST

static stoker_loader *interrupted;

static void interrupt_on_signal(int number)
{
    (void)number;
    stoker_interrupt(interrupted); // NOLINT(bugprone-signal-handler): its contract allows this
}

static void *interrupt_soon(void *unused)
{
    sleep_ms(30);
    stoker_interrupt(interrupted);
    return unused;
}

START_TEST(a_thread_or_a_signal_handler_interrupts_next)
{
    prepare(HANGS, 1);
    toy t = {40, .trap = strike};
    interrupted = open_toy(&t, "workers=1 subset.start=21 status_interval=1h");
    pthread_t thread;
    pthread_create(&thread, NULL, interrupt_soon, NULL);
    ck_assert_int_eq(skip_batch(interrupted), STOKER_INTERRUPTED);
    pthread_join(thread, NULL);
    signal(SIGALRM, interrupt_on_signal);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 30000}, NULL);
    ck_assert_int_eq(skip_batch(interrupted), STOKER_INTERRUPTED);
    shared->release = true;
    stoker_batch *batch = next_batch(interrupted);
    ck_assert_int_eq(stoker_batch_indices(batch)[0], VICTIM);
    stoker_batch_release(batch);
    stoker_close(interrupted);
}
END_TEST

static stoker_status interrupt_once(int64_t number, stoker_error *error)
{
    (void)error;
    if (number == VICTIM && shared->strikes++ == 0)
        stoker_interrupt(interrupted);
    return STOKER_OK;
}

START_TEST(with_no_workers_an_interrupt_comes_between_samples)
{
    prepare(0, 0);
    toy t = kinds[_i];
    uint64_t expected = digest_run(&t, "workers=0 batch_size=40 lanes=1", 3);
    t.trap = interrupt_once;
    interrupted = open_toy(&t, "workers=0 batch_size=40 lanes=1");
    ck_assert_int_eq(skip_batch(interrupted), STOKER_INTERRUPTED);
    ck_assert_uint_eq(digest_next(interrupted, 3), expected);
    stoker_close(interrupted);
}
END_TEST

START_TEST(the_descriptor_tells_when_to_try)
{
    prepare(HANGS, _i > 0);
    toy t = {2000, .trap = strike};
    stoker_loader *loader = open_toy(&t, text("workers=%d subset.start=21 status_interval=1h", _i));
    struct pollfd watch = {stoker_fd(loader), POLLIN, 0};
    stoker_batch *batch;
    if (_i > 0) {
        ck_assert_int_eq(stoker_try_next(loader, &batch, &err), STOKER_AGAIN);
        ck_assert_int_eq(poll_for(&watch, 1, 30 * MILLISECOND), 0);
    }
    shared->release = true;
    int batches = 0;
    for (stoker_status status = STOKER_OK; status != STOKER_END; stoker_batch_release(batch)) {
        require(poll_for(&watch, 1, 30 * SECOND) == 1);
        require((status = stoker_try_next(loader, &batch, &err)) >= 0);
        batches += status == STOKER_OK;
    }
    ck_assert_int_eq(batches, 2000 - VICTIM);
    stoker_close(loader);
}
END_TEST

static stoker_status misbehave(void *user, const stoker_worker_info *info, stoker_error *error)
{
    (void)user, (void)error;
    if (info->id % 3 > 0)
        signal(SIGTERM, SIG_IGN);
    shared->stuck++;
    while (info->id % 3 == 2)
        raise(SIGSTOP);
    hang();
}

START_TEST(close_ends_any_number_of_stuck_workers_by_one_deadline)
{
    enum { WORKERS = 24 };
    prepare(0, 0);
    toy t = {40, .hooks.worker_init = misbehave};
    stoker_loader *loader = open_toy(&t, text("workers=%d shutdown_grace=500ms", WORKERS));
    await(shared->stuck == WORKERS);
    int pids[WORKERS];
    for (int id = 0; id < WORKERS; id++)
        pids[id] = stoker_worker_pid(loader, id);
    int64_t start = clock_now();
    stoker_close(loader);
    ck_assert_int_ge(clock_now() - start, 500 * MILLISECOND);
    ck_assert_int_lt(clock_now() - start, 500 * MILLISECOND * WORKERS / 2);
    for (int id = 0; id < WORKERS; id++)
        await(!process_state(pids[id]) || process_state(pids[id]) == 'Z');
}
END_TEST

static atomic_bool children_linger;

/* The linker sends calls of waitpid here. */
pid_t real_waitpid(pid_t pid, int *status, int flags) __asm__("__real_waitpid");
pid_t slow_waitpid(pid_t pid, int *status, int flags) __asm__("__wrap_waitpid");

pid_t slow_waitpid(pid_t pid, int *status, int flags)
{
    return children_linger ? 0 : real_waitpid(pid, status, flags);
}

START_TEST(a_server_that_ends_after_the_close_is_still_reaped)
{
    resources before = count_resources();
    stoker_loader *loader = open_toy(&(toy){40}, "workers=1 shutdown_grace=10ms");
    children_linger = true;
    stoker_close(loader);
    ck_assert(count_resources().children);
    children_linger = false;
    assert_resources(before);
}
END_TEST

static stoker_status dawdle(int64_t number, stoker_error *error)
{
    (void)number, (void)error;
    shared->strikes++;
    sleep_ms(20);
    return STOKER_OK;
}

START_TEST(healthy_workers_leave_at_the_next_sample)
{
    prepare(0, 0);
    toy t = {100000, .text_scale = 1, .trap = dawdle,
             .hooks = {.worker_init = note_init, .worker_exit = note_exit}};
    stoker_loader *loader = open_toy(&t, "workers=2 batch_size=50000 shutdown_grace=1h");
    await(shared->inits == 2 && shared->strikes > 4);
    stoker_close(loader);
    ck_assert_int_eq(shared->exits, 2);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, workers_have_names_info_and_hooks);
    tcase_add_loop_test(tests, a_failed_init_hook_is_final, 0, 3);
    tcase_add_loop_test(tests, a_dead_workers_batches_come_all_the_same, 0,
                        COUNT_OF(fates) * COUNT_OF(kinds));
    tcase_add_loop_test(tests, a_sample_that_keeps_killing_is_named_and_follows_on_error, 0, 3);
    tcase_add_loop_test(tests, the_fewest_restarts_are_enough_to_name_a_killer, 0, 4);
    tcase_add_loop_test(tests, a_stream_says_when_it_cannot_go_on, 0, 2);
    tcase_add_test(tests, past_max_restarts_the_error_says_who_died_of_what);
    tcase_add_test(tests, all_workers_may_die_at_once);
    tcase_add_test(tests, an_idle_worker_may_die_often_while_batches_keep_coming);
    tcase_add_test(tests, a_timeout_says_who_is_on_what_and_loses_nothing);
    tcase_add_test(tests, a_thread_or_a_signal_handler_interrupts_next);
    tcase_add_loop_test(tests, with_no_workers_an_interrupt_comes_between_samples, 0,
                        COUNT_OF(kinds));
    tcase_add_loop_test(tests, the_descriptor_tells_when_to_try, 0, 3);
    tcase_add_test(tests, close_ends_any_number_of_stuck_workers_by_one_deadline);
    tcase_add_test(tests, a_server_that_ends_after_the_close_is_still_reaped);
    tcase_add_test(tests, healthy_workers_leave_at_the_next_sample);
}
