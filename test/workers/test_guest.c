/* The library inside hosts of every temper. */
#include <dirent.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/sizes.h"
#include "base/system/clock.h"
#include "test/support/toy.h"
#include "workers/server_launcher.h"

#define OPTIONS "batch_size=4 shuffle=true "

static toy data = {40, .text_scale = 20000};

/* Reads three epochs and loses a worker on the way. */
static void exercise(stoker_loader *loader)
{
    await(stoker_worker_pid(loader, 0));
    kill(stoker_worker_pid(loader, 0), SIGKILL);
    await(stoker_get_stats(loader)->restarts == 1);
    require(digest_next(loader, 30) == digest_run(&data, OPTIONS "workers=0", 30));
    stoker_close(loader);
}

static void ignore_children(void)
{
    signal(SIGCHLD, SIG_IGN);
}

static void reap_everything(int number)
{
    (void)number;
    int saved = errno;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    errno = saved;
}

static void reap_children(void)
{
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = reap_everything, .sa_flags = SA_RESTART},
              NULL);
}

static void block_all_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
}

static void close_standard_files(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        close(fd);
}

static void become_an_ordinary_user(void)
{
    require(geteuid() != 0 || setresuid(65534, 65534, 65534) == 0);
}

/* Only an ordinary user's descriptors in flight count against the limit too. */
static void allow_few_descriptors(void)
{
    require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}) == 0);
    become_an_ordinary_user();
}

static bool shrink_dev_shm(void)
{
    return unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
           mount("tiny", "/dev/shm", "tmpfs", 0, "size=4k") == 0;
}

static void have_a_tiny_dev_shm(void)
{
    require(shrink_dev_shm());
}

static void lack_newer_system_calls(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, SYS_pidfd_send_signal, 0,
                 1), /* and all since Linux 5.1 */
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    require(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                  &(struct sock_fprog){COUNT_OF(rules), rules}) == 0);
    require(syscall(SYS_pidfd_open, getpid(), 0) < 0 && errno == ENOSYS);
}

/* The last needs the right to mount. */
static void (*const tempers[])(void) = {
    ignore_children,         reap_children,         block_all_signals,       close_standard_files,
    become_an_ordinary_user, allow_few_descriptors, lack_newer_system_calls, have_a_tiny_dev_shm};

static int wait_for(pid_t child)
{
    int status;
    require(waitpid(child, &status, 0) == child);
    return status;
}

START_TEST(it_works_whatever_the_host_has_done)
{
    pid_t host = fork();
    if (host == 0) {
        tempers[_i]();
        stoker_loader *loader = open_toy(&data, OPTIONS "workers=8 shutdown_grace=1h");
        require(tempers[_i] != close_standard_files || fcntl(STDOUT_FILENO, F_GETFD) < 0);
        exercise(loader);
        _exit(waitpid(-1, NULL, WNOHANG) < 0 ? 0 : 2);
    }
    ck_assert_int_eq(wait_for(host), 0);
}
END_TEST

static void *open_and_end(void *unused)
{
    (void)unused;
    stoker_loader *loader = open_toy(&data, OPTIONS "workers=2");
    await(stoker_worker_pid(loader, 1));
    return loader;
}

START_TEST(the_thread_that_opened_it_may_end)
{
    pthread_t thread;
    void *loader;
    pthread_create(&thread, NULL, open_and_end, NULL);
    pthread_join(thread, &loader);
    exercise(loader);
}
END_TEST

START_TEST(several_loaders_close_in_any_order)
{
    static const int orders[][3] = {{0, 1, 2}, {2, 1, 0}, {1, 0, 2}, {1, 2, 0}};
    stoker_loader *loaders[3];
    for (int i = 0; i < 3; i++)
        loaders[i] = open_toy(&data, OPTIONS "workers=2 shutdown_grace=1h");
    for (int i = 0; i < 3; i++)
        exercise(loaders[orders[_i][i]]);
}
END_TEST

