#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/system/io.h"
#include "test/support/tar_fixtures.h"

#define PIPED(rest) "{type: tar, fields: {x: txt}, " rest "}"
#define SCRIPT PIPED("path: 'pipe:sh script'")

static void *open_cursor(dataset_rig *rig, const char *yaml)
{
    void *cursor;
    assert_ok(rig_open(rig, yaml));
    assert_ok(rig->dataset.open_lane(rig->dataset.user, &(stoker_lane){0, 1}, &cursor, &err));
    return cursor;
}

START_TEST(a_name_is_one_argument_and_never_shell_text)
{
    write_tar("a b;$(touch bad)'-08.tar", "a.txt=A");
    write_tar("a b;$(touch bad)'-09.tar", "b.txt=B");
    assert_samples(PIPED("path: 'pipe:cat \"a b;$(touch bad)''-{08..09}.tar\"'"), "A B");
    assert_samples(PIPED("path: '*.tar', pipe: 'dd if={} status=none'"), "A B");
    write_text("script", "test $# = 1 && cat \"${1#mock://}\"");
    assert_samples(PIPED("path: \"mock://a b;$(touch bad)'-{09,08}.tar\", pipe: 'sh script {}'"),
                   "B A");
    ck_assert_int_ne(access("bad", F_OK), 0);
}
END_TEST

START_TEST(commands_run_in_the_configs_folder_and_may_join_archives)
{
    write_tar("a.tar", "a.txt=A");
    write_tar("b.tar", "b.txt=B");
    dataset_rig rig;
    assert_ok(rig_open(&rig, PIPED("path: ['pipe:cat a.tar b.tar', 'pipe: gzip -c a\\.tar']")));
    require(chdir("/") == 0);
    ck_assert_str_eq(rig_all(&rig), "A B A");
    rig_close(&rig);
}
END_TEST

START_TEST(what_needs_a_shell_or_is_unclear_is_refused)
{
    assert_refused(PIPED("path: 'pipe:cat a.tar || true'"), STOKER_ERROR_CONFIG, "no shell");
    assert_refused(PIPED("path: 'pipe:cat \"a.tar'"), STOKER_ERROR_CONFIG, "not closed");
    assert_refused(PIPED("path: 'pipe: '"), STOKER_ERROR_CONFIG, "expected a command");
    assert_refused(PIPED("path: 'pipe:cat {0..1} {0..1}'"), STOKER_ERROR_CONFIG, "only one word");
    assert_refused(PIPED("path: ['pipe:cat a', b.tar]"), STOKER_ERROR_CONFIG, "either all");
    assert_refused(PIPED("path: 'mock://a.tar'"), STOKER_ERROR_CONFIG, "needs a command");
    assert_refused(PIPED("path: a.tar, pipe: cat"), STOKER_ERROR_CONFIG, "expected {}");
}
END_TEST

START_TEST(a_command_that_fails_is_an_error_even_if_the_host_ignores_children)
{
    static const char *const cases[][3] = {
        {"echo denied >&2; exit 3", "!", "exit status 3; it said: denied"},
        {"cat a.tar; exit 4", "A B !", "pipe:sh script: the command failed with exit status 4"},
        {"gzip -c a.tar; exit 5", "A B !", "exit status 5"},
        {"head -c 1300 a.tar; kill -TERM $$", "A !", "killed by signal 15"},
        {"head -c 1300 a.tar", "A !", "truncated"},
        {"seq 1000; exit 6", "!", "exit status 6"},
        {"seq 100000 >&2; exit 7", "!", "99999 100000"},
        {"sleep 1000 & exit 8", "!", "exit status 8"},
        {"true", "!", "it is empty"},
    };
    write_tar("a.tar", "a.txt=A b.txt=B");
    for (int ignored = 0; ignored < 2; ignored++) {
        signal(SIGCHLD, ignored ? SIG_IGN : SIG_DFL);
        for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
            write_text("script", cases[i][0]);
            assert_samples(SCRIPT, cases[i][1]);
            assert_contains(err.message, cases[i][2]);
        }
    }
    assert_samples(PIPED("path: 'pipe:./absent'"), "!");
    assert_contains(err.message, "cannot be run: No such file");
}
END_TEST

START_TEST(the_command_inherits_no_signal_state_and_no_descriptor)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGTERM);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGPIPE, SIG_IGN);
    require(dup2(STDERR_FILENO, 9) == 9);
    assert_samples(PIPED("path: 'pipe:cp /proc/self/status status'"), "!");
    buffer status = {0};
    assert_ok(file_read_all("status", 1 << 20, &status, &err));
    assert_contains((char *)status.data, "SigBlk:\t0000000000000000");
    const char *ignored = strstr((char *)status.data, "SigIgn:");
    require(ignored);
    ck_assert_uint_eq(strtoull(ignored + 7, NULL, 16) & 0x7fffffff, 0);
    buffer_free(&status);
    write_tar("a.tar", "a.txt=A");
    write_text("script", "test ! -e /proc/$$/fd/9 && test ! -e /proc/$$/fd/3 && cat - a.tar");
    assert_samples(SCRIPT, "A");
    close(9);
}
END_TEST

/* The script and its child hold the FIFO open for as long as either lives. */
static int prepare_stuck_script(void)
{
    write_tar("a.tar", "a.txt=A b.txt=B");
    write_text("script", "exec 3>alive; trap '' TERM; sleep 1000 & cat a.tar; wait");
    require(mkfifo("alive", 0600) == 0);
    return open("alive", O_RDONLY | O_NONBLOCK);
}

static void wait_until_gone(int alive)
{
    char byte;
    require(fcntl(alive, F_SETFL, 0) == 0 && read(alive, &byte, 1) == 0);
    close(alive);
}

START_TEST(closing_wakes_a_waiting_lane_and_ends_the_commands_children)
{
    int alive = prepare_stuck_script();
    dataset_rig rig;
    void *cursor = open_cursor(&rig, SCRIPT);
    assert_ok(rig_read(&rig, cursor));
    rig.worker.done_fd = eventfd(1, 0);
    stoker_status status = rig_read(&rig, cursor);
    assert_fails(status == STOKER_OK ? rig_read(&rig, cursor) : status, STOKER_ERROR_IO, "closing");
    rig.dataset.close_lane(cursor);
    close(rig.worker.done_fd);
    rig_close(&rig);
    wait_until_gone(alive);
}
END_TEST

START_TEST(the_command_and_its_children_die_with_a_killed_worker)
{
    int alive = prepare_stuck_script(), status;
    pid_t worker = fork();
    if (worker == 0) {
        dataset_rig rig;
        if (rig_read(&rig, open_cursor(&rig, SCRIPT)) == STOKER_OK)
            raise(SIGKILL);
        _exit(1);
    }
    require(waitpid(worker, &status, 0) == worker && WIFSIGNALED(status));
    wait_until_gone(alive);
}
END_TEST

static dataset_rig shared_rig;

static void *read_one(void *cursor)
{
    assert_ok(rig_read(&shared_rig, cursor));
    return NULL;
}

START_TEST(the_command_outlives_the_thread_that_started_it)
{
    write_numbered_tar("a.tar", 0, 1000);
    void *cursor = open_cursor(&shared_rig, PIPED("path: 'pipe:cat a.tar'"));
    pthread_t thread;
    require(pthread_create(&thread, NULL, read_one, cursor) == 0 &&
            pthread_join(thread, NULL) == 0);
    for (int i = 1; i < 1000; i++)
        read_one(cursor);
    ck_assert_int_eq(rig_read(&shared_rig, cursor), STOKER_END);
    shared_rig.dataset.close_lane(cursor);
    rig_close(&shared_rig);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_name_is_one_argument_and_never_shell_text);
    tcase_add_test(tests, commands_run_in_the_configs_folder_and_may_join_archives);
    tcase_add_test(tests, what_needs_a_shell_or_is_unclear_is_refused);
    tcase_add_test(tests, a_command_that_fails_is_an_error_even_if_the_host_ignores_children);
    tcase_add_test(tests, the_command_inherits_no_signal_state_and_no_descriptor);
    tcase_add_test(tests, closing_wakes_a_waiting_lane_and_ends_the_commands_children);
    tcase_add_test(tests, the_command_and_its_children_die_with_a_killed_worker);
    tcase_add_test(tests, the_command_outlives_the_thread_that_started_it);
}