START_TEST(in_a_forked_child_the_loader_is_inert)
{
    stoker_loader *loader = open_toy(&data, OPTIONS "workers=2 shutdown_grace=1h");
    stoker_batch *batch = next_batch(loader);
    atomic_bool *done = shared_memory(sizeof *done);
    pid_t child = fork();
    if (child == 0) {
        check_toy_batch(batch, &data);
        assert_fails(skip_batch(loader), STOKER_ERROR_ARGUMENT, "after a fork");
        stoker_batch_release(batch);
        stoker_interrupt(loader);
        stoker_close(loader);
        *done = true;
        hang(); /* with copies of all our descriptors */
    }
    await(*done);
    check_toy_batch(batch, &data);
    stoker_batch_release(batch);
    assert_ok(stoker_seek(loader, 0, 0, &err));
    exercise(loader);
    kill(child, SIGKILL);
    wait_for(child);
}
END_TEST

START_TEST(the_hosts_own_children_are_left_to_it)
{
    pid_t child = fork();
    if (child == 0)
        _exit(7);
    exercise(open_toy(&data, OPTIONS "workers=2"));
    ck_assert_int_eq(WEXITSTATUS(wait_for(child)), 7);
}
END_TEST

static stoker_status never_return(int64_t number, stoker_error *error)
{
    (void)number, (void)error;
    signal(SIGTERM, SIG_IGN);
    hang();
}

/* The host's own fork keeps the channels open, and in the second case the server is stopped. */
START_TEST(nothing_outlives_a_killed_trainer)
{
    atomic_int *pids = shared_memory(3 * sizeof *pids);
    require(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    pid_t trainer = fork();
    if (trainer == 0) {
        stoker_loader *loader = open_toy(&(toy){9, .trap = never_return},
                                         "workers=2 shutdown_grace=1h status_interval=1h");
        await(stoker_worker_pid(loader, 0));
        pids[0] = stoker_worker_pid(loader, 0);
        pids[1] = process_parent(pids[0]);
        pid_t bystander = fork();
        if (bystander > 0)
            pids[2] = bystander;
        hang();
    }
    await(pids[2]);
    if (_i)
        kill(pids[1], SIGSTOP);
    kill(trainer, SIGKILL);
    wait_for(trainer);
    await(waitpid(pids[1], NULL, WNOHANG) == pids[1]);
    kill(pids[2], SIGKILL);
    await(waitpid(-1, NULL, WNOHANG) < 0);
}
END_TEST

static atomic_int *samples_begun;

/* In several sleeps, so that a suspension leaves some; in few, since each may end late. */
static stoker_status take_a_while(int64_t number, stoker_error *error)
{
    (void)number, (void)error;
    ++*samples_begun;
    for (int i = 0; i < 5; i++)
        sleep_ms(20);
    return STOKER_OK;
}

static void carry_on(int number)
{
    (void)number;
}

/* A terminal, or a scheduler, signals the whole group. */
static const int group_signals[] = {SIGTSTP, SIGSTOP, SIGINT, SIGUSR1, SIGUSR2};

START_TEST(signals_to_the_whole_job_cause_no_noise_and_no_timeout)
{
    samples_begun = shared_memory(sizeof *samples_begun);
    int output = open("output", O_WRONLY | O_CREAT, 0600);
    bool suspends = _i < 2;
    pid_t trainer = fork();
    if (trainer == 0) {
        setpgid(0, 0);
        dup2(output, STDOUT_FILENO);
        dup2(output, STDERR_FILENO);
        signal(SIGTSTP, SIG_DFL);
        signal(SIGINT, carry_on);
        signal(SIGUSR1, carry_on);
        sigset_t awaited; /* as for sigwait or a signalfd */
        sigemptyset(&awaited);
        sigaddset(&awaited, SIGUSR2);
        sigprocmask(SIG_BLOCK, &awaited, NULL);
        stoker_loader *loader =
            open_toy(&(toy){4, .trap = take_a_while},
                     suspends ? "workers=2 timeout=2s sample_timeout=2s" : "workers=2");
        digest_next(loader, 4);
        require(stoker_get_stats(loader)->restarts == 0);
        stoker_close(loader);
        _exit(0);
    }
    await(*samples_begun > 0);
    kill(-trainer, group_signals[_i]);
    sleep_ms(suspends ? 2500 : 0);
    kill(-trainer, SIGCONT);
    ck_assert_int_eq(wait_for(trainer), 0);
    ck_assert_int_eq(lseek(output, 0, SEEK_END), 0);
    close(output);
}
END_TEST

static void print_goodbye(void)
{
    fputs("goodbye ", stdout);
}

static stoker_status print_and_exit(int64_t number, stoker_error *error)
{
    (void)number, (void)error;
    fputs("worker ", stdout);
    exit(1);
}

START_TEST(the_hosts_buffered_output_and_exit_handlers_run_once)
{
    pid_t host = fork();
    if (host == 0) {
        require(freopen("output", "a", stdout) && atexit(print_goodbye) == 0);
        fputs("host ", stdout);
        stoker_loader *loader =
            open_toy(&(toy){4, .trap = print_and_exit}, "workers=1 max_restarts=0");
        assert_fails(skip_batch(loader), STOKER_ERROR_WORKER, "exited with status 1");
        stoker_close(loader);
        exit(0);
    }
    ck_assert_int_eq(wait_for(host), 0);
    char output[64] = "";
    int fd = open("output", O_RDONLY);
    require(read(fd, output, sizeof output - 1) >= 0);
    close(fd);
    ck_assert_str_eq(output, "worker host goodbye ");
}
END_TEST

static bool holds(int pid, const char *target)
{
    bool found = false;
    for (int fd = 0; fd < 128; fd++) {
        char link[4096] = "";
        found = found || (readlink(text("/proc/%d/fd/%d", pid, fd), link, sizeof link - 1) > 0 &&
                          strstr(link, target));
    }
    return found;
}

/* A file in a private /dev stands in for the device. */
START_TEST(workers_hold_no_gpu_descriptors_but_keep_a_callbacks_files)
{
    require(shrink_dev_shm() && mount("dev", "/dev", "tmpfs", 0, NULL) == 0);
    int gpu = open("/dev/nvidiactl", O_RDWR | O_CREAT, 0600), own = creat("own-file", 0600);
    stoker_loader *loader = open_toy(&data, "workers=1");
    assert_ok(skip_batch(loader));
    int worker = stoker_worker_pid(loader, 0);
    ck_assert(holds(getpid(), "/dev/nvidia") && holds(worker, "own-file"));
    ck_assert(!holds(worker, "/dev/nvidia") && !holds(process_parent(worker), "/dev/nvidia"));
    stoker_close(loader);
    close(gpu);
    close(own);
}
END_TEST

#define TOKENS "dataset={type:~tokens,path:~t.bin,seq_len:~8,dtype:~uint16} " OPTIONS

START_TEST(a_spawned_server_gives_the_same_bytes_from_a_fresh_program)
{
    uint16_t tokens[1000];
    for (size_t i = 0; i < COUNT_OF(tokens); i++)
        tokens[i] = (uint16_t)i;
    write_file("t.bin", tokens, sizeof tokens);
    stoker_loader *loader = open_toy(NULL, TOKENS "start=spawn workers=2 subset=[5,3,1,8,9]");
    await(stoker_worker_pid(loader, 0));
    char program[4096] = "";
    require(readlink(text("/proc/%d/exe", stoker_worker_pid(loader, 0)), program, 4095) > 0);
    ck_assert(strstr(program, "libexec/stoker-server"));
    kill(stoker_worker_pid(loader, 0), SIGKILL);
    ck_assert_uint_eq(digest_next(loader, 300),
                      digest_run(NULL, TOKENS "workers=0 subset=[5,3,1,8,9]", 300));
    stoker_close(loader);
    assert_fails(try_open(&loader, &data, "start=spawn"), STOKER_ERROR_CONFIG, "callbacks");
    setenv("STOKER_SERVER", "/bin/false", 1);
    assert_fails(try_open(&loader, NULL, TOKENS "start=spawn"), STOKER_ERROR_WORKER, "status 1");
    setenv("STOKER_SERVER", "absent", 1);
    assert_fails(try_open(&loader, NULL, TOKENS "start=spawn"), STOKER_ERROR_SYSTEM,
                 "STOKER_SERVER");
}
END_TEST

/* As a lock does that another thread held at the fork. */
START_TEST(a_server_that_hangs_at_birth_is_an_error)
{
    pid_t host = fork();
    if (host == 0) {
        pthread_atfork(NULL, NULL, hang);
        launcher *l;
        assert_ok(server_launcher_fork(&l, &(worker_body){0}, false, SECOND, &err));
        assert_ok(l->check(l, 29 * SECOND, &err));
        assert_fails(l->check(l, 2 * SECOND, &err), STOKER_ERROR_WORKER, "`start: spawn`");
        l->close(l, 0);
        await(waitpid(-1, NULL, WNOHANG) < 0);
        _exit(0);
    }
    ck_assert_int_eq(wait_for(host), 0);
}
END_TEST

/* Where a fork hook can be called in a process of ours. */
typedef enum hook_call {
    NEW_SERVER,
    BEFORE_WORKER,
    AFTER_WORKER,
    NEW_WORKER,
    HOOK_CALLS
} hook_call;

typedef struct hook_trap {
    hook_call call;
    atomic_int stuck_pid;
} hook_trap;

static int forks_from_host;

static void hang_if_at(hook_trap *trap, hook_call call)
{
    if (forks_from_host > 0 && trap->call == call) {
        trap->stuck_pid = getpid();
        hang();
    }
}

static void trapped_before_fork(void *user)
{
    hang_if_at(user, BEFORE_WORKER);
}

static void trapped_after_fork(void *user, bool in_child)
{
    forks_from_host += in_child;
    hang_if_at(user, !in_child ? AFTER_WORKER : forks_from_host == 1 ? NEW_SERVER : NEW_WORKER);
}

START_TEST(a_process_stuck_in_a_fork_hook_ends_when_its_parent_is_killed)
{
    hook_trap *trap = shared_memory(sizeof *trap);
    trap->call = _i;
    pid_t host = fork();
    if (host == 0) {
        stoker_hooks hooks = {
            .user = trap, .before_fork = trapped_before_fork, .after_fork = trapped_after_fork};
        open_toy(&(toy){4, .hooks = hooks}, "workers=1");
        hang();
    }
    await(trap->stuck_pid);
    kill(process_parent(trap->stuck_pid), SIGKILL);
    await(process_state(trap->stuck_pid) == 0 || process_state(trap->stuck_pid) == 'Z');
    kill(host, SIGKILL);
    wait_for(host);
}
END_TEST

static void be_continued(void)
{
    raise(SIGCONT);
}

/* As when the whole job was suspended during the fork. */
START_TEST(a_worker_that_is_continued_at_birth_lives)
{
    pid_t host = fork();
    if (host == 0) {
        pthread_atfork(NULL, NULL, be_continued);
        digest_run(&data, OPTIONS "workers=2 max_restarts=0", 4);
        _exit(0);
    }
    ck_assert_int_eq(wait_for(host), 0);
}
END_TEST

static bool may_mount(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(!shrink_dev_shm());
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

void add_tests(TCase *tests)
{
    bool mounts = may_mount();
    tcase_add_loop_test(tests, it_works_whatever_the_host_has_done, 0, COUNT_OF(tempers) - !mounts);
    tcase_add_test(tests, the_thread_that_opened_it_may_end);
    tcase_add_loop_test(tests, several_loaders_close_in_any_order, 0, 4);
    tcase_add_test(tests, in_a_forked_child_the_loader_is_inert);
    tcase_add_test(tests, the_hosts_own_children_are_left_to_it);
    tcase_add_loop_test(tests, nothing_outlives_a_killed_trainer, 0, 2);
    tcase_add_loop_test(tests, signals_to_the_whole_job_cause_no_noise_and_no_timeout, 0,
                        COUNT_OF(group_signals));
    tcase_add_test(tests, the_hosts_buffered_output_and_exit_handlers_run_once);
    tcase_add_test(tests, a_spawned_server_gives_the_same_bytes_from_a_fresh_program);
    tcase_add_test(tests, a_server_that_hangs_at_birth_is_an_error);
    tcase_add_loop_test(tests, a_process_stuck_in_a_fork_hook_ends_when_its_parent_is_killed, 0,
                        HOOK_CALLS);
    tcase_add_test(tests, a_worker_that_is_continued_at_birth_lives);
    if (mounts)
        tcase_add_test(tests, workers_hold_no_gpu_descriptors_but_keep_a_callbacks_files);
    else
        puts("Not allowed to mount: the tests with a private /dev and /dev/shm are left out.");
}
